package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hankloom/hankloom/internal/agent/registry"
	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
	"github.com/hankloom/hankloom/internal/ui/console"
)

// flagOperands says what flags take, in the words of the usage lines.
var flagOperands = map[string]string{
	"to": "POINT", "from": "POINT", "at": "POINT", "completed": "JOB", "failed": "JOB",
	"harness": strings.Join(registry.Names(), "|"),
}

// addCompletion completes each verb's operands by their names in its usage line.
func (a *app) addCompletion(cmd *cobra.Command) {
	operands := strings.Fields(cmd.Use)[1:]
	if cmd.ValidArgs == nil && cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) >= len(operands) {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return a.complete(cmd, strings.Trim(operands[len(args)], "[]"), args, typed)
		}
	}
	for flag, operand := range flagOperands {
		complete := func(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return a.complete(cmd, operand, args, typed)
		}
		_ = cmd.RegisterFlagCompletionFunc(flag, complete) // it fails for a flag that the verb does not have
	}
	for _, verb := range cmd.Commands() {
		a.addCompletion(verb)
	}
}

func (a *app) complete(cmd *cobra.Command, operand string, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	const onlyThese = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	switch {
	case operand == "EXEC":
		// Failing an id, the shell offers folders.
		return completions(a.control.SuggestExecutions(), typed), cobra.ShellCompDirectiveKeepOrder
	case strings.Contains(operand, "|"):
		return completions(choices(operand), typed), onlyThese
	case !slices.Contains([]string{"POINT", "CODON", "ID", "JOB"}, operand):
		return nil, cobra.ShellCompDirectiveDefault
	case len(args) == 0:
		return nil, onlyThese
	}
	return completions(a.suggestIn(args[0], operand, cmd.Name()), typed), onlyThese
}

// suggestIn lists what fits an operand that names a part of an execution.
func (a *app) suggestIn(name, operand, verb string) []control.Suggestion {
	switch operand {
	case "POINT":
		return a.control.SuggestPoints(name)
	case "CODON":
		return a.control.SuggestCodons(name)
	case "JOB":
		return a.control.SuggestQuestions(name, event.Close)
	}
	return a.control.SuggestQuestions(name, verb)
}

// choices lists the words of an operand such as completed|absent.
func choices(operand string) []control.Suggestion {
	var all []control.Suggestion
	for word := range strings.SplitSeq(operand, "|") {
		all = append(all, control.Suggestion{Word: word})
	}
	return all
}

// completions keeps each suggestion once, if it starts with what is typed and a shell can show it.
func completions(all []control.Suggestion, typed string) []cobra.Completion {
	var words []cobra.Completion
	seen := map[string]bool{}
	for _, s := range all {
		typable := console.Text(s.Word) == s.Word && !strings.ContainsAny(s.Word, "\t\n")
		if typable && strings.HasPrefix(s.Word, typed) && !seen[s.Word] {
			seen[s.Word] = true
			words = append(words, cobra.CompletionWithDesc(s.Word, console.Text(excerpt.Line(s.About, 60))))
		}
	}
	return words
}

package cli

import (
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
			return a.suggest(cmd, strings.Trim(operands[len(args)], "[]"), args, typed)
		}
	}
	for flag, operand := range flagOperands {
		// It fails for a flag that the verb does not have.
		_ = cmd.RegisterFlagCompletionFunc(flag, func(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return a.suggest(cmd, operand, args, typed)
		})
	}
	for _, verb := range cmd.Commands() {
		a.addCompletion(verb)
	}
}

func (a *app) suggest(cmd *cobra.Command, operand string, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var all []control.Suggestion
	directive := cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	switch {
	case operand == "EXEC":
		all, directive = a.SuggestExecutions(), cobra.ShellCompDirectiveKeepOrder // failing an id, the shell offers folders
	case strings.Contains(operand, "|"):
		for word := range strings.SplitSeq(operand, "|") {
			all = append(all, control.Suggestion{Word: word})
		}
	case operand != "POINT" && operand != "CODON" && operand != "ID" && operand != "JOB":
		return nil, cobra.ShellCompDirectiveDefault
	case len(args) == 0:
	case operand == "POINT":
		all = a.SuggestPoints(args[0])
	case operand == "CODON":
		all = a.SuggestCodons(args[0])
	case operand == "ID":
		all = a.SuggestQuestions(args[0], cmd.Name())
	case operand == "JOB":
		all = a.SuggestQuestions(args[0], event.Close)
	}
	var words []cobra.Completion
	seen := map[string]bool{}
	for _, s := range all {
		typable := console.Text(s.Word) == s.Word && !strings.ContainsAny(s.Word, "\t\n")
		if typable && strings.HasPrefix(s.Word, typed) && !seen[s.Word] {
			seen[s.Word] = true
			words = append(words, cobra.CompletionWithDesc(s.Word, console.Text(excerpt.Line(s.About, 60))))
		}
	}
	return words, directive
}

package console

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/budget"
	"github.com/hankloom/hankloom/internal/bundle"
	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/excerpt"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/plan"
)

// Validation prints what a valid hank would do, and what stands in its way.
func (c *Console) Validation(checked *control.Checked, overlay map[string]string) {
	b := checked.Bundle
	c.print(bold, "%s", strings.TrimSpace(cmp.Or(b.Hank.Meta.Name, b.Hank.Path)+" "+b.Hank.Meta.Version))
	c.Printf("")
	c.table("llll", tree(b, b.Hank.Steps, "", [][]string{{"Step", "Harness", "Model", ""}}))
	if rows := budgets(b.Plan()); len(rows) > 1 {
		c.Printf("")
		c.table("lrrll", rows)
	}
	if rows := variables(b.Hank, overlay); len(rows) > 1 {
		c.Printf("")
		c.table("lll", rows)
	}

	warnings := slices.Concat(checked.Warnings, checked.Unmet, checked.Unsupported)
	if len(warnings) > 0 {
		c.Printf("")
	}
	for _, warning := range warnings {
		c.Notice("Warning: " + warning.String())
	}
	c.Printf("")
	if b.Rehearsal != nil {
		c.Notice(rehearsalNote)
	}
	loops := 0
	for _, step := range b.Hank.Steps {
		if step.Type == hank.TypeLoop {
			loops++
		}
	}
	counts := fmt.Sprintf("%s, %s, %s", count(len(b.Hank.Codons()), "codon"), count(loops, "loop"), count(len(warnings), "warning"))
	switch {
	case len(checked.Unsupported) > 0:
		c.Notice("VALID, but this version cannot run it.  " + counts)
	case len(checked.Unmet) > 0:
		c.print(green, "GOOD TO RUN!  %s. A run needs what the warnings name as missing.", counts)
	default:
		c.print(green, "GOOD TO RUN!  %s", counts)
	}
}

func tree(b *bundle.Bundle, steps []hank.Step, indent string, rows [][]string) [][]string {
	for i, step := range steps {
		branch, below := "├─ ", "│  "
		if i == len(steps)-1 {
			branch, below = "└─ ", "   "
		}
		name := indent + branch + excerpt.Line(step.ID, 60)
		if step.Type != hank.TypeLoop {
			model := step.Resolved.String()
			if effort := step.Resolved.Effort; effort != "" {
				model += " (" + effort + ")"
			}
			rows = append(rows, []string{name, b.Harnesses[step.ID], model, features(step)})
		} else if limit := step.TerminateOn.Limit; limit > 0 {
			rows = append(rows, []string{fmt.Sprintf("%s × %d", name, limit)})
		} else {
			rows = append(rows, []string{name + ", until the context is full"})
		}
		rows = tree(b, step.Codons, indent+below, rows)
	}
	return rows
}

func features(codon hank.Step) string {
	var list []string
	add := func(present bool, text string) {
		if present {
			list = append(list, text)
		}
	}
	add(len(codon.RigSetup) > 0, "rig")
	add(codon.ContinuationMode == hank.ContinuePrevious, "continues")
	add(len(codon.Sentinels) > 0, count(len(codon.Sentinels), "sentinel"))
	add(codon.OnFailure == hank.Retry, fmt.Sprintf("retry × %d", codon.RetryConfig.MaxAttempts))
	add(codon.OnFailure == hank.Ignore, "failure ignored")
	add(slices.ContainsFunc(codon.OutputFiles, func(g hank.OutputGroup) bool { return len(g.BeforeCopy) > 0 }), "gate")
	add(len(codon.OutputFiles) > 0, "outputs")
	return strings.Join(list, ", ")
}

// budgets gives each codon's limits as they are while nothing has been spent.
func budgets(root plan.Step) [][]string {
	rows := [][]string{{"Budget", "Dollars", "Time", "At the limit", ""}}
	add := func(name string, a budget.Allowance, atLimit, note string) {
		row := []string{name, "-", "-", atLimit, note}
		if a.Dollars != nil {
			row[1] = budget.Dollars(*a.Dollars)
		}
		if a.Seconds != nil {
			row[2] = duration(*a.Seconds)
		}
		if a.Dollars != nil || a.Seconds != nil || (atLimit != "" && note != "") {
			rows = append(rows, row)
		}
	}
	seen := map[string]bool{}
	for at, _ := root.Next(nil, false); at != nil; {
		limits, path := budget.For(&root, at, nil), root.Path(at)
		for _, pool := range limits.Pools {
			owner := path[slices.IndexFunc(path, func(s *plan.Step) bool { return s.ID == pool.Step })]
			if !seen[pool.Step] {
				whole := budget.Limits{Pools: []budget.Pool{pool}}.Allowance(budget.Usage{})
				add(cmp.Or(pool.Step, "the hank"), whole, "", cmp.Or(owner.Budget.Allocation, hank.Shared))
			}
			seen[pool.Step] = true
		}
		atLimit := hank.Complete
		if limits.Fail {
			atLimit = hank.Fail
		}
		add(strings.Repeat("  ", len(at))+at.Codon(), limits.Allowance(budget.Usage{}), atLimit, tokenLimits(limits))
		// One iteration says all there is to say of a loop.
		loop := path[len(path)-2]
		at, _ = root.Next(at, loop.Index(at.Codon()) == len(loop.Steps)-1)
	}
	return rows
}

func tokenLimits(l budget.Limits) string {
	var list []string
	if l.OutputTokens > 0 {
		list = append(list, strconv.FormatInt(l.OutputTokens, 10)+" output tokens")
	}
	if l.ContextTokens > 0 {
		list = append(list, strconv.FormatInt(l.ContextTokens, 10)+" tokens of context")
	}
	return strings.Join(list, ", ")
}

func variables(h *hank.Hank, overlay map[string]string) [][]string {
	rows := [][]string{{"Variable", "For", "Value"}}
	add := func(owner string, vars map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(vars)) {
			value := excerpt.Line(vars[name], 60)
			if agent.LooksSecret(name) || strings.Contains(value, "@") || strings.HasPrefix(value, "sk-") {
				value = "(hidden)"
			}
			rows = append(rows, []string{name, owner, value})
		}
	}
	add("every agent", overlay)
	for _, codon := range h.Codons() {
		add(codon.ID, codon.Env)
	}
	return rows
}

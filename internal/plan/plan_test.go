package plan

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func init() { _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true") }

func sample(iterations int) *Step {
	return &Step{Steps: []Step{{ID: "a"}, {ID: "loop", Iterations: iterations, Steps: []Step{{ID: "x"}, {ID: "y"}}}, {ID: "z"}}}
}

func in(codon string, iteration int) Cursor { return Cursor{{"loop", iteration}, {ID: codon}} }

func TestNext(t *testing.T) {
	const billion = 1_000_000_000
	for _, c := range []struct {
		name       string
		iterations int
		from       Cursor
		overBudget bool
		want       string
	}{
		{"start", 2, nil, false, "a []"},
		{"into a loop", 2, Cursor{{ID: "a"}}, false, "x#0 []"},
		{"end", 2, Cursor{{ID: "z"}}, false, " []"},
		{"budget stop outside a loop", 2, Cursor{{ID: "a"}}, true, "x#0 []"},
		{"budget stop within an iteration", 2, in("x", 0), true, "z [{{loop 0} budget_exceeded}]"},
		{"budget stop at an iteration's end", 2, in("y", 0), true, "z [{{loop 0} budget_exceeded}]"},
		{"long loop", billion, in("y", billion-2), false, "x#999999999 [{{loop 999999998} }]"},
		{"long loop's end", billion, in("y", billion-1), false, "z [{{loop 999999999} iteration_limit}]"},
		{"limit lowered by an edit", 2, in("y", 7), false, "z [{{loop 7} iteration_limit}]"},
	} {
		from := slices.Clone(c.from)
		if got := fmt.Sprint(sample(c.iterations).Next(from, c.overBudget)); got != c.want || !slices.Equal(from, c.from) {
			t.Errorf("%s: got %q from %v, want %q", c.name, got, from, c.want)
		}
	}
}

func TestACursorKeepsItsMeaningInAnEditedPlan(t *testing.T) {
	p := sample(2)
	p.Steps = p.Steps[1:]
	p.Steps[0].Steps = []Step{{ID: "before"}, {ID: "x"}, {ID: "after"}}
	if next, _ := p.Next(in("x", 1), false); next.String() != "after#1" || p.Codon(next).ID != "after" {
		t.Errorf("got %v", next)
	}
	for _, gone := range []Cursor{nil, {{ID: "a"}}, {{ID: "loop"}}, {{ID: "x"}}, in("y", 0), in("z", 0)} {
		if p.Path(gone) != nil {
			t.Errorf("%q names a codon", gone.IDs())
		}
	}
}

func TestWalkingEqualsEagerExpansion(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var root Step
		var want, got []string
		stops := map[string]bool{}
		for i := range rapid.IntRange(1, 5).Draw(t, "steps") {
			step := Step{ID: fmt.Sprint("s", i), Iterations: rapid.IntRange(0, 4).Draw(t, "iterations")}
			if step.Iterations == 0 {
				root.Steps, want = append(root.Steps, step), append(want, step.ID)
				continue
			}
			for j := range rapid.IntRange(1, 3).Draw(t, "codons") {
				step.Steps = append(step.Steps, Step{ID: fmt.Sprint(step.ID, "c", j)})
			}
			root.Steps = append(root.Steps, step)
			for n, final := 0, ""; final == ""; n++ {
				if n == step.Iterations-1 {
					final = "iteration_limit"
				}
				for _, codon := range step.Steps {
					id := fmt.Sprint(codon.ID, "#", n)
					want = append(want, id)
					if stops[id] = rapid.IntRange(0, 9).Draw(t, "stop") == 5; stops[id] {
						final = "budget_exceeded"
						break
					}
				}
				want = append(want, fmt.Sprint(Round{Frame{step.ID, n}, final}))
			}
		}
		for at, _ := root.Next(nil, false); len(at) > 0 && len(got) <= len(want); {
			got = append(got, at.String())
			var ended []Round
			at, ended = root.Next(at, stops[at.String()])
			for _, round := range ended {
				got = append(got, fmt.Sprint(round))
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestEachGroupOfOutputsIsOwedInTurn(t *testing.T) {
	codon := &Step{Outputs: "digest", Gated: []bool{false, true}}
	var s State
	for group, want := range []Stage{ExportOwed, GateOwed, Done} {
		if s = s.Owing(codon, group); s.Stage != want || s.Owes() != (want != Done) || s.Owes() != (s.Group == group && s.Outputs == "digest") {
			t.Errorf("group %d: got %+v, want the stage %s", group, s, want)
		}
	}
}

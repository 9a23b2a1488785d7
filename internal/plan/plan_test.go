package plan

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/hankloom/hankloom/internal/hank/steptype"
)

func init() { _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true") }

func loop(id string, iterations int, steps ...Step) Step {
	return Step{ID: id, Type: steptype.Loop, Iterations: iterations, Steps: steps}
}

func sample(iterations int) *Step {
	return &Step{Steps: []Step{{ID: "a"}, loop("loop", iterations, Step{ID: "x"}, Step{ID: "y"}), {ID: "z"}}}
}

func in(codon string, iteration int) Cursor {
	return Cursor{{ID: "loop", Iteration: iteration}, {ID: codon}}
}

func TestFollowing(t *testing.T) {
	const billion = 1_000_000_000
	for _, c := range []struct {
		name       string
		iterations int
		from       Cursor
		want       string
	}{
		{"start", 2, nil, "a"},
		{"into a loop", 2, Cursor{{ID: "a"}}, "x#0"},
		{"end", 2, Cursor{{ID: "z"}}, ""},
		{"long loop", billion, in("y", billion-2), "x#999999999"},
		{"long loop's end", billion, in("y", billion-1), "z"},
		{"limit lowered by an edit", 2, in("y", 7), "z"},
	} {
		from := slices.Clone(c.from)
		if got := sample(c.iterations).Following(from).String(); got != c.want || !slices.Equal(from, c.from) {
			t.Errorf("%s: got %q from %v, want %q", c.name, got, from, c.want)
		}
	}
}

func TestACursorKeepsItsMeaningInAnEditedPlan(t *testing.T) {
	p := sample(2)
	p.Steps = p.Steps[1:]
	p.Steps[0].Steps = []Step{{ID: "before"}, {ID: "x"}, {ID: "after"}}
	if next := p.After(in("x", 1)); next.String() != "after#1" || p.At(next).ID != "after" {
		t.Errorf("got %v", next)
	}
	for _, gone := range []Cursor{{{ID: "a"}}, {{ID: "x"}}, in("y", 0), in("z", 0)} {
		if p.Path(gone) != nil {
			t.Errorf("%q names a step", gone)
		}
	}
}

func TestWalkingEqualsEagerExpansion(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := 0
		var draw func(depth int) []Step
		draw = func(depth int) (steps []Step) {
			for range rapid.IntRange(1, 3).Draw(t, "steps") {
				n++
				step := Step{ID: fmt.Sprint("s", n)}
				if iterations := rapid.IntRange(0, 3).Draw(t, "iterations"); iterations > 0 && depth < 3 {
					step = loop(step.ID, iterations, draw(depth+1)...)
				}
				steps = append(steps, step)
			}
			return steps
		}
		var want, got []string
		var expand func(steps []Step, suffix string)
		expand = func(steps []Step, suffix string) {
			for _, step := range steps {
				if step.Steps == nil {
					want = append(want, step.ID+suffix)
				}
				for i := range step.Iterations {
					expand(step.Steps, fmt.Sprint(suffix, "#", i))
				}
			}
		}
		root := Step{Steps: draw(0)}
		expand(root.Steps, "")
		for at := root.Following(nil); at != nil && len(got) <= len(want); at = root.Following(at) {
			got = append(got, at.String())
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestABranchEndsWithItsOwnSteps(t *testing.T) {
	children := []Step{{ID: "x"}, {ID: "y"}}
	root := Step{Steps: []Step{loop("round", 2, Step{ID: "both", Type: steptype.Parallel, Steps: children}, Step{ID: "each", Type: steptype.ForEach, Steps: children})}}
	both := root.Enter(root.Enter(nil, 0), 1)
	if first, second := root.Enter(both, 0), root.Enter(both, 1); second.String() != "y#1#1" || root.After(first) != nil {
		t.Errorf("the branches start at %s and %s, and %s follows the first", first, second, root.After(first))
	}
	item := root.Enter(root.After(both), 7)
	item[1].Fork = "snapshot"
	last := root.After(item)
	if _, name := last.Branch(); last.String() != "y#1#7" || name != "each#1#7" || root.After(last) != nil {
		t.Errorf("%s is in the branch %s, and %s follows it", last, name, root.After(last))
	}
	if got := last.Accounts(); !slices.Equal(got, []string{"round", "each", "each#1", "y"}) {
		t.Errorf("its accounts are %q", got)
	}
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

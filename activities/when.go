package activities

import (
	"context"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/step"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/hank/steptype"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// When decides whether a step runs.
func (a *Activities) When(ctx context.Context, in protocol.StepInput) (protocol.Outcome, error) {
	return withStep(ctx, a, in.StepRef, func(ctx context.Context, t *step.Task) (protocol.Outcome, error) {
		if err := t.BeginClean(ctx); err != nil {
			return protocol.Outcome{}, err
		}
		needed, err := isNeeded(ctx, t)
		if err != nil || !needed {
			return protocol.Outcome{}, err
		}
		files, err := t.AdvanceFromHere(ctx, "when", in.Next)
		return protocol.Outcome{Passed: true, Files: files}, err
	})
}

func isNeeded(ctx context.Context, t *step.Task) (bool, error) {
	if t.Replaying() {
		// A command leaves no recording to tell by, and does nothing in a replay.
		return t.Step.Type == steptype.Command || wasRecorded(t.Bundle, t.Step, strings.TrimPrefix(t.ID(), t.Step.ID)), nil
	}
	failure, err := t.Check(ctx, "when", t.Step.When)
	if err != nil {
		return false, err
	}
	if failure != nil && failure.Code != 1 {
		return false, failRetriably(t, `Its "when", which must exit with 0 or 1, `+failure.What)
	}
	return failure == nil, nil
}

// wasRecorded reports whether the execution that is being replayed ran a codon in
// a step, in the iterations that a suffix such as #2#0 names.
func wasRecorded(b *bundle.Bundle, s *hank.Step, suffix string) bool {
	if steptype.Of(s.Type).Contains {
		return slices.ContainsFunc(s.Codons, func(child hank.Step) bool { return wasRecorded(b, &child, suffix) })
	}
	for id := range b.Replay.Codons {
		if strings.HasPrefix(id+"#", s.ID+suffix+"#") {
			return true
		}
	}
	return false
}

package activities

import (
	"context"
	"fmt"

	"github.com/hankloom/hankloom/internal/event"
	"github.com/hankloom/hankloom/internal/plan"
)

// IterationInput is the last step of an iteration that has ended.
type IterationInput struct {
	Job
	// Final is why the loop ends with this iteration; empty if it goes on.
	Final string `json:"final,omitempty"`
	// Next is set when a command has decided it, which is not to be asked again.
	Next *plan.State `json:"next,omitempty"`
}

// Iteration journals the end of an iteration, and returns its sums.
func (a *Activities) Iteration(ctx context.Context, in IterationInput) (event.IterationCompleted, error) {
	return perform(ctx, a, in.Job, func(ctx context.Context, t *task) (event.IterationCompleted, error) {
		e := event.IterationCompleted{LoopID: t.At.Container().Codon(), Iteration: t.At.Iteration(), IsFinal: in.Final != "", TerminationReason: in.Final}
		for _, attempt := range t.Record.Round(t.At.Within()) {
			e.CostUSD += attempt.CurrentCost
			e.TokensUsed += attempt.CurrentTokens.Input + attempt.CurrentTokens.Output
			if attempt.Ending != nil {
				e.DurationMs += seconds(attempt.RunningSeconds).Milliseconds()
			}
		}
		if err := t.restoreIf(ctx, t.Exact, t.From); err != nil {
			return e, err
		}
		// The key has no run in it: a run that resumes from the same seal passes here again.
		if err := t.Record.Once(fmt.Sprint("iteration ", t.From.Checkpoint, t.At.Within(), in.Final), e); err != nil || in.Next == nil {
			return e, err
		}
		return e, t.advance(*in.Next)
	})
}

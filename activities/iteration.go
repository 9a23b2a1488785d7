package activities

import (
	"context"
	"fmt"

	"github.com/hankloom/hankloom/internal/event"
	"github.com/hankloom/hankloom/internal/plan"
)

// IterationInput is an iteration that has ended.
type IterationInput struct {
	Job
	Round plan.Round `json:"round"`
}

// Iteration journals the end of an iteration, and returns its sums.
func (a *Activities) Iteration(ctx context.Context, in IterationInput) (event.IterationCompleted, error) {
	return perform(ctx, a, in.Job, func(ctx context.Context, t *task) (event.IterationCompleted, error) {
		loop := in.Round.Loop
		e := event.IterationCompleted{LoopID: loop.ID, Iteration: loop.Iteration, IsFinal: in.Round.Final != "", TerminationReason: in.Round.Final}
		for _, attempt := range t.Record.Round(loop.ID, loop.Iteration) {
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
		return e, t.Record.Once(fmt.Sprint("iteration ", t.From.Snapshot, loop), e)
	})
}

package activities

import (
	"context"
	"fmt"

	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// Iteration journals the end of an iteration, and returns its sums.
func (a *Activities) Iteration(ctx context.Context, in protocol.IterationInput) (event.IterationCompleted, error) {
	return perform(ctx, a, in.StepRef, func(ctx context.Context, t *task) (event.IterationCompleted, error) {
		e := event.IterationCompleted{LoopID: t.At.Container().Codon(), Iteration: t.At.Iteration(), IsFinal: in.Final != "", TerminationReason: in.Final}
		for _, attempt := range t.Record.Round(t.At.Within()) {
			e.CostUSD += attempt.CurrentCost
			e.TokensUsed += attempt.CurrentTokens.Input + attempt.CurrentTokens.Output
			if attempt.Ending != nil {
				e.DurationMs += seconds(attempt.RunningSeconds).Milliseconds()
			}
		}
		if err := t.restoreIf(ctx, t.Restore, t.From); err != nil {
			return e, err
		}
		// The key has no run in it: a run that resumes from the same seal passes here again.
		if err := t.Record.Once(fmt.Sprint("iteration ", t.From.Checkpoint, t.At.Within(), in.Final), e); err != nil || in.Next == nil {
			return e, err
		}
		return e, t.advance(*in.Next)
	})
}

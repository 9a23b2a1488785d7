package activities

import (
	"context"

	"github.com/hankloom/hankloom/internal/execution/step"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/session"
)

// Sentinels lets an attempt's sentinels act on its end, and unloads them.
func (a *Activities) Sentinels(ctx context.Context, in protocol.StepInput) (plan.Point, error) {
	return withStep(ctx, a, in.StepRef, func(ctx context.Context, t *step.Task) (plan.Point, error) {
		t.Touched = true
		if err := t.RestoreIfAsked(ctx); err != nil {
			return plan.Point{}, err
		}
		if err := session.EndSentinels(ctx, t); err != nil {
			return plan.Point{}, err
		}
		if in.Next.At == nil { // the attempt did not complete, so nothing goes on from here
			return in.From, nil
		}
		return t.AdvanceFromHere(ctx, "sentinels", in.Next)
	})
}

package activities

import (
	"context"
	"fmt"
	"strconv"

	"github.com/hankloom/hankloom/internal/execution/step"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

// Gate runs the commands before a group of outputs. It returns the snapshot
// that passed them, which is the one to export.
func (a *Activities) Gate(ctx context.Context, in protocol.OutputInput) (plan.Point, error) {
	return withStep(ctx, a, in.StepRef, func(ctx context.Context, t *step.Task) (plan.Point, error) {
		if err := t.BeginClean(ctx); err != nil {
			return plan.Point{}, err
		}
		if err := t.CheckValues(); err != nil {
			return plan.Point{}, err
		}
		if err := runGate(ctx, t, in.Group); err != nil {
			return plan.Point{}, err
		}
		return t.AdvanceFromHere(ctx, "gate passed", in.Next)
	})
}

func runGate(ctx context.Context, t *step.Task, group int) error {
	items := t.Step.OutputFiles[group].BeforeCopy
	for i, item := range items {
		// The name is also in the key of the command's event, so its wording is fixed.
		name := fmt.Sprintf("Gate command %d of %d for %s", i+1, len(items), t.ID())
		if err := t.Once(name+strconv.Itoa(group), step.Infof("%s: %s", name, excerpt.Line(item.Command.Run, 200))); err != nil {
			return err
		}
		failure, err := t.Run(ctx, step.Command{Run: item.Command.Run, TimeoutSeconds: item.Command.TimeoutSeconds, Log: "gate"})
		if err != nil {
			return err
		}
		if failure != nil {
			return t.FailRun("codonOutputBeforeCopy", name+" "+failure.What)
		}
	}
	return nil
}

package activities

import (
	"context"
	"fmt"
	"io"

	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

// Gate runs the commands before a group of outputs. It returns the snapshot
// that passed them, which is the one to export.
func (a *Activities) Gate(ctx context.Context, in protocol.OutputInput) (plan.Point, error) {
	return perform(ctx, a, in.StepRef, func(ctx context.Context, t *task) (plan.Point, error) {
		if err := t.beginAt(ctx); err != nil {
			return plan.Point{}, err
		}
		if err := t.gate(ctx, in.Group); err != nil {
			return plan.Point{}, err
		}
		return t.advanceFromHere(ctx, "gate passed", in.Next)
	})
}

func (t *task) gate(ctx context.Context, group int) error {
	log, err := t.openLog("gate")
	if err != nil {
		return err
	}
	defer log.Close()
	items := t.codon.OutputFiles[group].BeforeCopy
	for i, item := range items {
		name := fmt.Sprintf("Gate command %d of %d for %s", i+1, len(items), t.At)
		if err := t.Record.Once(t.key(fmt.Sprint(name, group)), infof("%s: %s", name, excerpt.Line(item.Command.Run, 200))); err != nil {
			return err
		}
		m, err := t.runCommand(ctx, item.Command, t.WorkDir().Workspace(), log, io.Discard, io.Discard)
		if err != nil {
			return err
		} else if m != nil {
			return t.failRun("codonOutputBeforeCopy", name+" "+m.what)
		}
	}
	return nil
}

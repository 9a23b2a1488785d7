package activities

import (
	"context"

	"github.com/hankloom/hankloom/internal/execution/edits"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// SetPaused puts a pause in the record, where a Reset does not undo it and status finds it.
func (a *Activities) SetPaused(ctx context.Context, in protocol.SetPausedInput) (bool, error) {
	return perform(ctx, a, in.StepRef, func(ctx context.Context, t *task) (bool, error) {
		message := "Going on after the pause"
		if in.Paused {
			message = "Paused"
			t.touched = t.UnderRepair()
			t.ReleaseSlot()
		}
		if t.Record.Current().Paused == in.Paused {
			return in.Paused, nil
		}
		var err error
		if !in.Paused {
			err = t.notice(edits.Keep(ctx, t.Repo, t.Record))
		} else if !t.Meta.Pooled() { // only a local workspace is there for people to edit
			err = edits.Mark(ctx, t.Repo, t.Record)
		}
		if err := t.notice(message, err); err != nil {
			return false, err
		}
		return in.Paused, t.Record.Update(func(timeline *record.Current) { timeline.Paused = in.Paused })
	})
}

package activities

import (
	"context"

	"github.com/hankloom/hankloom/internal/record"
)

// HoldInput pauses a run, or lets it go on.
type HoldInput struct {
	Job
	Held bool `json:"held"`
}

// Hold puts a pause in the record, where a Reset does not undo it and status finds it.
func (a *Activities) Hold(ctx context.Context, in HoldInput) (bool, error) {
	return perform(ctx, a, in.Job, func(_ context.Context, t *task) (bool, error) {
		message := "Going on after the pause"
		if in.Held {
			message = "Paused"
			t.vacate()
		}
		if t.Record.Timeline().Held == in.Held {
			return in.Held, nil
		}
		if err := t.Record.Emit(infof("%s", message)); err != nil {
			return false, err
		}
		return in.Held, t.Record.Update(func(timeline *record.Timeline) { timeline.Held = in.Held })
	})
}

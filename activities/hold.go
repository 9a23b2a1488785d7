package activities

import (
	"context"

	"github.com/hankloom/hankloom/internal/edits"
	"github.com/hankloom/hankloom/internal/record"
)

// HoldInput pauses a run, or lets it go on.
type HoldInput struct {
	Job
	Held bool `json:"held"`
}

// Hold puts a pause in the record, where a Reset does not undo it and status finds it.
func (a *Activities) Hold(ctx context.Context, in HoldInput) (bool, error) {
	return perform(ctx, a, in.Job, func(ctx context.Context, t *task) (bool, error) {
		message := "Going on after the pause"
		if in.Held {
			message = "Paused"
			t.touched = t.blocked()
			t.vacate()
		}
		if t.Record.Timeline().Held == in.Held {
			return in.Held, nil
		}
		var err error
		if !in.Held {
			err = t.notice(edits.Keep(ctx, t.Repo, t.Record))
		} else if t.Remote == nil { // only a local workspace is there for people to edit
			err = edits.Mark(ctx, t.Repo, t.Record)
		}
		if err := t.notice(message, err); err != nil {
			return false, err
		}
		return in.Held, t.Record.Update(func(timeline *record.Timeline) { timeline.Held = in.Held })
	})
}

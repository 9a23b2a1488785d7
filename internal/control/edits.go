package control

import (
	"context"
	"fmt"
	"strings"

	"github.com/hankloom/hankloom/internal/checkpoint"
	"github.com/hankloom/hankloom/internal/event"
	"github.com/hankloom/hankloom/internal/excerpt"
	"github.com/hankloom/hankloom/internal/paths"
	"github.com/hankloom/hankloom/internal/record"
)

// checkWorkspace gives up a session whose files have been deleted, rather than
// take the deletion for an edit and pay an agent to work in an empty folder.
func (h *held) checkWorkspace() error {
	if t := h.record.Timeline(); t.Head.State.Files.Snapshot == "" || t.Ended == event.Completed || paths.Exists(h.Dir.Workspace()) {
		return nil
	}
	h.Notice("The workspace is gone, so the run goes on from its last seal")
	return h.record.Update(func(t *record.Timeline) { t.Owner, t.Stop = "", "" })
}

// keepEdits notes what people have changed in the workspace since it stopped,
// so that no restore on the way back to work undoes it.
func (h *held) keepEdits(ctx context.Context) error {
	stop := h.record.Timeline().Stop
	if stop == "" {
		return nil
	}
	edits, err := h.editsSince(ctx, stop)
	if err != nil {
		return err
	}
	return h.record.Update(func(t *record.Timeline) { t.Stop, t.Edits = "", append(t.Edits, edits...) })
}

// markStop snapshots the workspace, for keepEdits to compare with.
func (h *held) markStop(ctx context.Context) error {
	stop, err := h.repo.Snapshot(ctx, "stop", nil)
	if err != nil {
		return fmt.Errorf("snapshot the workspace: %w", err)
	}
	return h.record.Update(func(t *record.Timeline) { t.Stop = stop.ID })
}

// editsSince returns what has changed in the workspace since a snapshot, if anything.
func (h *held) editsSince(ctx context.Context, stop string) ([]checkpoint.Edit, error) {
	now, err := h.repo.Snapshot(ctx, "resume", nil)
	if err != nil {
		return nil, fmt.Errorf("snapshot the workspace: %w", err)
	}
	changes, err := h.repo.Changes(stop, now.ID)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	var names []string
	for _, change := range changes[:min(len(changes), 50)] {
		names = append(names, change.Path)
	}
	h.noticef("Keeping what was changed in the workspace since the stop: %s", excerpt.Line(strings.Join(names, ", "), 300))
	return []checkpoint.Edit{{From: stop, To: now.ID}}, nil
}

package control

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/hankloom/hankloom/internal/execution/edits"
	"github.com/hankloom/hankloom/internal/execution/export"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
	"github.com/hankloom/hankloom/internal/sys/paths"
)

// checkWorkspace gives up a session whose files have been deleted, rather than
// take the deletion for an edit and pay an agent to work in an empty folder.
func (h *held) checkWorkspace() error {
	if t := h.record.Current(); t.Head.State.Files.Snapshot == "" || t.Ended == event.Completed || paths.Exists(h.Dir.Workspace()) {
		return nil
	}
	h.Notice("The workspace is gone, so the run goes on from its last seal")
	return h.record.Update(func(t *record.Current) { t.Owner, t.Stop = "", "" })
}

// standAt makes a local workspace what it was at a checkpoint, and notes that as a stop.
func (h *held) standAt(ctx context.Context, c checkpoint.Checkpoint) (notice string, err error) {
	if notice, err = edits.Restore(ctx, h.repo, c.Snapshot, h.record.Current().Edits); err != nil {
		return "", err
	}
	return notice, edits.Mark(ctx, h.repo, h.record)
}

// catchUp gives an output folder what the timeline has exported and the folder lacks.
func (h *held) catchUp(ctx context.Context, dir string, overwrite bool) error {
	behind := false
	for _, e := range h.record.Exports() {
		gone := func(o record.Output) bool {
			_, err := os.Lstat(filepath.Join(dir, o.Name))
			return err != nil
		}
		// What follows a repeated export is repeated too, so that the newest file wins.
		if behind = behind || e.Dir != dir || slices.ContainsFunc(e.Outputs, gone); behind && dir != "" {
			e.Dir = dir
			if _, err := export.Deliver(ctx, h.repo, h.record, e, overwrite); err != nil {
				return err
			}
		}
	}
	return nil
}

package control

import (
	"context"

	"github.com/hankloom/hankloom/internal/execution/edits"
	"github.com/hankloom/hankloom/internal/execution/export"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
	"github.com/hankloom/hankloom/internal/sys/paths"
)

// placeInput puts the data in a local workspace if it is new or missing, and notes in the target's metadata where it is from.
func (l *locked) placeInput(t *target, newData bool) error {
	if t.Text != nil {
		home, err := l.control.home()
		if err != nil {
			return err
		}
		t.meta.DataPath, err = home.SaveInput(t.TextKind, t.Text)
		if err != nil {
			return err
		}
	}
	if newData && t.old != nil {
		t.meta.DataReplaced = l.Meta.DataReplaced + 1
	}
	if newData || !l.Dir.HasInput() {
		if err := l.Dir.PlaceInput(t.meta.DataPath, t.meta.LinkType); err != nil {
			return err
		}
	}
	t.meta.ResolvedDataPath = paths.Resolved(t.meta.DataPath)
	return nil
}

// checkWorkspace gives up a session whose files have been deleted, rather than
// take the deletion for an edit and pay an agent to work in an empty folder.
func (l *locked) checkWorkspace() error {
	current := l.Record.Current()
	if current.Head.State.Files.Snapshot == "" || current.Ended == event.Completed || paths.Exists(l.Dir.Workspace()) {
		return nil
	}
	l.control.Notice("The workspace is gone, so the run goes on from its last seal")
	return l.Record.Disown()
}

// restoreWorkspace makes a local workspace what it was at a checkpoint, and
// notes that as a stop. The notice says what had to be rescued, if anything.
func (l *locked) restoreWorkspace(ctx context.Context, to checkpoint.Checkpoint) (notice string, err error) {
	notice, err = edits.Restore(ctx, l.Repo, to.Snapshot, l.Record.Current().Edits)
	if err != nil {
		return "", err
	}
	if err := edits.Mark(ctx, l.Repo, l.Record); err != nil {
		return "", err
	}
	return notice, nil
}

// catchUpOutputs gives an output folder what the timeline has exported and the folder lacks.
func (l *locked) catchUpOutputs(ctx context.Context, dir string, overwrite bool) error {
	if dir == "" {
		return nil
	}
	_, err := export.Collect(ctx, l.Repo, l.Record, export.Request{Dir: dir, Overwrite: overwrite})
	return err
}

package activities

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
	"github.com/hankloom/hankloom/internal/sys/durable"
)

// laneMarker tells a workspace that is whole, and holds how many of the timeline's edits are in it.
func (t *task) laneMarker() string { return filepath.Join(t.WorkDir().State(), "furnished") }

// furnish gives a branch its workspace, if it has none.
func (t *task) furnish(ctx context.Context) error {
	if _, err := os.Stat(t.laneMarker()); t.BranchDir == "" || err == nil {
		return nil
	}
	// On a pool, the lease has brought the files as the last worker left them.
	if !t.Meta.Pooled() || t.Record.Current().Saved == "" {
		if _, err := t.Repo.Restore(ctx, t.From.Snapshot, t.edits()...); err != nil {
			return fmt.Errorf("make the workspace of the branch %s: %w", t.Branch.Name(), err)
		}
		t.Restore, t.WasInterrupted = false, false
	}
	data, err := filepath.Rel(t.WorkDir().Workspace(), t.Dir.Input())
	if err == nil && !t.WorkDir().HasInput() {
		err = os.Symlink(data, t.WorkDir().Input())
	}
	if err != nil {
		return err
	}
	return t.markEditsTaken()
}

// edits are what people have changed, and the last seal lacks. A branch takes them when it restores.
func (t *task) edits() []checkpoint.Edit {
	if t.Branch == nil {
		return t.Record.Current().Edits
	}
	frame := t.Branch.Frame()
	if sealed, ok := t.Record.Branch(frame.Fork, frame.Iteration); ok {
		return t.editsAfter(sealed.Edits)
	}
	fork, _ := t.Fork(frame.Fork) // the branch has read it to get here
	return t.editsAfter(fork.Edits)
}

func (t *task) editsAfter(taken int) []checkpoint.Edit {
	all := t.Record.Current().Edits
	return all[min(taken, len(all)):]
}

func (t *task) markEditsTaken() error {
	if t.BranchDir == "" {
		return nil
	}
	return errors.Join(os.MkdirAll(t.WorkDir().State(), 0o755), durable.WriteFile(t.laneMarker(), []byte(strconv.Itoa(len(t.Record.Current().Edits))), 0o644))
}

// editsTaken is 0 outside branches, where each new head clears the timeline's edits.
func (t *task) editsTaken() int {
	text, _ := os.ReadFile(t.laneMarker())
	n, _ := strconv.Atoi(string(text))
	return n
}

// removeLane starts with the marker, so that what a crash leaves is not taken for a workspace.
func (t *task) removeLane() error {
	if err := os.Remove(t.laneMarker()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return execution.RemoveAll(string(t.WorkDir()))
}

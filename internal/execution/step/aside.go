package step

import (
	"context"
	"fmt"
	"slices"

	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
)

// SetAside takes a failed step's work, which is sealed, out of its branch's workspace. So it reaches neither
// the branch's later steps nor the merge. next is the state after the step, with the files from before its work.
// It returns the files to go on from, which keep the step's conversation and checkpoint.
func (t *Task) SetAside(ctx context.Context, failed plan.Point, next plan.State) (plan.Point, error) {
	t.Touched = true
	frame := t.Ref.Branch.Frame()
	sealed, _ := t.Record.Branch(frame.Fork, frame.Iteration)
	if sealed.Head.Stage == plan.Done && slices.Equal(sealed.Head.At, next.At) { // a repeat
		return sealed.Head.Files, t.Restore(ctx, sealed.Head.Files)
	}
	pending, err := t.pendingEdits()
	if err != nil {
		return plan.Point{}, err
	}
	repo := t.Handle.Repo
	before, err := repo.WithSessionsOf(ctx, checkpoint.Side{Snapshot: next.Files.Snapshot, Edits: pending}, failed.Snapshot)
	if err != nil {
		return plan.Point{}, err
	}
	if _, err := repo.Restore(ctx, before); err != nil {
		return plan.Point{}, fmt.Errorf("set the work of %s aside: %w", t.ID(), err)
	}
	if err := t.MarkEditsTaken(); err != nil {
		return plan.Point{}, err
	}
	changes, err := repo.Changes(before, failed.Snapshot)
	if err != nil {
		return plan.Point{}, err
	}
	files := plan.Point{Snapshot: before, Checkpoint: failed.Checkpoint}
	if len(changes) == 0 {
		return files, nil
	}
	return files, t.Once("set aside", Infof("%s failed, so its branch goes on without what it wrote, and that is not merged. "+
		"It is in the shadow repository, in the tree %.10s", t.ID(), failed.Snapshot))
}

package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

// WatchBranches stays with a step while its branches work, until it is no longer wanted.
func (a *Activities) WatchBranches(ctx context.Context, in protocol.WatchBranchesInput) (bool, error) {
	return perform(ctx, a, in.StepRef, func(ctx context.Context, t *task) (bool, error) {
		t.clock.halt() // the branches charge their own time
		for {
			// The workflow's next activity takes over without waiting for this one to be cancelled.
			if err := t.Remote.Gather(ctx); errors.Is(context.Cause(ctx), execution.ErrTakenOver) || errors.Is(context.Cause(ctx), errCancelled) {
				return true, nil
			} else if err = cmp.Or(err, ctx.Err()); err != nil {
				return false, err
			} else if t.draining() {
				return false, execution.ErrElsewhere
			} else if in.Rest {
				t.touched = t.UnderRepair()
				t.ReleaseSlot()
				return true, nil
			}
			pause(ctx, gatherEvery)
		}
	})
}

const gatherEvery = 200 * time.Millisecond

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// MergeBranches merges what the branches changed into the workspace.
func (a *Activities) MergeBranches(ctx context.Context, job protocol.StepRef) (protocol.Outcome, error) {
	return perform(ctx, a, job, func(ctx context.Context, t *task) (o protocol.Outcome, err error) {
		fork, err := t.Fork(t.From.Snapshot)
		if err = cmp.Or(t.checkAmended(), err); err != nil {
			return o, err
		}
		branches, err := t.finishedBranches(ctx, len(fork.Items))
		if err != nil {
			return o, err
		}
		// What a person has changed meanwhile goes on top of each snapshot that lacks it, and so settles a conflict.
		base, err := t.Repo.Edited(ctx, t.From.Snapshot, t.editsAfter(fork.Edits))
		if err != nil {
			return o, err
		}
		snapshots := make([]string, len(branches))
		for n, branch := range branches {
			if snapshots[n], err = t.Repo.Edited(ctx, branch.Head.Files.Snapshot, t.editsAfter(branch.Edits)); err != nil {
				return o, err
			}
			o.NeverStarted += branch.Head.NeverStarted
			o.BranchExceeded = o.BranchExceeded || o.NeverStarted > 0 || branch.Head.LoopEnd == plan.BudgetExceeded
		}
		merged, conflicts, err := t.Repo.Merge(ctx, base, snapshots)
		if err != nil {
			return o, fmt.Errorf("merge the branches of %s: %w", t.At, err)
		} else if len(conflicts) > 0 {
			return o, protocol.Outcome{Failure: &event.Failure{Type: event.UnknownFailure, Message: t.conceal(t.describeConflicts(conflicts, fork.Items, branches))}}.Err()
		}
		t.ForgetFork(t.From.Snapshot)
		t.touched = true
		if _, err := t.Repo.Restore(ctx, merged.ID); err != nil {
			return o, err
		}
		return o, t.markEditsTaken()
	})
}

// finishedBranches waits, in a branch on a pool, for the execution's writer to gather those inside it.
func (t *task) finishedBranches(ctx context.Context, count int) ([]record.Branch, error) {
	branches := make([]record.Branch, count)
	for ; ctx.Err() == nil; pause(ctx, gatherEvery) {
		if err := t.Remote.Gather(ctx); err != nil {
			return nil, err
		}
		for n := range branches {
			branches[n], _ = t.Record.Branch(t.From.Snapshot, n)
		}
		if n := slices.IndexFunc(branches, func(b record.Branch) bool { return !b.Done }); n < 0 {
			return branches, nil
		} else if !t.Meta.Pooled() || t.Branch == nil {
			return nil, t.failRun("", fmt.Sprintf("The record of the branch %s#%d is lost; resume, to run it again", t.At, n))
		} else if t.draining() {
			return nil, execution.ErrElsewhere
		}
	}
	return nil, ctx.Err()
}

func (t *task) describeConflicts(conflicts []checkpoint.Conflict, items []string, branches []record.Branch) string {
	branch := func(n int) string {
		return fmt.Sprintf("%s#%d (%s, checkpoint %.10s)", t.At, n, excerpt.Line(items[n], 60), branches[n].Head.Files.Checkpoint)
	}
	var lines []string
	for _, c := range conflicts[:min(len(conflicts), 5)] {
		lines = append(lines, fmt.Sprintf("%s differs between %s and %s", excerpt.Line(c.Path, 200), branch(c.First), branch(c.Second)))
	}
	if more := len(conflicts) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and so do %d more paths", more))
	}
	next := "Mend the hank and run the step anew, by a rollback or a new execution"
	if !t.Meta.Pooled() {
		next += ", or write the version that you want in " + t.Dir.Workspace() + " and resume"
	}
	return fmt.Sprintf("Its branches conflict: %s. Both versions are kept, and \"hankloom diff %s CHECKPOINT CHECKPOINT\" shows them. %s", strings.Join(lines, "; "), t.Meta.ID, next)
}

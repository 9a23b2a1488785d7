package activities

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/execution/step"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

// maxConflictsShown keeps the message of a failed merge short.
const maxConflictsShown = 5

// MergeBranches merges what the branches changed into the workspace.
func (a *Activities) MergeBranches(ctx context.Context, ref protocol.StepRef) (protocol.Outcome, error) {
	return withStep(ctx, a, ref, func(ctx context.Context, t *step.Task) (protocol.Outcome, error) {
		if err := t.CheckAmended(); err != nil {
			return protocol.Outcome{}, err
		}
		fork, err := t.Handle.Fork(ref.From.Snapshot)
		if err != nil {
			return protocol.Outcome{}, err
		}
		branches, err := a.finishedBranches(ctx, t, len(fork.Items))
		if err != nil {
			return protocol.Outcome{}, err
		}
		merged, err := merge(ctx, t, fork, branches)
		if err != nil {
			return protocol.Outcome{}, err
		}
		t.Handle.ForgetFork(ref.From.Snapshot)
		t.Touched = true
		if _, err := t.Handle.Repo.Restore(ctx, merged); err != nil {
			return protocol.Outcome{}, err
		}
		return sumBranches(branches), t.MarkEditsTaken()
	})
}

// finishedBranches waits, in a branch on a pool, for the execution's writer to gather those inside it.
func (a *Activities) finishedBranches(ctx context.Context, t *step.Task, count int) ([]record.Branch, error) {
	branches := make([]record.Branch, count)
	for ctx.Err() == nil {
		if err := t.Handle.Remote.Gather(ctx); err != nil {
			return nil, err
		}
		for n := range branches {
			branches[n], _ = t.Record.Branch(t.Ref.From.Snapshot, n)
		}
		unfinished := slices.IndexFunc(branches, func(b record.Branch) bool { return !b.Done })
		if unfinished < 0 {
			return branches, nil
		}
		if !t.Handle.Meta.Pooled() || t.Ref.Branch == nil {
			return nil, t.FailRun("", fmt.Sprintf("The record of the branch %s#%d is lost; resume, to run it again", t.ID(), unfinished))
		}
		if a.draining() {
			return nil, execution.ErrElsewhere
		}
		sleep(ctx, gatherEvery)
	}
	return nil, ctx.Err()
}

// merge returns the snapshot that has every branch's changes, or fails the attempt if they conflict.
func merge(ctx context.Context, t *step.Task, fork execution.Fork, branches []record.Branch) (string, error) {
	repo := t.Handle.Repo
	// What a person has changed meanwhile goes on top of each snapshot that lacks it, and so settles a conflict.
	base, err := repo.Edited(ctx, t.Ref.From.Snapshot, t.EditsAfter(fork.Edits))
	if err != nil {
		return "", err
	}
	snapshots := make([]string, len(branches))
	for n, branch := range branches {
		snapshots[n], err = repo.Edited(ctx, branch.Head.Files.Snapshot, t.EditsAfter(branch.Edits))
		if err != nil {
			return "", err
		}
	}
	merged, conflicts, err := repo.Merge(ctx, base, snapshots)
	if err != nil {
		return "", fmt.Errorf("merge the branches of %s: %w", t.ID(), err)
	}
	if len(conflicts) > 0 {
		return "", failAttempt(t.Failure(describeConflicts(t, conflicts, fork.Items, branches)))
	}
	return merged.ID, nil
}

// sumBranches says whether budgets stopped any of the branches' work.
func sumBranches(branches []record.Branch) protocol.Outcome {
	var o protocol.Outcome
	for _, branch := range branches {
		o.NeverStarted += branch.Head.NeverStarted
		if branch.Head.NeverStarted > 0 || branch.Head.LoopEnd == plan.BudgetExceeded {
			o.BranchExceeded = true
		}
	}
	return o
}

func describeConflicts(t *step.Task, conflicts []checkpoint.Conflict, items []string, branches []record.Branch) string {
	name := func(n int) string {
		return fmt.Sprintf("%s#%d (%s, checkpoint %.10s)", t.ID(), n, excerpt.Line(items[n], 60), branches[n].Head.Files.Checkpoint)
	}
	var lines []string
	for _, c := range firstN(conflicts, maxConflictsShown) {
		lines = append(lines, fmt.Sprintf("%s differs between %s and %s", excerpt.Line(c.Path, 200), name(c.First), name(c.Second)))
	}
	if more := len(conflicts) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and so do %d more paths", more))
	}
	next := "Mend the hank and run the step anew, by a rollback or a new execution"
	if !t.Handle.Meta.Pooled() {
		next += ", or write the version that you want in " + t.Handle.Dir.Workspace() + " and resume"
	}
	return fmt.Sprintf("Its branches conflict: %s. Both versions are kept, and \"hankloom diff %s CHECKPOINT CHECKPOINT\" shows them. %s",
		strings.Join(lines, "; "), t.Handle.Meta.ID, next)
}

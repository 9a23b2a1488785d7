package activities

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/checkpoint"
	"github.com/hankloom/hankloom/internal/excerpt"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/record"
)

// TendInput is a step whose branches are at work or, with Rest, all wait for people.
type TendInput struct {
	Job
	Rest bool `json:"rest,omitempty"`
}

// Tend stays with a step while its branches work, until it is no longer wanted.
func (a *Activities) Tend(ctx context.Context, in TendInput) (bool, error) {
	return perform(ctx, a, in.Job, func(ctx context.Context, t *task) (bool, error) {
		t.clock.halt() // the branches charge their own time
		if in.Rest {
			t.vacate()
			return true, nil
		}
		<-ctx.Done()
		if cause := context.Cause(ctx); errors.Is(cause, ErrTakenOver) || errors.Is(cause, errCancelled) {
			return true, nil
		}
		return false, ctx.Err()
	})
}

// Join merges what the branches changed into the workspace.
func (a *Activities) Join(ctx context.Context, job Job) (Outcome, error) {
	return perform(ctx, a, job, func(ctx context.Context, t *task) (o Outcome, err error) {
		items, err := t.items(t.From.Snapshot)
		if err != nil {
			return o, err
		}
		branches, snapshots := make([]record.Branch, len(items)), make([]string, len(items))
		for n := range items {
			if branches[n], _ = t.Record.Branch(t.From.Snapshot, n); !branches[n].Done {
				return o, t.failRun("", fmt.Sprintf("The record of the branch %s#%d is lost; resume, to run it again", t.At, n))
			}
			head := branches[n].Head
			snapshots[n], o.Starved, o.BranchExceeded = head.Files.Snapshot, o.Starved+head.Starved, o.BranchExceeded || head.Cut == plan.BudgetExceeded
		}
		merged, conflicts, err := t.Repo.Merge(ctx, t.From.Snapshot, snapshots)
		if err != nil {
			return o, fmt.Errorf("merge the branches of %s: %w", t.At, err)
		} else if len(conflicts) > 0 {
			return o, Outcome{Failure: &agent.Failure{Type: agent.Unknown, Message: t.conceal(t.describeConflicts(conflicts, items, branches))}}.err()
		}
		t.Shared.forks.Delete(t.From.Snapshot)
		return o, t.restoreIf(ctx, true, plan.Point{Snapshot: merged.ID})
	})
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
	return fmt.Sprintf("Its branches conflict: %s. Both versions are kept, and \"hankloom diff %s CHECKPOINT CHECKPOINT\" shows them. "+
		"Write the version that you want in the workspace and resume, or roll back to the step before", strings.Join(lines, "; "), t.ID)
}

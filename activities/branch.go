package activities

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hankloom/hankloom/internal/bundle"
	"github.com/hankloom/hankloom/internal/event"
	"github.com/hankloom/hankloom/internal/excerpt"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/proc"
	"github.com/hankloom/hankloom/internal/record"
)

// Branch is one branch of a parallel or forEach step.
type Branch struct {
	// Start is the branch's first step.
	Start plan.Cursor `json:"start"`
	// Workflow and Owner are the id and the Temporal run of the execution's own workflow.
	Workflow string `json:"workflow"`
	Owner    string `json:"owner"`
}

func (b *Branch) frame() plan.Frame {
	frame, _ := b.Start.Branch()
	return frame
}

// Name is what people know the branch by. It is empty for nil, which is the run itself.
func (b *Branch) Name() string {
	if b == nil {
		return ""
	}
	_, name := b.Start.Branch()
	return name
}

// Lane names the branch's folder. It is the same when a later run resumes the branch.
func (b *Branch) Lane() string {
	if b == nil {
		return ""
	}
	return fmt.Sprintf("%.12s-%d", b.frame().Fork, b.frame().Iteration)
}

// OpenLane returns the site over a branch's own folders. The caller closes its Commands.
func (s *Site) OpenLane(b *Branch) (*Site, error) {
	repo, err := s.Repo.At(s.Dir.LaneShadow(b.Lane()))
	if err != nil {
		return nil, err
	}
	lane := *s
	lane.Record, lane.Repo, lane.Commands, lane.Lane = s.Record.In(b.Name()), repo, proc.NewGroup(s.Processes), b.Lane()
	return &lane, nil
}

// furnish gives a branch its workspace, if it has none. The link to the data
// comes last, and so tells a whole workspace.
func (t *task) furnish(ctx context.Context) error {
	work := t.work()
	if t.Lane == "" || work.HasInput() {
		return nil
	}
	// On a pool, the lease has brought the files as the last worker left them.
	if t.Remote == nil || t.Record.Timeline().Saved == "" {
		if _, err := t.Repo.Restore(ctx, t.From.Snapshot, t.edits(t.From)...); err != nil {
			return fmt.Errorf("make the workspace of the branch %s: %w", t.Branch.Name(), err)
		}
		t.Exact, t.Again = false, false
	}
	data, err := filepath.Rel(work.Workspace(), t.Dir.Input())
	if err == nil {
		err = os.Symlink(data, work.Input())
	}
	return err
}

// loadBranch is Load in a branch, which goes on from its own last seal.
func (s *Site) loadBranch(ctx context.Context, in LoadInput) (plan.State, error) {
	frame := in.Branch.frame()
	items, err := s.items(frame.Fork)
	if err != nil {
		return plan.State{}, err
	}
	started := event.BranchStarted{StepID: in.Branch.Start.Container().String(), Index: frame.Iteration, Item: excerpt.Line(items[frame.Iteration], 500)}
	if known, ok := s.Record.Branch(frame.Fork, frame.Iteration); ok {
		in.Head = known.Head
	}
	return in.Head, errors.Join(ctx.Err(), s.Record.Once(bundle.Digest(in.Run, in.Branch.Lane())+" started", started))
}

// EndBranch records how a branch has ended. The folder of one that failed is kept.
func (a *Activities) EndBranch(ctx context.Context, in FinishInput) (bool, error) {
	return perform(ctx, a, in.Job, func(_ context.Context, t *task) (bool, error) {
		frame := t.Branch.frame()
		ended := event.BranchCompleted{StepID: t.Branch.Start.Container().String(), Index: frame.Iteration, Success: in.Failure == nil}
		if in.Failure != nil {
			ended.Failure = in.Failure.Message
		}
		if err := errors.Join(t.Commands.Close(), t.Record.Once(bundle.Digest(t.Run, t.Lane)+" ended", ended)); err != nil {
			return false, err
		}
		t.touched, t.Ended = false, true
		if in.Failure == nil {
			known, _ := t.Record.Branch(frame.Fork, frame.Iteration)
			if err := t.Record.SetBranch(record.Branch{Fork: frame.Fork, Index: frame.Iteration, Head: known.Head, Done: true}); err != nil {
				return false, err
			}
		}
		if t.Remote != nil {
			t.clock.halt() // nothing may follow the end
			defer t.vacate()
			return in.Failure == nil, t.Record.Update(func(timeline *record.Timeline) { timeline.LaneEnded = true })
		} else if in.Failure != nil {
			return false, nil
		}
		// Without its link, what a crash leaves of the folder is not taken for a workspace.
		if err := os.Remove(t.work().Input()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
		return true, execution.RemoveAll(string(t.work()))
	})
}

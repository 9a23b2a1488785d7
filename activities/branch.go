package activities

import (
	"context"
	"errors"
	"fmt"

	"github.com/hankloom/hankloom/internal/bundle"
	"github.com/hankloom/hankloom/internal/event"
	"github.com/hankloom/hankloom/internal/excerpt"
	"github.com/hankloom/hankloom/internal/plan"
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
			known.Fork, known.Index, known.Done = frame.Fork, frame.Iteration, true
			if err := t.Record.SetBranch(known); err != nil {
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
		return true, t.removeLane()
	})
}

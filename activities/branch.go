package activities

import (
	"context"
	"errors"

	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

// loadBranch is Load in a branch, which goes on from its own last seal.
func (s *Site) loadBranch(ctx context.Context, in protocol.LoadInput) (plan.State, error) {
	frame := in.Branch.Frame()
	items, err := s.items(frame.Fork)
	if err != nil {
		return plan.State{}, err
	}
	started := event.BranchStarted{StepID: in.Branch.Start.Container().String(), Index: frame.Iteration, Item: excerpt.Line(items[frame.Iteration], 500)}
	if known, ok := s.Record.Branch(frame.Fork, frame.Iteration); ok {
		in.Head = known.Head
	}
	return in.Head, errors.Join(ctx.Err(), s.Record.Once(bundle.Digest(in.Run, in.Branch.DirName())+" started", started))
}

// EndBranch records how a branch has ended. The folder of one that failed is kept.
func (a *Activities) EndBranch(ctx context.Context, in protocol.FinishInput) (bool, error) {
	return perform(ctx, a, in.StepRef, func(_ context.Context, t *task) (bool, error) {
		frame := t.Branch.Frame()
		ended := event.BranchCompleted{StepID: t.Branch.Start.Container().String(), Index: frame.Iteration, Success: in.Failure == nil}
		if in.Failure != nil {
			ended.Failure = in.Failure.Message
		}
		if err := errors.Join(t.Commands.Close(), t.Record.Once(bundle.Digest(t.Run, t.BranchDir)+" ended", ended)); err != nil {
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
		if t.Meta.Pooled() {
			t.clock.halt() // nothing may follow the end
			defer t.ReleaseSlot()
			return in.Failure == nil, t.Record.Update(func(timeline *record.Current) { timeline.BranchEnded = true })
		} else if in.Failure != nil {
			return false, nil
		}
		return true, t.removeLane()
	})
}

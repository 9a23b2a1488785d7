package workflows

import (
	"errors"
	"fmt"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// branches runs a parallel or forEach step: it forks the workspace, has a child
// workflow run each branch that has not finished, and merges what they changed.
func (r *run) branches(ctx workflow.Context) error {
	forked := r.now.To(r.now.At, plan.Forked)
	fork, err := longWork(ctx, r, protocol.StartBranches, r.label(""), func(job protocol.StepRef) protocol.StartBranchesInput {
		return protocol.StartBranchesInput{StepRef: job, Next: forked, Resumes: r.now.Stage == plan.Forked}
	})
	if outcome, err := outcomeOf(protocol.Outcome{}, err); err != nil {
		return err
	} else if outcome.Failure != nil {
		return r.failed(ctx, protocol.SealInput{Outcome: outcome})
	}
	r.advance(forked, fork.Files)

	// Whatever ends the wait early, the activity that follows stops the branches.
	children, abandon := workflow.WithCancel(ctx)
	defer abandon()
	f := &fan{run: r, Branches: fork, container: r.now, concurrency: r.current().Concurrency}
	workflow.Go(children, f.launchAll)
	if err := r.tend(ctx, f); err != nil {
		return err
	} else if f.failure != nil {
		return f.failure
	} else if f.next < f.Count {
		return nil // the history is long; the workflow continues as new and comes back here
	}

	outcome, err := outcomeOf(work(ctx, r, protocol.MergeBranches, r.label(""), asIs))
	if err != nil {
		return err
	} else if outcome.Failure != nil {
		return r.failed(ctx, protocol.SealInput{Outcome: outcome})
	}
	return r.complete(ctx, protocol.SealInput{Outcome: outcome})
}

// tend waits for the branches. It keeps an activity open while they work, since
// that is how a workflow hears of a Reset, and how a pool gathers their records.
func (r *run) tend(ctx workflow.Context, f *fan) (err error) {
	r.fan = f
	defer func() { r.fan = nil }()
	tend := func(rest bool) error { return r.callTend(ctx, r.label(fmt.Sprintf("%d branches", f.Count)), rest) }
	for rested, heard := false, r.amendments; !f.over && (err == nil || errors.Is(err, errSteered)); {
		switch {
		case r.mustHold():
			err = r.hold(ctx)
		case r.held:
			r.show(ctx, "paused")
			err = r.await(ctx, nil, func() bool { return f.over || r.mustHold() || r.hasNews() })
		case f.idle() && (!rested || heard != r.amendments):
			heard = r.amendments
			err, rested = tend(true), true
		case f.idle():
			r.show(ctx, api.Asking)
			err = r.await(ctx, nil, func() bool { return !f.idle() || r.mustHold() || r.hasNews() || heard != r.amendments })
		default:
			r.show(ctx, event.Running)
			if rested {
				r.confirmPlace(ctx)
			}
			r.tending, rested = true, false
			err = tend(false)
			r.tending = false
		}
	}
	if errors.Is(err, errSteered) {
		return nil
	}
	return err
}

func (r *run) callTend(ctx workflow.Context, label string, rest bool) error {
	_, err := call(ctx, r, protocol.WatchBranches, label, func(job protocol.StepRef) protocol.WatchBranchesInput {
		return protocol.WatchBranchesInput{StepRef: job, Rest: rest}
	})
	return err
}

// endBranch records how a branch has ended, and is its workflow's result.
func (r *run) endBranch(ctx workflow.Context, cause error) error {
	if temporal.IsCanceledError(cause) {
		return cause
	}
	report := r.report(cause)
	_, err := work(ctx, r, protocol.EndBranch, r.Carried.Branch.Name(), func(job protocol.StepRef) protocol.FinishInput {
		job.At, job.Attempt = nil, 0
		return protocol.FinishInput{StepRef: job, Failure: report}
	})
	if err == nil && report != nil {
		return protocol.FailRun(report.Message)
	}
	return err
}

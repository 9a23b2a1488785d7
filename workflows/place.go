package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// open has any worker of the pool put the execution in the shared store.
func (r *run) open(ctx workflow.Context) error {
	if r.Execution == "" {
		info := workflow.GetInfo(ctx)
		r.Execution = protocol.ExecutionKey(info.WorkflowExecution.ID, info.FirstRunID)
	}
	r.show(ctx, "queued")
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary: "the hank", StartToCloseTimeout: forever, HeartbeatTimeout: protocol.HeartbeatTimeout,
		RetryPolicy: &temporal.RetryPolicy{MaximumInterval: 10 * time.Second},
	})
	err := workflow.ExecuteActivity(ctx, string(protocol.Open), protocol.OpenInput{Execution: r.Execution, Argument: r.Argument, Ticket: r.Ticket}).Get(ctx, &r.Carried.Opened)
	if known := applicationError(err); known != nil {
		return protocol.FailRun(known.Message())
	}
	return err
}

// place finds the execution a worker in the pool, if it has none. It waits for
// as long as that takes, and the last refusal shows on the pending activity.
func (r *run) place(ctx workflow.Context) error {
	if r.Local || r.Carried.Queue != "" {
		return nil
	} else if r.cancelled && r.Head.Stage != plan.Forked {
		return workflow.ErrCanceled // it does not wait for a slot only to say so
	}
	was := r.state
	r.show(ctx, "queued")
	options := workflow.ActivityOptions{
		Summary: "on a worker", TaskQueue: protocol.PlaceQueue(workflow.GetInfo(ctx).TaskQueueName),
		StartToCloseTimeout: 3 * time.Second, RetryPolicy: &temporal.RetryPolicy{BackoffCoefficient: 1},
	}
	if r.Carried.Run != "" {
		options.Priority.PriorityKey = 1 // work that has begun goes before work that has not
	}
	if r.placeInput().WatchesBranches {
		options.TaskQueue = "" // it must not queue behind its own branches
	}
	if r.cancelled {
		options.ScheduleToCloseTimeout = 30 * time.Second // for gathering what the branches have spent
	}
	err := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), string(protocol.Place),
		r.placeInput()).Get(ctx, &r.Carried.Queue)
	if r.show(ctx, was); err != nil && r.cancelled {
		return workflow.ErrCanceled
	}
	return err
}

// confirmPlace asks the execution's worker, after a silence or a pause, whether
// it will still have it, since it may have the files. Sending it the work instead
// would cost a lease: a lost machine leaves polls open, and they take tasks.
func (r *run) confirmPlace(ctx workflow.Context) {
	if r.Carried.Queue == "" {
		return
	}
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary: "on the same worker", TaskQueue: r.Carried.Queue,
		ScheduleToCloseTimeout: 1500 * time.Millisecond, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	})
	if workflow.ExecuteActivity(ctx, string(protocol.Place), r.placeInput()).Get(ctx, nil) != nil {
		r.Carried.Queue = ""
	}
}

func (r *run) placeInput() protocol.PlaceInput {
	claim := protocol.Claim{Execution: r.Execution, Run: r.Carried.Run, Branch: r.Carried.Branch}
	return protocol.PlaceInput{Claim: claim, Needs: r.Carried.Opened.Needs, WatchesBranches: r.fan != nil || r.cancelled}
}

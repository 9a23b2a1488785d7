package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// openOnPool has any worker of the pool put the execution in the shared store.
func (r *run) openOnPool(ctx workflow.Context) error {
	if r.input.Execution == "" {
		info := workflow.GetInfo(ctx)
		r.input.Execution = protocol.ExecutionKey(info.WorkflowExecution.ID, info.FirstRunID)
	}
	r.show(ctx, api.Queued)
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary:             "the hank",
		StartToCloseTimeout: forever,
		HeartbeatTimeout:    protocol.HeartbeatTimeout, // the pool's own lease is in the result
		RetryPolicy:         &temporal.RetryPolicy{MaximumInterval: 10 * time.Second},
	})
	in := protocol.OpenInput{Execution: r.input.Execution, Argument: r.input.Argument, Ticket: r.input.Ticket}
	err := workflow.ExecuteActivity(ctx, string(protocol.Open), in).Get(ctx, &r.carried.Opened)
	if known := applicationError(err); known != nil {
		return protocol.FailRun(known.Message())
	}
	return err
}

// findWorker finds the execution a worker in the pool, if it has none. It waits
// for as long as that takes, and the last refusal shows on the pending activity.
func (r *run) findWorker(ctx workflow.Context) error {
	if r.input.Local || r.carried.Queue != "" {
		return nil
	}
	if r.cancelled && r.head.Stage != plan.Forked {
		return workflow.ErrCanceled // it does not wait for a slot only to say that it was cancelled
	}
	before := r.state
	r.show(ctx, api.Queued)
	placeCtx := workflow.WithActivityOptions(ctx, r.placeOptions(ctx))
	err := workflow.ExecuteActivity(placeCtx, string(protocol.Place), r.placeInput()).Get(ctx, &r.carried.Queue)
	r.show(ctx, before)
	if err != nil && r.cancelled {
		return workflow.ErrCanceled
	}
	return err
}

func (r *run) placeOptions(ctx workflow.Context) workflow.ActivityOptions {
	options := workflow.ActivityOptions{
		Summary:             "on a worker",
		TaskQueue:           protocol.PlaceQueue(workflow.GetInfo(ctx).TaskQueueName),
		StartToCloseTimeout: 3 * time.Second,
		RetryPolicy:         &temporal.RetryPolicy{BackoffCoefficient: 1},
	}
	if r.carried.Run != "" {
		options.Priority.PriorityKey = 1 // work that has begun goes before work that has not
	}
	if r.needsNoSlot() {
		options.TaskQueue = "" // the workflow's own, so that it does not queue behind its branches
	}
	if r.cancelled {
		options.ScheduleToCloseTimeout = 30 * time.Second // it only gathers what the branches have spent
	}
	return options
}

// confirmWorker asks the execution's worker, after a silence or a long wait, whether
// it will still have it, since it may have the files. Sending it the work instead
// would cost a lease: a lost machine leaves polls open, and they take tasks.
func (r *run) confirmWorker(ctx workflow.Context) {
	if r.carried.Queue == "" {
		return
	}
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary:                "on the same worker",
		TaskQueue:              r.carried.Queue,
		ScheduleToCloseTimeout: 1500 * time.Millisecond,
		RetryPolicy:            &temporal.RetryPolicy{MaximumAttempts: 1},
	})
	err := workflow.ExecuteActivity(ctx, string(protocol.Place), r.placeInput()).Get(ctx, nil)
	if err != nil {
		r.carried.Queue = ""
	}
}

func (r *run) placeInput() protocol.PlaceInput {
	return protocol.PlaceInput{
		Claim:           protocol.Claim{Execution: r.input.Execution, Run: r.carried.Run, Branch: r.carried.Branch},
		Needs:           r.carried.Opened.Needs,
		WatchesBranches: r.needsNoSlot(),
	}
}

// needsNoSlot reports whether the workflow has only branches to watch, or to stop.
func (r *run) needsNoSlot() bool { return r.children != nil || r.cancelled }

package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

const (
	// maxCrashes is how often a step may kill its worker without making progress.
	maxCrashes = 5
	// maxFaults makes about an hour of trying machines that cannot do a step.
	maxFaults = 60
	// forever leaves the real limits to budgets and timeoutSeconds.
	forever = 365 * 24 * time.Hour
)

// lifetime says how long an activity is wanted for.
type lifetime int

const (
	// toItsEnd is for short work, which a pause or a skip waits for.
	toItsEnd lifetime = iota
	// untilSteered is for long work, which a pause or a skip interrupts.
	untilSteered
	// whileBranchesWork is for the activity that only watches branches.
	whileBranchesWork
)

// runOnWorkspace runs an activity that works on the files, to its end.
func runOnWorkspace[In, Out any](
	ctx workflow.Context, r *run, activity protocol.Activity[In, Out], label string, input func(protocol.StepRef) In,
) (Out, error) {
	out, err := runWithFailover(ctx, r, activity, toItsEnd, label, input)
	r.noteWorkspace(err)
	return out, err
}

// runInterruptible is runOnWorkspace for work that a pause or a skip ends, with errSteered.
func runInterruptible[In, Out any](
	ctx workflow.Context, r *run, activity protocol.Activity[In, Out], label string, input func(protocol.StepRef) In,
) (Out, error) {
	out, err := runWithFailover(ctx, r, activity, untilSteered, label, input)
	r.noteWorkspace(err)
	return out, err
}

// noteWorkspace takes an activity's error. Once one has run to its end, well or
// badly, the workspace is as the workflow expects, and the next need not mend it.
func (r *run) noteWorkspace(err error) {
	if err == nil || errorType(err) == protocol.AttemptFailed || errorType(err) == protocol.RunFailed {
		r.carried.Restore = false
		r.carried.WasInterrupted = false
	}
}

// refOnly is the input of an activity that needs to know only its step.
func refOnly(ref protocol.StepRef) protocol.StepRef { return ref }

// stepInput is the input of an activity that records the given state when it succeeds.
func stepInput(next plan.State) func(protocol.StepRef) protocol.StepInput {
	return func(ref protocol.StepRef) protocol.StepInput { return protocol.StepInput{StepRef: ref, Next: next} }
}

// runWithFailover runs an activity on the execution's worker until it has a result.
//
// Temporal retries none of these activities. The workflow schedules one again
// itself, so that it can choose the worker, and can say in the input, which it
// makes anew each time, that the work was interrupted. So every activity must be
// safe to run twice. None of the following uses one of a codon's retries:
//
//   - No worker took the task within the lease. Another worker is found.
//   - The worker fell silent for a lease. It keeps the execution if it answers
//     at once, since it has the files. Otherwise another is found.
//   - The worker says that it was Interrupted. It keeps the execution, unless it is leaving.
//   - The machine has a Fault, such as a full disk. After a wait, which doubles
//     up to a minute, a worker is found afresh. After maxFaults the fault is returned.
//   - The workflow cancelled the activity, because it was not wanted any more.
//     That returns errSteered or, if it is wanted again by then, runs it again.
//
// A step at which maxCrashes workers die, with no model call between, fails the
// run: it is probably what kills them. Any other error is the activity's result.
func runWithFailover[In, Out any](
	ctx workflow.Context, r *run, activity protocol.Activity[In, Out], wanted lifetime, label string, input func(protocol.StepRef) In,
) (Out, error) {
	var out Out
	failover := failover{run: r, wanted: wanted, label: label}
	for {
		if err := r.findWorker(ctx); err != nil {
			return out, err
		}
		activityCtx, cancel := workflow.WithCancel(workflow.WithActivityOptions(ctx, r.activityOptions(wanted, label)))
		future := workflow.ExecuteActivity(activityCtx, string(activity), input(r.stepRef()))
		// If the run is cancelled, the future says so.
		_ = r.await(ctx, func() bool { return future.IsReady() || r.mustInterrupt(wanted) })
		if !future.IsReady() {
			cancel()
		}
		err := future.Get(ctx, &out)
		if err == nil {
			return out, nil
		}
		if err := failover.prepareRerun(ctx, err); err != nil {
			return out, err
		}
	}
}

func (r *run) activityOptions(wanted lifetime, label string) workflow.ActivityOptions {
	options := workflow.ActivityOptions{
		Summary:             summary(label),
		StartToCloseTimeout: forever,
		// Work on the files must have stopped before the next activity touches them.
		WaitForCancellation: wanted != whileBranchesWork,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 1},
	}
	// A local run has no lease. Its worker and its server are one process, which may be
	// suspended for any time, and whoever takes the execution's lock knows that both are dead.
	if !r.input.Local {
		lease := r.carried.Opened.Lease()
		options.TaskQueue = r.carried.Queue
		options.HeartbeatTimeout = lease
		options.ScheduleToStartTimeout = lease
	}
	return options
}

// mustInterrupt reports whether an activity has outlived what it was wanted for.
func (r *run) mustInterrupt(wanted lifetime) bool {
	switch wanted {
	case untilSteered:
		return r.mustTogglePause() || r.mustSkip()
	case whileBranchesWork:
		return r.children.ended || r.children.idle() || r.mustTogglePause() || r.hasNewsForParent()
	default:
		return false
	}
}

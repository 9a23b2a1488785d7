package workflows

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

const (
	// maxCrashes is how often a step may kill its worker without making progress.
	maxCrashes = 5
	// maxFaults makes about an hour of trying machines that cannot do a step.
	maxFaults = 60
	// forever leaves the real limits to budgets and timeoutSeconds.
	forever = 365 * 24 * time.Hour
)

// work calls an activity on the timeline. Once one has run to its end, the
// workspace is as the workflow expects it.
func work[Out, In any](ctx workflow.Context, r *run, fn protocol.Activity[In, Out], label string, input func(protocol.StepRef) In) (Out, error) {
	out, err := call(ctx, r, fn, label, input)
	if kind := errorType(err); err == nil || kind == protocol.AttemptFailed || kind == protocol.RunFailed {
		r.Carried.Exact, r.Carried.Again = false, false
	}
	return out, err
}

// longWork is work that a pause or a skip interrupts, with errSteered.
func longWork[Out, In any](ctx workflow.Context, r *run, fn protocol.Activity[In, Out], label string, input func(protocol.StepRef) In) (Out, error) {
	r.steerable = true
	defer func() { r.steerable = false }()
	return work(ctx, r, fn, label, input)
}

// call runs an activity on the execution's worker until it has a result. A crash
// is not a failure, and uses none of a codon's retries: the activity is
// scheduled again, on another worker if need be, and told so.
func call[Out, In any](ctx workflow.Context, r *run, fn protocol.Activity[In, Out], label string, input func(protocol.StepRef) In) (out Out, err error) {
	var crashes crashCount
	for faults := 0; ; {
		if err := r.place(ctx); err != nil {
			return out, err
		}
		options := workflow.ActivityOptions{
			Summary: summary(label), StartToCloseTimeout: forever, HeartbeatTimeout: r.Carried.Opened.Lease(),
			WaitForCancellation: !r.tending, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
		}
		if !r.Local {
			options.TaskQueue, options.ScheduleToStartTimeout = r.Carried.Queue, r.Carried.Opened.Lease()
		}
		err = r.attend(ctx, options, func(ctx workflow.Context) workflow.Future {
			return workflow.ExecuteActivity(ctx, string(fn), input(r.job()))
		}).Get(ctx, &out)

		var timeout *temporal.TimeoutError
		var pulse protocol.Heartbeat
		switch {
		case errors.As(err, &timeout) && timeout.TimeoutType() == enumspb.TIMEOUT_TYPE_SCHEDULE_TO_START:
			r.Carried.Queue = ""
			continue
		case timeout != nil:
			_ = timeout.LastHeartbeatDetails(&pulse) // there are none before the first heartbeat
			r.confirmPlace(ctx)
		case errorType(err) == protocol.Interrupted:
			_ = applicationError(err).Details(&pulse)
		case errorType(err) == protocol.Fault && faults < maxFaults:
			pulse = protocol.Heartbeat{Orderly: true, Leaving: true}
			if err := workflow.Sleep(ctx, min(time.Second<<min(faults, 6), time.Minute)); err != nil {
				return out, err
			}
			faults++
		case temporal.IsCanceledError(err) && ctx.Err() == nil:
			pulse.Orderly = true
		default:
			return out, err
		}

		if r.Carried.Again = r.Carried.Again || r.fan == nil; pulse.Leaving {
			r.Carried.Queue = ""
		}
		switch {
		case ctx.Err() != nil:
			return out, ctx.Err()
		case r.interrupted():
			return out, errSteered
		case !r.tending && crashes.add(pulse) >= maxCrashes:
			return out, protocol.FailRun(fmt.Sprintf(
				"The worker died %d times at \"%s\" without progress; see whether that step exhausts its memory or kills it", maxCrashes, short(label)))
		}
	}
}

// attend starts an activity and returns it once it has ended, after cancelling
// it if it may be steered and a person wishes that.
func (r *run) attend(ctx workflow.Context, options workflow.ActivityOptions, start func(workflow.Context) workflow.Future) workflow.Future {
	running, cancel := workflow.WithCancel(workflow.WithActivityOptions(ctx, options))
	future := start(running)
	_ = r.await(ctx, future, r.interrupted) // the future reports a cancel
	if !future.IsReady() {
		cancel()
	}
	return future
}

// crashCount counts the workers that have died at one step since it last got anywhere.
type crashCount struct {
	n    int
	last protocol.Heartbeat
}

func (c *crashCount) add(p protocol.Heartbeat) int {
	// A worker that comes back was only out of reach.
	if p.Orderly || (p.Worker != "" && p.Worker == c.last.Worker) {
		return c.n
	}
	if p.Calls > c.last.Calls {
		c.n = 0
	}
	c.last = protocol.Heartbeat{Worker: p.Worker, Calls: max(p.Calls, c.last.Calls)}
	c.n++
	return c.n
}

func (r *run) job() protocol.StepRef {
	c, t := r.Carried, r.Carried.Try
	if t.Codon != r.now.At.String() {
		t = try{Attempt: 1}
	}
	return protocol.StepRef{
		Execution: r.Execution, Run: c.Run, Bundle: c.Bundle, At: r.now.At, Attempt: t.Attempt,
		From: cmp.Or(t.Files, r.now.Files), Restore: c.Exact, WasInterrupted: c.Again, Branch: c.Branch,
	}
}

// outcomeOf takes the outcome out of a failed attempt's error.
func outcomeOf(outcome protocol.Outcome, err error) (protocol.Outcome, error) {
	if errorType(err) == protocol.AttemptFailed {
		err = applicationError(err).Details(&outcome)
	}
	return outcome, err
}

func applicationError(err error) *temporal.ApplicationError {
	var known *temporal.ApplicationError
	errors.As(err, &known)
	return known
}

func errorType(err error) string {
	if known := applicationError(err); known != nil {
		return known.Type()
	}
	return ""
}

// short keeps a user's text well within Temporal's limits.
func short(text string) string { return excerpt.Line(text, 120) }

// summary is text for the UI, which reads it as Markdown.
func summary(text string) string { return excerpt.Markdown(short(text)) }

package workflows

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/activities"
	"github.com/hankloom/hankloom/internal/excerpt"
)

// maxCrashes is how often a step may kill its worker without making progress.
const maxCrashes = 5

// work calls an activity on the timeline. Once one has run to its end, the
// workspace is as the workflow expects it.
func work[Out, In any](ctx workflow.Context, r *run, fn func(context.Context, In) (Out, error), label string, input func(activities.Job) In) (Out, error) {
	out, err := call(ctx, r, fn, label, input)
	if kind := errorType(err); err == nil || kind == activities.AttemptFailed || kind == activities.RunFailed {
		r.Carried.Exact, r.Carried.Again = false, false
	}
	return out, err
}

// call runs an activity until it has a result. A crash is not a failure, and
// uses none of a codon's retries: the activity is scheduled again and told so.
func call[Out, In any](ctx workflow.Context, r *run, fn func(context.Context, In) (Out, error), label string, input func(activities.Job) In) (Out, error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary:             summary(label),
		StartToCloseTimeout: 365 * 24 * time.Hour, // budgets and timeoutSeconds set the real limits
		HeartbeatTimeout:    activities.HeartbeatTimeout,
		WaitForCancellation: true,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 1},
	})
	var last activities.Pulse
	for crashes, pause := 0, time.Second; ; {
		var out Out
		err := workflow.ExecuteActivity(ctx, fn, input(r.job())).Get(ctx, &out)
		pulse, interrupted := interruption(err)
		switch {
		case errorType(err) == activities.Fault:
			if err := workflow.Sleep(ctx, pause); err != nil {
				return out, err
			}
			pause = min(2*pause, time.Minute)
		case !interrupted:
			return out, err
		case pulse.Orderly || (pulse.Worker != "" && pulse.Worker == last.Worker):
			// The worker is alive: it was stopped, or only out of reach.
		default:
			if pulse.Calls > last.Calls {
				crashes = 0
			}
			last = activities.Pulse{Worker: pulse.Worker, Calls: max(pulse.Calls, last.Calls)}
			if crashes++; crashes >= maxCrashes {
				return out, failure(fmt.Sprintf("The worker died %d times at \"%s\" without progress; see whether that step exhausts its memory or kills it", crashes, summary(label)))
			}
		}
		r.Carried.Again = true
	}
}

func (r *run) job() activities.Job {
	c, t := r.Carried, r.Carried.Try
	if t.Codon != r.now.At.String() {
		t = try{Attempt: 1}
	}
	return activities.Job{
		Execution: r.Execution, Run: c.Run, Bundle: c.Bundle, At: r.now.At, Attempt: t.Attempt,
		From: cmp.Or(t.Files, r.now.Files), Exact: c.Exact, Again: c.Again,
	}
}

// interruption reports whether an activity ended because its worker did.
func interruption(err error) (pulse activities.Pulse, ok bool) {
	var timeout *temporal.TimeoutError
	if errors.As(err, &timeout) {
		_ = timeout.LastHeartbeatDetails(&pulse) // there are none before the first heartbeat
		return pulse, true
	}
	return pulse, errorType(err) == activities.Interrupted && applicationError(err).Details(&pulse) == nil
}

// outcomeOf takes the outcome out of a failed attempt's error.
func outcomeOf(outcome activities.Outcome, err error) (activities.Outcome, error) {
	if errorType(err) == activities.AttemptFailed {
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

func failure(message string) error {
	return temporal.NewNonRetryableApplicationError(message, activities.RunFailed, nil)
}

// summary keeps a label within Temporal's limit.
func summary(label string) string { return excerpt.Line(label, 120) }

package workflows

import (
	"errors"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// failover applies the policy of runWithFailover to one call of an activity.
type failover struct {
	run    *run
	wanted lifetime
	label  string

	faults  int
	crashes crashCount
}

// prepareRerun takes an activity's error. It returns nil if the activity is to
// be scheduled again, and otherwise the error that the call ends with.
func (f *failover) prepareRerun(ctx workflow.Context, cause error) error {
	r := f.run
	if wasNeverTaken(cause) {
		r.carried.Queue = ""
		return nil
	}
	heartbeat, err := f.examine(ctx, cause)
	if err != nil {
		return err
	}
	// While its branches run, a workflow does nothing to its own files.
	if r.children == nil {
		r.carried.WasInterrupted = true
	}
	if heartbeat.Leaving {
		r.carried.Queue = ""
	}

	if ctx.Err() != nil {
		return ctx.Err()
	}
	if r.mustInterrupt(f.wanted) {
		return errSteered
	}
	if f.wanted == whileBranchesWork {
		return nil // watching kills no worker, and each branch has a count of its own
	}
	if deaths := f.crashes.add(heartbeat); deaths >= maxCrashes {
		return protocol.FailRun(fmt.Sprintf(
			"The worker died %d times at \"%s\" without progress; see whether that step exhausts its memory or kills it",
			maxCrashes, short(f.label)))
	}
	return nil
}

func wasNeverTaken(err error) bool {
	timeout, ok := errors.AsType[*temporal.TimeoutError](err)
	return ok && timeout.TimeoutType() == enumspb.TIMEOUT_TYPE_SCHEDULE_TO_START
}

// examine returns what is known of the worker of an activity that did not run to
// its end. If the activity did, its error comes back as it is.
func (f *failover) examine(ctx workflow.Context, cause error) (protocol.Heartbeat, error) {
	var heartbeat protocol.Heartbeat
	timeout, fellSilent := errors.AsType[*temporal.TimeoutError](cause)
	switch {
	case fellSilent:
		_ = timeout.LastHeartbeatDetails(&heartbeat) // there are none before the first heartbeat
		f.run.confirmWorker(ctx)
		return heartbeat, nil
	case errorType(cause) == protocol.Interrupted:
		_ = applicationError(cause).Details(&heartbeat) // without them it counts as a death
		return heartbeat, nil
	case errorType(cause) == protocol.Fault && f.faults < maxFaults:
		wait := min(time.Second<<min(f.faults, 6), time.Minute)
		f.faults++
		return protocol.Heartbeat{Orderly: true, Leaving: true}, workflow.Sleep(ctx, wait)
	case temporal.IsCanceledError(cause) && ctx.Err() == nil:
		return protocol.Heartbeat{Orderly: true}, nil
	default:
		return heartbeat, cause
	}
}

// crashCount counts the workers that have died at one step since it last got anywhere.
type crashCount struct {
	deaths     int
	lastWorker string
	mostCalls  int64
}

// add takes the last heartbeat of an interrupted activity, and returns the count.
func (c *crashCount) add(heartbeat protocol.Heartbeat) int {
	// A worker that comes back was only out of reach.
	cameBack := heartbeat.Worker != "" && heartbeat.Worker == c.lastWorker
	if heartbeat.Orderly || cameBack {
		return c.deaths
	}
	if heartbeat.Calls > c.mostCalls {
		c.mostCalls = heartbeat.Calls
		c.deaths = 0
	}
	c.lastWorker = heartbeat.Worker
	c.deaths++
	return c.deaths
}

package activities

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/temporal/dial"
)

// beatsPerTimeout is how many heartbeats are sent in one heartbeat timeout.
const beatsPerTimeout = 15

// Reasons for which the heartbeat stops the work.
var (
	errStopping  = errors.New("the worker is stopping")
	errCancelled = errors.New("the workflow no longer wants this activity")
	errNoLease   = errors.New("the worker cannot reach Temporal")
)

// heartbeat tells Temporal that an activity is alive, and stops its work when it must not go on.
type heartbeat struct {
	worker   string
	stopWork context.CancelCauseFunc
	// record is nil until the activity has its execution.
	record atomic.Pointer[record.Record]
}

func (h *heartbeat) details() protocol.Heartbeat {
	details := protocol.Heartbeat{Worker: h.worker}
	if r := h.record.Load(); r != nil {
		details.Calls = r.Total().Calls
	}
	return details
}

// pace returns the time between beats, and the lease: how long work goes on without
// reaching Temporal. That is short of the timeout, so that the agent is gone before another starts.
func pace(timeout time.Duration) (every, lease time.Duration) {
	timeout = cmp.Or(timeout, protocol.HeartbeatTimeout)
	every = timeout / beatsPerTimeout
	return every, timeout - 2*every
}

// run beats on a timer, so that silent work is not taken for a dead worker. It
// does not go through the SDK's own heartbeat, which ends the activity at the
// first that fails: through a short outage the work goes on.
func (h *heartbeat) run(ctx context.Context) {
	timeout := activity.GetInfo(ctx).HeartbeatTimeout
	every, lease := pace(timeout)
	expiry := time.AfterFunc(lease, func() {
		// A local activity has no timeout. It beats only to hear of its cancellation.
		if timeout > 0 {
			h.stopWork(errNoLease)
		}
	})
	defer expiry.Stop()
	stopping := activity.GetWorkerStopChannel(ctx)
	for {
		select {
		case <-ctx.Done():
			return
		case <-stopping:
			stopping = nil
			h.stopWork(errStopping)
			continue
		case <-time.After(every):
		}
		sent := time.Now()
		err := h.send(ctx, min(3*time.Second, lease/2))
		switch {
		case err == nil:
			expiry.Reset(lease - time.Since(sent))
		case temporal.IsCanceledError(err) || dial.IsNotFound(err):
			h.stopWork(errCancelled)
		}
	}
}

func (h *heartbeat) send(ctx context.Context, patience time.Duration) error {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return activity.GetClient(ctx).RecordActivityHeartbeat(limited, activity.GetInfo(ctx).TaskToken, h.details())
}

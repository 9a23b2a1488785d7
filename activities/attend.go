package activities

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/temporal/dial"
)

const (
	// lastWords is how long an activity that was stopped has to save its work.
	lastWords = 20 * time.Second
)

var (
	errStopping  = errors.New("the worker is stopping")
	errCancelled = errors.New("the workflow no longer wants this activity")
	errNoLease   = errors.New("the worker cannot reach Temporal")
)

// attend gives work an execution to itself.
func attend[R any](ctx context.Context, a *Activities, claim protocol.Claim, work func(context.Context, *Site) (R, error)) (R, error) {
	return guard(ctx, a, func(ctx context.Context, p *pulse) (result R, err error) {
		h, leave, err := a.Host.Enter(ctx, claim, p.stop)
		if err != nil {
			return result, err
		}
		defer leave()
		site := &Site{h}
		p.site.Store(site)
		if err := ctx.Err(); err != nil {
			return result, err
		}
		if err := CheckClaim(claim, site.Record.Current()); err != nil {
			return result, err
		}
		return work(ctx, site)
	})
}

// guard heartbeats for work, and turns its error into one that the workflow knows.
func guard[R any](ctx context.Context, a *Activities, work func(context.Context, *pulse) (R, error)) (R, error) {
	beating, stopBeating := context.WithCancel(ctx)
	defer stopBeating()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	p := &pulse{worker: a.Worker, stop: stop}
	go a.beat(beating, p)

	result, err := work(ctx, p)
	if isFault(ctx, err) {
		a.OnFault(err)
		return result, temporal.NewApplicationError(conceal(err.Error(), a.Environ, nil), protocol.Fault)
	} else if _, known := errors.AsType[*temporal.ApplicationError](err); known || err == nil {
		return result, err
	}
	last := p.now()
	last.Orderly, last.Leaving = true, errors.Is(err, execution.ErrElsewhere) || a.draining()
	return result, protocol.Interruption(last)
}

// isFault reports whether an error is neither a verdict nor an interruption.
func isFault(ctx context.Context, err error) bool {
	_, known := errors.AsType[*temporal.ApplicationError](err)
	return err != nil && !known && ctx.Err() == nil && !errors.Is(err, execution.ErrElsewhere) && !errors.Is(err, execution.ErrTakenOver)
}

// beat runs on a timer, so that silent work is not taken for a dead worker. It
// does not go through the SDK's own heartbeat, which ends the activity at the
// first that fails: through a short outage the work goes on.
func (a *Activities) beat(ctx context.Context, p *pulse) {
	timeout := cmp.Or(activity.GetInfo(ctx).HeartbeatTimeout, protocol.HeartbeatTimeout)
	// The lease is short of the timeout, so that the agent is gone before another starts.
	every := timeout / 15
	lease := timeout - 2*every
	expiry := time.AfterFunc(lease, func() { p.stop(errNoLease) })
	defer expiry.Stop()
	token, stopping := activity.GetInfo(ctx).TaskToken, activity.GetWorkerStopChannel(ctx)
	for {
		select {
		case <-ctx.Done():
			return
		case <-stopping:
			stopping = nil
			p.stop(errStopping)
			continue
		case <-time.After(every):
		}
		sent := time.Now()
		call, cancel := context.WithTimeout(ctx, min(3*time.Second, lease/2))
		err := activity.GetClient(ctx).RecordActivityHeartbeat(call, token, p.now())
		cancel()
		if err == nil {
			expiry.Reset(lease - time.Since(sent))
		} else if temporal.IsCanceledError(err) || dial.IsNotFound(err) {
			p.stop(errCancelled)
		}
	}
}

func (a *Activities) draining() bool {
	select {
	case <-a.Draining:
		return true
	default:
		return false
	}
}

// outlast returns a context that ends a while after ctx does.
func outlast(ctx context.Context) (context.Context, context.CancelFunc) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unhook := context.AfterFunc(ctx, func() { time.AfterFunc(lastWords, cancel) })
	return lasting, func() {
		unhook()
		cancel()
	}
}

package worker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/prepare"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/storage/bucket"
)

// placePatience is how long a full worker holds on to a Place, in case a slot comes free.
const placePatience = time.Second

// task is what a worker needs to know of the activity that calls it.
type task struct {
	workflow string
	name     string
	token    []byte
}

func taskOf(ctx context.Context) task {
	info := activity.GetInfo(ctx)
	return task{workflow: info.WorkflowExecution.ID, name: info.ActivityType.Name, token: info.TaskToken}
}

// Place implements activities.Pool.
func (p *poolWorker) Place(ctx context.Context, in protocol.PlaceInput) (string, error) {
	return p.place(taskOf(ctx), in)
}

func (p *poolWorker) place(t task, in protocol.PlaceInput) (queue string, err error) {
	o := p.env.options
	if why := p.newer.reason(slotKey(in.Claim)); why != "" {
		return "", notPlaced(why, time.Second)
	}
	if missing := prepare.Missing(in.Needs, o.Environ); len(missing) > 0 {
		return "", notPlaced(fmt.Sprintf("the worker %s lacks %s", o.Name, strings.Join(missing, ", ")), time.Second)
	}
	request := slotRequest{claim: in.Claim, workflow: t.workflow, watches: in.WatchesBranches}
	patience := time.After(placePatience)
	for {
		var freed <-chan struct{}
		if p.admits(in.Claim) {
			var reserved bool
			reserved, freed = p.slots.reserve(request)
			if reserved {
				return p.queue, nil
			}
		}
		select {
		case <-freed:
		case <-patience:
			return "", notPlaced(fmt.Sprintf("the worker %s has no free slot", o.Name), time.Millisecond)
		}
	}
}

// notPlaced has Temporal offer the execution to a worker again. Until one takes it, "status" shows the reason.
func notPlaced(reason string, retryAfter time.Duration) error {
	return temporal.NewApplicationErrorWithOptions(reason, "NotPlaced", temporal.ApplicationErrorOptions{
		NextRetryDelay: retryAfter, Category: temporal.ApplicationErrorCategoryBenign,
	})
}

// admits is false on a draining worker, and for a claim that could not name a folder.
func (p *poolWorker) admits(claim protocol.Claim) bool {
	return !p.env.isDraining() && bucket.CheckName(claim.Execution) == nil && bucket.CheckName(slotKey(claim)) == nil
}

// Enter implements activities.Host.
func (p *poolWorker) Enter(ctx context.Context, claim protocol.Claim, stop context.CancelCauseFunc) (*execution.Handle, func(), error) {
	return p.enter(ctx, taskOf(ctx), claim, stop)
}

func (p *poolWorker) enter(ctx context.Context, t task, claim protocol.Claim, stop context.CancelCauseFunc) (*execution.Handle, func(), error) {
	if !p.admits(claim) {
		return nil, nil, execution.ErrElsewhere
	}
	request := slotRequest{claim: claim, workflow: t.workflow}
	switch t.name {
	case string(protocol.WatchBranches):
		request.watches = true
	case string(protocol.SetPaused), string(protocol.Finish), string(protocol.Load):
		request.stopsBranches = true
	}
	s := p.slots.enter(request)
	if s == nil {
		return nil, nil, execution.ErrElsewhere
	}
	s.turn.take(stop)
	if err := p.makeReady(ctx, t, s); err != nil {
		err = p.refusal(s, err)
		p.leave(s)
		return nil, nil, err
	}
	return s.hosted.handle, func() { p.leave(s) }, nil
}

// makeReady makes this worker the only writer of what is in a slot, with its files in place.
func (p *poolWorker) makeReady(ctx context.Context, t task, s *slot) error {
	if s.hosted != nil {
		err := s.hosted.mirror.Check(ctx)
		if errors.Is(err, mirror.ErrFenced) {
			s.close()
		} else if err != nil {
			return err
		}
	}
	if s.hosted == nil {
		// A task that has been given up on must not take the execution from its successor.
		if err := p.env.options.Client.RecordActivityHeartbeat(ctx, t.token); err != nil {
			return errors.Join(execution.ErrTakenOver, err)
		}
		opened, err := p.host(ctx, s)
		if err != nil {
			return err
		}
		s.hosted = opened
	}
	return s.hosted.role.catchUp(ctx)
}

// refusal says why an activity cannot have a slot, and releases a slot that no later one can have either.
func (p *poolWorker) refusal(s *slot, err error) error {
	if errors.Is(err, mirror.ErrNone) {
		s.releasing.Store(true)
		return protocol.FailRun(
			"The store no longer has this execution. It was cleaned up, or this worker has another --store than the others")
	}
	if known, ok := errors.AsType[*temporal.ApplicationError](err); ok && known.Type() == protocol.Abandoned {
		s.releasing.Store(true)
	}
	return p.activityError(s, err)
}

// activityError turns what the mirror and the store say into the errors that activities know.
func (p *poolWorker) activityError(s *slot, err error) error {
	if errors.Is(err, mirror.ErrFenced) {
		return execution.ErrTakenOver
	}
	if why := p.newer.note(s.key, err); why != "" {
		p.env.options.Log.Warn("leaving an execution to a newer worker", "execution", s.key, "reason", why)
		s.releasing.Store(true)
		return fmt.Errorf("%w: %s", execution.ErrElsewhere, why)
	}
	return err
}

// leave ends a turn, and gives up the slot if that has been asked for.
func (p *poolWorker) leave(s *slot) {
	release := s.releasing.Swap(false)
	if release {
		s.close()
		p.removeFolder(p.env.folder.execution(s.key))
		p.env.options.Log.Info("execution left", "execution", s.key)
	}
	s.turn.end()
	p.slots.leave(s, release)
}

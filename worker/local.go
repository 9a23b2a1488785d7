package worker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"

	"github.com/hankloom/hankloom/activities"
	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/temporal/dial"
)

// local is the host of one execution. It takes no other, so someone else who
// reaches the server's port cannot give it a hank to run.
type local struct {
	site *execution.Handle
	turn turn

	mu    sync.Mutex
	lanes map[string]*lane
}

// lane is a branch that has been at work. Its site is for the holder of the turn.
type lane struct {
	turn turn
	site *execution.Handle
}

func (l *local) Enter(ctx context.Context, claim protocol.Claim, stop context.CancelCauseFunc) (*execution.Handle, func(), error) {
	if claim.Execution != l.site.Meta.ID || (claim.Branch == nil && activity.GetInfo(ctx).WorkflowExecution.ID != l.site.Meta.ID) {
		return nil, nil, protocol.FailRun("this worker serves only the execution " + l.site.Meta.ID)
	} else if claim.Branch == nil {
		return l.site, l.turn.take(stop), nil
	}
	// A branch of an old run must not interrupt its successor.
	if err := activities.CheckClaim(claim, l.site.Record.Current()); err != nil {
		return nil, nil, err
	}
	l.mu.Lock()
	name := claim.Branch.DirName()
	if l.lanes[name] == nil {
		l.lanes[name] = &lane{}
	}
	branch := l.lanes[name]
	l.mu.Unlock()

	release := branch.turn.take(stop)
	if branch.site == nil {
		var err error
		if branch.site, err = l.site.OpenBranch(claim.Branch); err != nil {
			release()
			return nil, nil, err
		}
	}
	return branch.site, func() {
		if branch.site.Ended {
			branch.site = nil
		}
		release()
	}, nil
}

func (l *local) stopBranches(context.Context) (err error) {
	l.mu.Lock()
	lanes := slices.Collect(maps.Values(l.lanes))
	l.mu.Unlock()
	for _, branch := range lanes {
		branch.turn.replace(nil)
	}
	for _, branch := range lanes {
		release := branch.turn.take(nil)
		if branch.site != nil {
			err, branch.site = errors.Join(err, branch.site.Commands.Close()), nil
		}
		release()
	}
	return err
}

// StartLocal serves one execution. The function that it returns stops the
// present activity in order, and then every process that rigs left behind.
func StartLocal(c client.Client, site *execution.Handle, environ []string, onFault func(error)) (stop func() error, err error) {
	host := &local{site: site, lanes: map[string]*lane{}}
	site.Commands, site.StopBranches = site.Runner.NewGroup(), host.stopBranches
	acts := newActivities("hankloom", host, environ, onFault)
	acts.Searchable = true
	w := sdkworker.New(c, api.TaskQueue, sdkOptions(acts))
	registerWorkflow(w)
	acts.Register(w)
	if err := w.Start(); err != nil {
		return nil, fmt.Errorf("start the worker: %w", err)
	}
	return func() error {
		w.Stop()
		return errors.Join(host.stopBranches(context.Background()), site.Commands.Close())
	}, nil
}

// TakeOver ends the activities that an open local workflow and its branches believe to be
// running, instead of waiting for their heartbeats to time out. The caller must
// know that their worker is dead, and what its last pulse would have been.
func TakeOver(ctx context.Context, c client.Client, run *dial.Description, last protocol.Heartbeat) error {
	id := run.GetWorkflowExecutionInfo().GetExecution()
	_, err := c.WorkflowService().ResetStickyTaskQueue(ctx, &workflowservice.ResetStickyTaskQueueRequest{Namespace: client.DefaultNamespace, Execution: id})
	if err != nil {
		return fmt.Errorf("take over the workflow: %w", err)
	}
	for _, pending := range run.GetPendingActivities() {
		if pending.GetState() == enumspb.PENDING_ACTIVITY_STATE_SCHEDULED {
			continue
		}
		last.Worker = pending.GetLastWorkerIdentity()
		err := c.CompleteActivityByID(ctx, client.DefaultNamespace, id.GetWorkflowId(), id.GetRunId(), pending.GetActivityId(), nil, protocol.Interruption(last))
		// Its timeout may have come first.
		if err != nil && !dial.IsNotFound(err) {
			return fmt.Errorf("take over the activity %s: %w", pending.GetActivityType().GetName(), err)
		}
	}
	for _, pending := range run.GetPendingChildren() {
		branch, err := dial.Describe(ctx, c, pending.GetWorkflowId(), "")
		if err == nil && dial.IsRunning(branch) {
			err = TakeOver(ctx, c, branch, last)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

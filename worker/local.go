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
	"go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"

	"github.com/hankloom/hankloom/activities"
	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/temporal/dial"
)

// StartLocal serves one execution. The function that it returns stops the
// present activity in order, and then every process that rigs left behind.
func StartLocal(c client.Client, handle *execution.Handle, environ []string, onFault func(error)) (stop func() error, err error) {
	host := &localHost{handle: handle, branches: map[string]*localBranch{}}
	// An earlier worker on this handle has closed its commands.
	handle.Commands = handle.Runner.NewGroup()
	handle.StopBranches = host.stopBranches
	acts := newActivities("hankloom", host, environ, onFault)
	acts.Searchable = true
	lost := newLostAndFound(c, handle.Meta.ID)
	options := sdkOptions(acts)
	options.Interceptors = append(options.Interceptors, lost)
	w := sdkworker.New(c, api.TaskQueue, options)
	registerWorkflow(w)
	acts.Register(w)
	if err := w.Start(); err != nil {
		return nil, fmt.Errorf("start the worker: %w", err)
	}
	ctx, stopWatching := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() { lost.watch(ctx) })
	return func() error {
		stopWatching()
		watching.Wait()
		w.Stop()
		return errors.Join(host.stopBranches(context.Background()), handle.Commands.Close())
	}, nil
}

// localHost is the activities.Host of one execution. It takes no other, so someone
// else who reaches the server's port cannot give it a hank to run.
type localHost struct {
	handle *execution.Handle
	turn   turn

	mu       sync.Mutex
	branches map[string]*localBranch // by the names of their folders
}

// localBranch is a branch that has been at work.
type localBranch struct {
	turn turn
	// handle is for the holder of the turn. It is nil before the branch begins and after it ends.
	handle *execution.Handle
}

// Enter implements activities.Host.
func (l *localHost) Enter(ctx context.Context, claim protocol.Claim, stop context.CancelCauseFunc) (*execution.Handle, func(), error) {
	id := l.handle.Meta.ID
	if claim.Execution != id || (claim.Branch == nil && taskOf(ctx).workflow != id) {
		return nil, nil, protocol.FailRun("this worker serves only the execution " + id)
	}
	if claim.Branch != nil {
		return l.enterBranch(claim, stop)
	}
	return l.handle, l.turn.take(stop), nil
}

func (l *localHost) enterBranch(claim protocol.Claim, stop context.CancelCauseFunc) (*execution.Handle, func(), error) {
	// A branch of an old run must not interrupt its successor.
	if err := activities.CheckClaim(claim, l.handle.Record.Current()); err != nil {
		return nil, nil, err
	}
	branch := l.branch(claim.Branch.DirName())
	endTurn := branch.turn.take(stop)
	if branch.handle == nil {
		opened, err := l.handle.OpenBranch(claim.Branch)
		if err != nil {
			endTurn()
			return nil, nil, err
		}
		branch.handle = opened
	}
	leave := func() {
		if branch.handle.Ended {
			branch.handle = nil
		}
		endTurn()
	}
	return branch.handle, leave, nil
}

func (l *localHost) branch(name string) *localBranch {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.branches[name] == nil {
		l.branches[name] = &localBranch{}
	}
	return l.branches[name]
}

// stopBranches interrupts them all before it waits for any, so that they stop side by side.
func (l *localHost) stopBranches(context.Context) error {
	l.mu.Lock()
	branches := slices.Collect(maps.Values(l.branches))
	l.mu.Unlock()
	for _, branch := range branches {
		branch.turn.interrupt()
	}
	var errs []error
	for _, branch := range branches {
		errs = append(errs, branch.close())
	}
	return errors.Join(errs...)
}

func (b *localBranch) close() error {
	endTurn := b.turn.take(nil)
	defer endTurn()
	if b.handle == nil {
		return nil
	}
	err := b.handle.Close()
	b.handle = nil
	return err
}

// TakeOver ends the activities that an open local workflow and its branches believe to be
// running, since they have no timeout. The caller must
// know that their worker is dead, and what its last heartbeat would have been.
func TakeOver(ctx context.Context, c client.Client, run *dial.Description, last protocol.Heartbeat) error {
	id := run.GetWorkflowExecutionInfo().GetExecution()
	reset := &workflowservice.ResetStickyTaskQueueRequest{Namespace: client.DefaultNamespace, Execution: id}
	if _, err := c.WorkflowService().ResetStickyTaskQueue(ctx, reset); err != nil {
		return fmt.Errorf("take over the workflow: %w", err)
	}
	for _, pending := range run.GetPendingActivities() {
		if pending.GetState() == enumspb.PENDING_ACTIVITY_STATE_SCHEDULED {
			continue
		}
		last.Worker = pending.GetLastWorkerIdentity()
		err := c.CompleteActivityByID(ctx, client.DefaultNamespace, id.GetWorkflowId(), id.GetRunId(), pending.GetActivityId(),
			nil, protocol.Interruption(last))
		// One that an earlier version scheduled has a timeout, which may have come first.
		if err != nil && !dial.IsNotFound(err) {
			return fmt.Errorf("take over the activity %s: %w", pending.GetActivityType().GetName(), err)
		}
	}
	for _, pending := range run.GetPendingChildren() {
		branch, err := dial.Describe(ctx, c, pending.GetWorkflowId(), "")
		if err != nil {
			return err
		}
		if !dial.IsRunning(branch) {
			continue
		}
		if err := TakeOver(ctx, c, branch, last); err != nil {
			return err
		}
	}
	return nil
}

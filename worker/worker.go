// Package worker polls Temporal for one execution's work, with the real
// harnesses, and takes over at once from a worker that died.
package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/activities"
	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/agent/builtin"
	"github.com/hankloom/hankloom/internal/agent/claude"
	"github.com/hankloom/hankloom/internal/proc"
	"github.com/hankloom/hankloom/internal/record"
	"github.com/hankloom/hankloom/internal/version"
	"github.com/hankloom/hankloom/workflows"
)

// Start completes acts with what belongs to a process, and starts polling. The
// function that it returns stops the present activity in order, and then every
// process that rigs left behind.
func Start(c client.Client, acts *activities.Activities) (stop func() error, err error) {
	acts.Worker = fmt.Sprintf("hankloom-%d-%s", os.Getpid(), record.NewID(4))
	acts.Commands = proc.NewGroup(acts.Hold)
	acts.Harness = harnesses(agent.Env{Host: acts.Environ})

	w := sdkworker.New(c, workflows.TaskQueue, sdkworker.Options{
		Identity: acts.Worker,
		// Without an id, the SDK hashes the whole executable at start-up.
		BuildID: version.String(), //nolint:staticcheck // its successor turns on deployments
		// A task that was sent to a dead worker's own queue waits this long.
		StickyScheduleToStartTimeout: time.Second,
		// A cancel or a Reset reaches an activity with its next heartbeat.
		MaxHeartbeatThrottleInterval: time.Second,
		WorkerStopTimeout:            30 * time.Second,
		DeadlockDetectionTimeout:     time.Minute,
	})
	w.RegisterWorkflowWithOptions(workflows.Hank, workflow.RegisterOptions{Name: workflows.Name})
	w.RegisterActivity(acts)
	if err := w.Start(); err != nil {
		return nil, fmt.Errorf("start the worker: %w", err)
	}
	return func() error {
		w.Stop()
		return acts.Commands.Close()
	}, nil
}

func harnesses(env agent.Env) func(string) (agent.Harness, error) {
	return func(name string) (agent.Harness, error) {
		if name != agent.Claude {
			return builtin.Harness{}, nil
		}
		path, err := claude.Find(env.Get)
		return claude.Harness{Path: path}, err
	}
}

// TakeOver ends the activities that an open workflow still believes to be
// running, instead of waiting for their heartbeats to time out. The caller
// must know that their worker is dead, and what its last pulse would have been.
func TakeOver(ctx context.Context, c client.Client, run *workflowservice.DescribeWorkflowExecutionResponse, last activities.Pulse) error {
	id := run.GetWorkflowExecutionInfo().GetExecution()
	_, err := c.WorkflowService().ResetStickyTaskQueue(ctx, &workflowservice.ResetStickyTaskQueueRequest{
		Namespace: client.DefaultNamespace,
		Execution: &commonpb.WorkflowExecution{WorkflowId: id.GetWorkflowId(), RunId: id.GetRunId()},
	})
	if err != nil {
		return fmt.Errorf("take over the workflow: %w", err)
	}
	for _, pending := range run.GetPendingActivities() {
		if pending.GetState() == enumspb.PENDING_ACTIVITY_STATE_SCHEDULED {
			continue
		}
		last.Worker = pending.GetLastWorkerIdentity()
		err := c.CompleteActivityByID(ctx, client.DefaultNamespace, id.GetWorkflowId(), id.GetRunId(), pending.GetActivityId(), nil, activities.Interruption(last))
		// Its timeout may have come first.
		if gone := (*serviceerror.NotFound)(nil); err != nil && !errors.As(err, &gone) {
			return fmt.Errorf("take over the activity %s: %w", pending.GetActivityType().GetName(), err)
		}
	}
	return nil
}

package worker

import (
	"context"
	"fmt"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"

	"github.com/hankloom/hankloom/activities"
	"github.com/hankloom/hankloom/internal/cluster"
	"github.com/hankloom/hankloom/internal/proc"
	"github.com/hankloom/hankloom/workflows"
)

// local is the host of one execution. It takes no other, so someone else who
// reaches the server's port cannot give it a hank to run.
type local struct {
	site *activities.Site
	turn turn
}

func (l *local) Enter(ctx context.Context, execution string, stop context.CancelCauseFunc) (*activities.Site, func(), error) {
	if execution != l.site.ID || activity.GetInfo(ctx).WorkflowExecution.ID != l.site.ID {
		return nil, nil, activities.Refusal("this worker serves only the execution " + l.site.ID)
	}
	return l.site, l.turn.take(stop), nil
}

// StartLocal serves one execution. The function that it returns stops the
// present activity in order, and then every process that rigs left behind.
func StartLocal(c client.Client, site *activities.Site, environ []string, onFault func(error)) (stop func() error, err error) {
	site.Commands = proc.NewGroup(site.Processes)
	acts := newActivities("hankloom", &local{site: site}, environ, onFault)
	acts.Searchable = true
	w := sdkworker.New(c, workflows.TaskQueue, sdkOptions(acts))
	registerWorkflow(w)
	w.RegisterActivity(acts)
	if err := w.Start(); err != nil {
		return nil, fmt.Errorf("start the worker: %w", err)
	}
	return func() error {
		w.Stop()
		return site.Commands.Close()
	}, nil
}

// TakeOver ends the activities that an open local workflow still believes to be
// running, instead of waiting for their heartbeats to time out. The caller must
// know that their worker is dead, and what its last pulse would have been.
func TakeOver(ctx context.Context, c client.Client, run *cluster.Description, last activities.Pulse) error {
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
		err := c.CompleteActivityByID(ctx, client.DefaultNamespace, id.GetWorkflowId(), id.GetRunId(), pending.GetActivityId(), nil, activities.Interruption(last))
		// Its timeout may have come first.
		if err != nil && !cluster.IsNotFound(err) {
			return fmt.Errorf("take over the activity %s: %w", pending.GetActivityType().GetName(), err)
		}
	}
	return nil
}

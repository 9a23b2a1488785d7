package worker

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/client"

	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/temporal/dial"
)

// waitingTemporal has a workflow "main" with one branch. A run has its workflow's name.
type waitingTemporal struct {
	client.Client
	started map[string][]string
	settled map[string]outcome
}

func (w *waitingTemporal) DescribeWorkflowExecution(_ context.Context, id, _ string) (*dial.Description, error) {
	d := &dial.Description{
		WorkflowExecutionInfo: &workflowpb.WorkflowExecutionInfo{
			Execution: &commonpb.WorkflowExecution{WorkflowId: id, RunId: id},
			Status:    enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING,
		},
		PendingActivities: []*workflowpb.PendingActivityInfo{{ActivityId: "queued", State: enumspb.PENDING_ACTIVITY_STATE_SCHEDULED}},
	}
	for _, activity := range w.started[id] {
		pending := &workflowpb.PendingActivityInfo{ActivityId: activity, State: enumspb.PENDING_ACTIVITY_STATE_STARTED}
		d.PendingActivities = append(d.PendingActivities, pending)
	}
	if id == "main" {
		d.PendingChildren = []*workflowpb.PendingChildExecutionInfo{{WorkflowId: "branch"}}
	}
	return d, nil
}

func (w *waitingTemporal) CompleteActivityByID(_ context.Context, _, workflow, _, id string, result any, err error) error {
	w.settled[workflow+" "+id] = outcome{result: result, err: err}
	return nil
}

func TestALostTaskOrResultIsSettledAndLiveWorkIsLeftAlone(t *testing.T) {
	temporal := &waitingTemporal{
		started: map[string][]string{"main": {"at work", "never came"}, "branch": {"unreported"}},
		settled: map[string]outcome{},
	}
	l := newLostAndFound(temporal, "main")
	l.note(activityKey{run: "main", id: "at work"}, nil)
	l.note(activityKey{run: "main", id: "reported"}, &outcome{result: 1})
	l.note(activityKey{run: "branch", id: "unreported"}, &outcome{result: 2})

	require.NoError(t, l.look(t.Context()))
	require.Empty(t, temporal.settled)
	require.NotContains(t, l.taken, activityKey{run: "main", id: "reported"})

	require.NoError(t, l.look(t.Context()))
	require.Equal(t, map[string]outcome{
		"main never came":   {err: protocol.Interruption(protocol.Heartbeat{Orderly: true})},
		"branch unreported": {result: 2},
	}, temporal.settled)
}

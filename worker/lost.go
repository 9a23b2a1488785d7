package worker

import (
	"context"
	"maps"
	"sync"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"

	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/sys/awake"
	"github.com/hankloom/hankloom/internal/temporal/dial"
)

// lostAfter is the time between two looks for lost activities.
const lostAfter = 8 * time.Second

// activityKey names one activity of a local execution.
type activityKey struct{ run, id string }

// outcome is what an activity returned.
type outcome struct {
	result any
	err    error
}

// lostAndFound does for a local run what a lease does on a pool, and never ends work that is alive.
//
// A call between the worker and its server fails if the process is suspended past the
// call's deadline. If it carried a task or a result, the workflow would wait for ever.
type lostAndFound struct {
	interceptor.WorkerInterceptorBase
	client   client.Client
	workflow string

	mu sync.Mutex
	// taken has nil for an activity that is still at work.
	taken map[activityKey]*outcome

	// missed has the activities that the last look found open in Temporal, and not at work here.
	missed map[activityKey]bool
}

func newLostAndFound(c client.Client, workflow string) *lostAndFound {
	return &lostAndFound{client: c, workflow: workflow, taken: map[activityKey]*outcome{}}
}

// InterceptActivity implements interceptor.WorkerInterceptor.
func (l *lostAndFound) InterceptActivity(
	_ context.Context, next interceptor.ActivityInboundInterceptor,
) interceptor.ActivityInboundInterceptor {
	return &noting{ActivityInboundInterceptorBase: interceptor.ActivityInboundInterceptorBase{Next: next}, notes: l}
}

type noting struct {
	interceptor.ActivityInboundInterceptorBase
	notes *lostAndFound
}

func (n *noting) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	info := activity.GetInfo(ctx)
	key := activityKey{run: info.WorkflowExecution.RunID, id: info.ActivityID}
	n.notes.note(key, nil)
	ended := &outcome{err: protocol.Interruption(protocol.Heartbeat{})} // stands if the activity panics
	defer n.notes.note(key, ended)
	ended.result, ended.err = n.Next.ExecuteActivity(ctx, in)
	return ended.result, ended.err
}

func (l *lostAndFound) note(key activityKey, ended *outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.taken[key] = ended
}

// watch looks for lost activities until ctx ends.
func (l *lostAndFound) watch(ctx context.Context) {
	timer := awake.NewTimer(lostAfter)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		}
		_ = l.look(ctx) // the next look tries again
		timer.Reset(lostAfter)
	}
}

// look settles each activity that is missed for the second time. The first may be a call on its way.
func (l *lostAndFound) look(ctx context.Context) error {
	l.mu.Lock()
	taken := maps.Clone(l.taken)
	l.mu.Unlock()
	open, err := startedActivities(ctx, l.client, l.workflow)
	if err != nil {
		return err
	}
	l.forget(taken, open)

	missedBefore := l.missed
	l.missed = map[activityKey]bool{}
	for key, workflow := range open {
		ended, atWork := l.lookUp(key)
		if atWork {
			continue
		}
		l.missed[key] = true
		if !missedBefore[key] {
			continue
		}
		err := l.client.CompleteActivityByID(ctx, client.DefaultNamespace, workflow, key.run, key.id, ended.result, ended.err)
		if err != nil && !dial.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// lookUp returns how an activity ended. One that never arrived counts as interrupted.
func (l *lostAndFound) lookUp(key activityKey) (ended outcome, atWork bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	noted, arrived := l.taken[key]
	if !arrived {
		return outcome{err: protocol.Interruption(protocol.Heartbeat{Orderly: true})}, false
	}
	if noted == nil {
		return outcome{}, true
	}
	return *noted, false
}

// forget drops the outcomes that Temporal has.
func (l *lostAndFound) forget(taken map[activityKey]*outcome, open map[activityKey]string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key, ended := range taken {
		if ended != nil && open[key] == "" {
			delete(l.taken, key)
		}
	}
}

// startedActivities returns what Temporal believes to be at work for a workflow and its branches, each with its workflow's id.
func startedActivities(ctx context.Context, c client.Client, workflow string) (map[activityKey]string, error) {
	run, err := dial.Describe(ctx, c, workflow, "")
	if err != nil || !dial.IsRunning(run) {
		return nil, err
	}
	started := map[activityKey]string{}
	runID := run.GetWorkflowExecutionInfo().GetExecution().GetRunId()
	for _, pending := range run.GetPendingActivities() {
		if pending.GetState() != enumspb.PENDING_ACTIVITY_STATE_SCHEDULED {
			started[activityKey{run: runID, id: pending.GetActivityId()}] = workflow
		}
	}
	for _, child := range run.GetPendingChildren() {
		inBranch, err := startedActivities(ctx, c, child.GetWorkflowId())
		if err != nil {
			return nil, err
		}
		maps.Copy(started, inBranch)
	}
	return started, nil
}

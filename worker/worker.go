// Package worker gives activities their real dependencies, and polls Temporal
// for them: for one local execution, or as a member of a pool.
package worker

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"go.temporal.io/sdk/interceptor"
	sdkworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/activities"
	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/agent/registry"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/sys/version"
	"github.com/hankloom/hankloom/workflows"
)

func newActivities(name string, host activities.Host, environ []string, onFault func(error)) *activities.Activities {
	return &activities.Activities{
		Host: host, Environ: environ, OnFault: onFault,
		Worker:  fmt.Sprintf("%s (process %d, %s)", name, os.Getpid(), record.NewID(4)),
		Harness: func(name string) (agent.Harness, error) { return registry.Open(name, environ) },
	}
}

func sdkOptions(acts *activities.Activities) sdkworker.Options {
	// Otherwise the SDK hashes the whole executable, which takes half a second.
	sdkworker.SetBinaryChecksum(version.String())
	return sdkworker.Options{
		Identity:                    acts.Worker,
		DisableRegistrationAliasing: true,
		Interceptors:                []interceptor.WorkerInterceptor{&workflows.Interceptor{}},
		// A task that was sent to a dead worker's own queue waits this long.
		StickyScheduleToStartTimeout: time.Second,
		WorkerStopTimeout:            30 * time.Second,
		DeadlockDetectionTimeout:     time.Minute,
	}
}

func registerWorkflow(w sdkworker.Worker) {
	for _, name := range []string{api.WorkflowType, api.BranchWorkflowType} {
		w.RegisterWorkflowWithOptions(workflows.Hank, workflow.RegisterOptions{Name: name})
	}
}

// turn lets one activity at a time have an execution.
type turn struct {
	held sync.Mutex
	mu   sync.Mutex
	last context.CancelCauseFunc
}

// take stops the previous holder, waits for it, and returns the release.
func (t *turn) take(stop context.CancelCauseFunc) func() {
	t.replace(stop)
	t.held.Lock()
	return t.held.Unlock
}

func (t *turn) replace(next context.CancelCauseFunc) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.last != nil {
		t.last(execution.ErrTakenOver)
	}
	t.last = next
}

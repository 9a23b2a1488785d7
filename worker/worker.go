// Package worker runs hanks for a pool. A program calls [Run] with [Options];
// the other exported names serve Hankloom's own local runs, and may change.
//
// It gives the activities their real dependencies, and polls Temporal for them.
// An execution passes through a pool's worker like this:
//
//  1. Open, on any worker, makes it in the shared store (open.go).
//  2. Place, on a worker with room, reserves a slot there (place.go, slots.go).
//  3. Each activity enters that slot. The first claims the execution's mirror
//     and opens it in a local folder (hosted.go). Each pushes what it adds (remote.go).
//  4. A branch has a slot of its own, anywhere (pooled_branch.go), and the
//     execution gathers what it adds (pooled_execution.go).
//  5. The last activity releases the slot, or else the cleaner does (clean.go).
package worker

import (
	"fmt"
	"os"
	"time"

	"go.temporal.io/sdk/interceptor"
	sdkworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/activities"
	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/agent/registry"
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

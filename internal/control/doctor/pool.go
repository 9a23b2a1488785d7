package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
)

// recentPoll is how lately a live worker has polled. A poll lasts a minute, and
// Temporal remembers a worker for five.
const recentPoll = 2 * time.Minute

// Pool is a pool whose store works.
type Pool struct {
	Address, Namespace, TaskQueue string
	// Dial connects to its Temporal. The doctor does not close the connection.
	Dial func(ctx context.Context) (Temporal, error)
}

// Temporal is the part of Temporal's client that lists a queue's workers.
type Temporal interface {
	DescribeTaskQueue(ctx context.Context, name string, kind enumspb.TaskQueueType) (*workflowservice.DescribeTaskQueueResponse, error)
}

func (d *doctor) checkPool(ctx context.Context) {
	pool, err := d.Probes.OpenPool(ctx)
	if err != nil {
		d.addMessage("store", d.verdictOnPool(), err.Error(), "correct --store (HANKLOOM_STORE), or the credentials for it")
		return
	}
	if pool == nil {
		d.add("store", Absent, "no pool is named, so each run keeps its own files", "")
		return
	}
	d.add("store", Fine, "the pool's store can be read and written", "")
	d.checkPoolTemporal(ctx, pool)
}

// verdictOnPool is for a fault of the pool. The local server's is found
// unasked, but a run does not go there unasked.
func (d *doctor) verdictOnPool() string {
	if d.PoolChosen {
		return Problem
	}
	return Doubt
}

func (d *doctor) checkPoolTemporal(ctx context.Context, pool *Pool) {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	temporal, err := pool.Dial(ctx)
	if err != nil {
		fix := `start it with "hankloom server", if you want it`
		if d.PoolChosen {
			fix = "start it, or correct --address and --namespace (TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE)"
		}
		d.add("temporal", d.verdictOnPool(), err.Error(), fix)
		return
	}
	queue, err := temporal.DescribeTaskQueue(ctx, pool.TaskQueue, enumspb.TASK_QUEUE_TYPE_WORKFLOW)
	if err != nil {
		d.add("temporal", d.verdictOnPool(), fmt.Sprintf("at %s: %v", pool.Address, err),
			"create the namespace, or correct --namespace (TEMPORAL_NAMESPACE)")
		return
	}
	d.add("temporal", Fine, fmt.Sprintf("the pool's is at %s, namespace %s", pool.Address, pool.Namespace), "")

	workers := liveWorkers(queue)
	if len(workers) == 0 {
		d.add("workers", d.verdictOnPool(), "none serves the task queue "+pool.TaskQueue+", so a run would stay queued",
			`start one with "hankloom worker", or correct --task-queue`)
		return
	}
	d.add("workers", Fine, fmt.Sprintf("seen on %s in the last two minutes: %s", pool.TaskQueue, strings.Join(workers, ", ")), "")
}

func liveWorkers(queue *workflowservice.DescribeTaskQueueResponse) []string {
	var workers []string
	for _, poller := range queue.GetPollers() {
		if time.Since(poller.GetLastAccessTime().AsTime()) < recentPoll {
			workers = append(workers, poller.GetIdentity())
		}
	}
	slices.Sort(workers)
	return workers
}

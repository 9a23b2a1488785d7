package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"

	"github.com/hankloom/hankloom/activities"
	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/storage/bucket"
	"github.com/hankloom/hankloom/internal/sys/durable"
)

// Config is a member of a pool.
type Config struct {
	Client               client.Client
	Namespace, TaskQueue string
	Store                bucket.Bucket
	Name                 string
	// Dir is the worker's own folder, which no other live worker may have.
	Dir   string
	Slots int
	// Allow are the folders and URL prefixes that a workflow's argument may name.
	Allow []string
	// Drain is how long a stopping worker lets its steps reach a point that loses nothing.
	Drain time.Duration
	// Metrics is the address of /metrics and /healthz; empty serves neither.
	Metrics string
	Environ []string
	// Cwd is where relative paths and hankweave.json are looked for.
	Cwd string
	Log *slog.Logger
}

// member is a running worker of a pool.
type member struct {
	Config
	// queue is this worker's own, and the same after a restart.
	queue    string
	draining chan struct{}
	meters   *meters

	mu     sync.Mutex
	leases map[string]*lease
	copies map[string]*replica
	// freed is closed, and replaced, whenever a slot comes free.
	freed chan struct{}
}

// Run works for a pool until ctx ends, and then hands its executions on.
func Run(ctx context.Context, options Options) error {
	o, err := options.withDefaults()
	if err != nil {
		return err
	}
	home, err := execution.NewHome(agent.Env{Host: o.Environ}.Get, "")
	if err != nil {
		return err
	}
	store, err := bucket.Open(ctx, o.Store)
	if err != nil {
		return err
	}
	return serve(ctx, Config{
		Client: o.Client, Namespace: o.Namespace, TaskQueue: o.TaskQueue, Store: store,
		Name: o.Name, Dir: filepath.Join(home.Root, "workers", o.Name), Slots: o.Slots, Allow: o.Allow, Drain: o.Drain, Metrics: o.Metrics,
		Environ: o.Environ, Cwd: o.WorkDir, Log: o.Log,
	})
}

func serve(ctx context.Context, cfg Config) error {
	m := &member{Config: cfg, draining: make(chan struct{}), leases: map[string]*lease{}, copies: map[string]*replica{}, freed: make(chan struct{})}
	m.Store = bucket.Retrying(cfg.Store, func(err error) { m.Log.Warn("waiting for the store", "error", err) })
	m.meters = newMeters(m)
	lock, err := m.claimDir()
	if err != nil {
		return err
	}
	defer lock.Release() //nolint:errcheck // the lock ends with the process
	stopMetrics, err := m.serveMetrics(cfg.Store)
	if err != nil {
		return err
	}
	defer stopMetrics()

	acts := newActivities(m.Name, m, m.Environ, func(err error) { m.Log.Error("a step could not be done here", "error", err) })
	acts.Pool, acts.Draining, acts.Searchable = m, m.draining, m.addSearchAttributes(ctx)
	fatal := make(chan error, 3)
	shared, placing, own := m.pollers(acts, func(err error) { fatal <- err })
	for _, w := range []sdkworker.Worker{own, shared, placing} {
		if err := w.Start(); err != nil {
			return fmt.Errorf("start the worker: %w", err)
		}
		defer w.Stop()
	}
	m.Log.Info("worker started", "taskQueue", m.TaskQueue, "slots", m.Slots, "allow", m.Allow)

	reaping, stopReaping := context.WithCancel(context.WithoutCancel(ctx))
	defer stopReaping()
	go m.reap(reaping)
	select {
	case <-ctx.Done():
	case err = <-fatal:
	}

	m.Log.Info("draining", "executions", m.held())
	close(m.draining)
	placing.Stop()
	m.drain()
	own.Stop()
	shared.Stop()
	m.closeAll()
	m.Log.Info("worker stopped")
	return err
}

// pollers returns the SDK's workers for the pool's queue, its queue for Place, and this worker's own.
func (m *member) pollers(acts *activities.Activities, onFatal func(error)) (shared, placing, own sdkworker.Worker) {
	options := sdkOptions(acts)
	options.OnFatalError, options.Interceptors = onFatal, append(options.Interceptors, m.meters)
	shared = sdkworker.New(m.Client, m.TaskQueue, options)
	registerWorkflow(shared)
	acts.RegisterOpen(shared)
	acts.RegisterPlace(shared)

	options.DisableWorkflowWorker = true
	own = sdkworker.New(m.Client, m.queue, options)
	acts.Register(own)

	// One at a time, so that a full worker leaves the waiting executions to the others.
	options.MaxConcurrentActivityExecutionSize, options.MaxConcurrentActivityTaskPollers = 1, 1
	placing = sdkworker.New(m.Client, protocol.PlaceQueue(m.TaskQueue), options)
	acts.RegisterPlace(placing)
	return shared, placing, own
}

// claimDir locks the worker's folder and names its queue. The name has a part
// that is kept in the folder, so that two machines may use one name.
func (m *member) claimDir() (*execution.Lock, error) {
	if err := os.MkdirAll(m.executions(), 0o700); err != nil {
		return nil, err
	}
	lock, err := execution.Dir(m.Dir).Lock()
	if busy := (*execution.BusyError)(nil); errors.As(err, &busy) {
		return nil, fmt.Errorf("a worker named %s is running here already; give this one another --name", m.Name)
	} else if err != nil {
		return nil, err
	}
	path := filepath.Join(m.Dir, "id")
	id, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		id = []byte(record.NewID(6))
		err = durable.WriteFile(path, id, 0o644)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Release())
	}
	m.queue = fmt.Sprintf("%s/%s-%s", m.TaskQueue, m.Name, id)
	return lock, nil
}

func (m *member) executions() string { return filepath.Join(m.Dir, "executions") }

// addSearchAttributes reports whether the namespace has Hankloom's, adding them if it may.
func (m *member) addSearchAttributes(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	wanted := map[string]enumspb.IndexedValueType{
		api.HankAttribute: enumspb.INDEXED_VALUE_TYPE_KEYWORD, api.StepAttribute: enumspb.INDEXED_VALUE_TYPE_KEYWORD,
		api.StateAttribute: enumspb.INDEXED_VALUE_TYPE_KEYWORD, api.CostAttribute: enumspb.INDEXED_VALUE_TYPE_DOUBLE,
	}
	// A query passes with some wrong types too, and then every workflow task would fail.
	listed, _ := m.Client.OperatorService().ListSearchAttributes(ctx, &operatorservice.ListSearchAttributesRequest{Namespace: m.Namespace}) // it may be forbidden
	for name, has := range listed.GetCustomAttributes() {
		if want, ours := wanted[name]; ours && has != want {
			m.Log.Warn("doing without search attributes", "error", fmt.Sprintf("the namespace has %s as %s, not as %s", name, has, want))
			return false
		}
	}
	// A query needs no operator's rights, and works only once the attributes do.
	query := fmt.Sprintf(`%s = "" AND %s = "" AND %s = "" AND %s < 0.5`,
		api.HankAttribute, api.StepAttribute, api.StateAttribute, api.CostAttribute)
	usable := func() bool {
		_, err := m.Client.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: query})
		return err == nil
	}
	if usable() {
		return true
	}
	_, err := m.Client.OperatorService().AddSearchAttributes(ctx, &operatorservice.AddSearchAttributesRequest{Namespace: m.Namespace, SearchAttributes: wanted})
	for ok := usable(); ctx.Err() == nil; ok = usable() {
		if ok {
			return true
		} else if err != nil {
			break
		}
		time.Sleep(250 * time.Millisecond)
	}
	m.Log.Warn("doing without search attributes", "error", errors.Join(err, ctx.Err()))
	return false
}

// drain waits until every execution has been told to go elsewhere, or has had its time.
func (m *member) drain() {
	for deadline := time.Now().Add(m.Drain); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		m.mu.Lock()
		busy := false
		for _, l := range m.leases {
			// Its next activity is on its way here, and is best turned away.
			busy = busy || l.users > 0 || time.Since(l.idleSince) < 2*time.Second
		}
		m.mu.Unlock()
		if !busy {
			return
		}
	}
}

func (m *member) isDraining() bool {
	select {
	case <-m.draining:
		return true
	default:
		return false
	}
}

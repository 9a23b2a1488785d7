package control

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/hank/gitsource"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/storage/bucket"
	"github.com/hankloom/hankloom/internal/sys/durable"
	"github.com/hankloom/hankloom/internal/sys/paths"
	"github.com/hankloom/hankloom/internal/temporal/dial"
	"github.com/hankloom/hankloom/worker"
)

// WorkerOptions are a pool worker's own settings; see worker.Config.
type WorkerOptions struct {
	Name    string
	Slots   int
	Allow   []string
	Drain   time.Duration
	Metrics string
}

// Work serves a pool until ctx ends, and then drains.
func (c *Control) Work(ctx context.Context, o WorkerOptions, log *slog.Logger) error {
	if o.Slots < 1 {
		return errors.New("--slots must be at least 1")
	}
	for _, root := range o.Allow {
		if !gitsource.Is(root) && !paths.IsDir(c.abs(root)) {
			return fmt.Errorf("--allow %s is neither a folder nor a URL", root)
		}
	}
	if len(o.Allow) == 0 {
		o.Allow = []string{c.Cwd}
	}
	host, _ := os.Hostname()
	name := protocol.KeyPrefix(cmp.Or(o.Name, host, "worker"))
	home, err := c.home()
	if err != nil {
		return err
	}
	p, err := c.connect(ctx)
	if err != nil {
		return err
	}
	client, err := dial.Temporal(ctx, p.options, slog.New(atLeast{log.Handler(), slog.LevelWarn}))
	if err != nil {
		return err
	}
	defer client.Close()
	return worker.Serve(ctx, worker.Config{
		Client: client, Namespace: p.options.Namespace, TaskQueue: p.taskQueue, Store: p.store,
		Name: name, Dir: filepath.Join(home.Root, "workers", name), Slots: o.Slots, Allow: o.Allow, Drain: o.Drain, Metrics: o.Metrics,
		Environ: c.Environ, Cwd: c.Cwd, Log: log.With("worker", name),
	})
}

// atLeast keeps the SDK's small talk out of a log.
type atLeast struct {
	slog.Handler
	level slog.Level
}

func (h atLeast) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }

func (h atLeast) WithAttrs(attrs []slog.Attr) slog.Handler {
	return atLeast{h.Handler.WithAttrs(attrs), h.level}
}

// SharedTemporal is a server that many executions share.
type SharedTemporal interface {
	Address() string
	UI() string
	Stop() error
}

// Serve runs a shared Temporal server under the home until ctx ends, with a
// worker unless o is nil. The other commands on this machine then find it by themselves.
func (c *Control) Serve(ctx context.Context, start func(dir string, onFault func(error)) (SharedTemporal, error), o *WorkerOptions, log *slog.Logger) (err error) {
	home, err := c.home()
	if err != nil {
		return err
	}
	dir := filepath.Dir(serverInfoPath(home))
	if err := errors.Join(home.Prepare(), os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	lock, err := execution.Dir(dir).Lock()
	if _, busy := errors.AsType[*execution.BusyError](err); busy {
		return fmt.Errorf("a server is running on %s already; stop it, or give this one another HANKLOOM_HOME", home.Root)
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Release()) }()

	info := serverInfo{
		Store:     cmp.Or(c.Pool.Store, c.getenv("HANKLOOM_STORE"), filepath.Join(home.Root, "store")),
		TaskQueue: cmp.Or(c.Pool.TaskQueue, api.TaskQueue),
	}
	if !strings.Contains(info.Store, "://") {
		info.Store = c.abs(info.Store)
	}
	if _, err := bucket.Open(ctx, info.Store); err != nil {
		return err
	}
	server, err := start(filepath.Join(dir, "temporal"), func(err error) { log.Error("the server cannot go on until this is mended", "error", err) })
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	info.Address, info.UI = server.Address(), server.UI()
	data, err := json.Marshal(info)
	if err == nil {
		err = durable.WriteFile(serverInfoPath(home), data, 0o600)
	}
	if err != nil {
		return err
	}
	log.Info("server started", "address", info.Address, "ui", info.UI, "store", info.Store)
	if o == nil {
		<-ctx.Done()
		return nil
	}
	c.Pool = PoolFlags{Address: info.Address, Store: info.Store, own: true}
	return c.Work(ctx, *o, log)
}

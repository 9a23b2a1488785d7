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

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/storage/bucket"
	"github.com/hankloom/hankloom/internal/sys/durable"
	"github.com/hankloom/hankloom/internal/temporal/dial"
	"github.com/hankloom/hankloom/worker"
)

// Work serves a pool until ctx ends, and then drains. It adds the pool and this process's surroundings to o.
func (c *Control) Work(ctx context.Context, o worker.Options, log *slog.Logger) error {
	p, err := c.connect(ctx)
	if err != nil {
		return err
	}
	client, err := dial.Temporal(ctx, p.options, slog.New(atLeast{log.Handler(), slog.LevelWarn}))
	if err != nil {
		return err
	}
	defer client.Close()
	o.Client = client
	o.Namespace = p.options.Namespace
	o.TaskQueue = p.taskQueue
	o.Store = p.location
	o.Environ = c.Environ
	o.WorkDir = c.Cwd
	o.Log = log
	return worker.Run(ctx, o)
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
func (c *Control) Serve(ctx context.Context, start func(dir string, onFault func(error)) (SharedTemporal, error), o *worker.Options, log *slog.Logger) (err error) {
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

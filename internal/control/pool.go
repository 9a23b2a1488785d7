package control

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/pool/upload"
	"github.com/hankloom/hankloom/internal/storage/bucket"
	"github.com/hankloom/hankloom/internal/temporal/dial"
)

// PoolFlags point a command at a pool. What they leave out comes from Temporal's
// variables and profiles, HANKLOOM_STORE, and last the local "hankloom server".
type PoolFlags struct {
	Address, Namespace, Profile, Store, TaskQueue string
	// own is set for the server's own worker, which Temporal's settings are not about.
	own bool
}

// ErrNoPool means that nothing names a pool, and no local server has run.
var ErrNoPool = errors.New(`no pool is named; start one here with "hankloom server", or give --address and --store`)

// serverInfo is what "hankloom server" leaves in its folder for the other commands.
type serverInfo struct {
	Address   string `json:"address"`
	UI        string `json:"ui"`
	Store     string `json:"store"`
	TaskQueue string `json:"taskQueue"`
}

func serverInfoPath(home execution.Home) string {
	return filepath.Join(home.Root, "server", "server.json")
}

// pool is a connection to a pool's store and, once it is needed, its Temporal.
type pool struct {
	options       client.Options
	location      string // of the store
	bucket        bucket.Bucket
	taskQueue, ui string
	// copies holds this machine's copies of the pool's executions.
	copies      string
	client      client.Client
	unreachable error
}

// PoolChosen reports whether the command has been pointed at a pool. Temporal's
// variables alone do not do that, since they may be there for other programs.
func (c *Control) PoolChosen() bool {
	return c.Pool.Address != "" || c.Pool.Profile != "" || c.Pool.Store != "" || c.getenv("HANKLOOM_STORE") != ""
}

func (c *Control) connect(ctx context.Context) (*pool, error) {
	if c.pool != nil {
		return c.pool, nil
	}
	home, err := c.home()
	if err != nil {
		return nil, err
	}
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{ConfigFileProfile: c.Pool.Profile})
	if c.Pool.own {
		options, err = client.Options{}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read Temporal's settings: %w", err)
	}
	options.HostPort = cmp.Or(c.Pool.Address, options.HostPort)
	options.Namespace = cmp.Or(c.Pool.Namespace, options.Namespace, client.DefaultNamespace)
	location := cmp.Or(c.Pool.Store, c.getenv("HANKLOOM_STORE"))

	var server serverInfo
	if data, err := os.ReadFile(serverInfoPath(home)); err == nil && json.Unmarshal(data, &server) == nil {
		if named := strings.Replace(options.HostPort, "localhost:", "127.0.0.1:", 1); named != "" && named != server.Address {
			server = serverInfo{}
		}
	}
	options.HostPort, location = cmp.Or(options.HostPort, server.Address), cmp.Or(location, server.Store)
	switch {
	case location == "" && (options.HostPort == "" || !c.PoolChosen()):
		return nil, ErrNoPool
	case location == "":
		return nil, errors.New("a pool needs its shared store; give --store, or set HANKLOOM_STORE")
	case options.HostPort == "":
		return nil, errors.New("a pool needs its Temporal; give --address, or set TEMPORAL_ADDRESS")
	}
	p := &pool{
		options: options, location: location, ui: server.UI, taskQueue: cmp.Or(c.Pool.TaskQueue, server.TaskQueue, api.TaskQueue),
		copies: filepath.Join(home.Root, "pools", bundle.Digest(location)),
	}
	store, err := bucket.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	p.bucket = bucket.Retrying(store, func(err error) { c.noticef("Waiting for the store: %v", err) })
	c.pool = p
	return p, home.Prepare()
}

func (p *pool) temporal(ctx context.Context) (client.Client, error) {
	if p.client == nil && p.unreachable == nil {
		p.client, p.unreachable = dial.Temporal(ctx, p.options, slog.New(slog.DiscardHandler))
	}
	return p.client, p.unreachable
}

// describe returns the newest run of an execution's workflow, or nil if Temporal
// has none. Taken is set when another execution now has the workflow's id.
func (p *pool) describe(ctx context.Context, meta execution.Meta) (d *dial.Description, taken bool, err error) {
	c, err := p.temporal(ctx)
	if err != nil {
		return nil, false, err
	}
	if d, err = dial.Describe(ctx, c, meta.ID, ""); d != nil && upload.KeyOf(d) != meta.Key {
		return nil, true, nil
	}
	return d, false, err
}

// find resolves a workflow id, or the start of an execution's key.
func (p *pool) find(ctx context.Context, name string) (execution.Found, error) {
	c, unreachable := p.temporal(ctx)
	if unreachable == nil {
		d, err := dial.Describe(ctx, c, name, "")
		if err != nil {
			return execution.Found{}, err
		} else if d != nil && d.GetWorkflowExecutionInfo().GetType().GetName() == api.WorkflowType {
			found, err := p.copyOf(ctx, upload.KeyOf(d))
			if errors.Is(err, mirror.ErrNone) { // no worker has opened it yet
				found.Meta.Own, err = execution.Own{ID: name, Key: upload.KeyOf(d), Name: name}, nil
			}
			return found, err
		}
	}
	keys, err := mirror.List(ctx, p.bucket, protocol.KeyPrefix(name)+".")
	if err == nil && len(keys) == 0 && bucket.CheckName(name) == nil {
		keys, err = mirror.List(ctx, p.bucket, name)
	}
	switch {
	case err != nil:
		return execution.Found{}, err
	case len(keys) == 0:
		return execution.Found{}, cmp.Or(unreachable, execution.NotFound(name))
	case len(keys) > 1:
		return execution.Found{}, fmt.Errorf("%q starts %d executions, such as %s and %s; give more of it", name, len(keys), keys[0], keys[1])
	}
	return p.copyOf(ctx, keys[0])
}

// copyOf brings this machine's copy of an execution's record up to date.
func (p *pool) copyOf(ctx context.Context, key string) (found execution.Found, err error) {
	if err := bucket.CheckName(key); err != nil {
		return found, err
	}
	found.Dir, found.Meta.Key = execution.Dir(filepath.Join(p.copies, key)), key
	if err := p.pull(ctx, found, mirror.Record); err != nil {
		return found, err
	}
	found.Meta, err = found.Dir.Meta()
	return found, err
}

func (p *pool) pull(ctx context.Context, found execution.Found, parts mirror.Parts) error {
	return mirror.New(p.bucket, found.Meta.Key, found.Dir.State()).Pull(ctx, parts)
}

// pull brings parts of a pool's execution to this machine. A local one has them all.
func (c *Control) pull(ctx context.Context, found execution.Found, parts mirror.Parts) error {
	if !found.Meta.Pooled() {
		return nil
	}
	if err := c.pool.pull(ctx, found, parts); !errors.Is(err, mirror.ErrNone) {
		return err
	}
	return nil // it is not opened yet, and so has nothing
}

// page is an execution's URL in the Temporal UI, if that is known.
func (p *pool) page(id string) string {
	if p.ui == "" {
		return ""
	}
	return fmt.Sprintf("%s/namespaces/%s/workflows/%s", p.ui, p.options.Namespace, url.PathEscape(id))
}

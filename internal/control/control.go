// Package control is what a person can do with hanks and executions. The faces
// of the program only parse and print.
package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/hank/config"
	"github.com/hankloom/hankloom/internal/sys/paths"
)

// Control acts for a person at one machine.
type Control struct {
	Environ []string
	Cwd     string
	// Redirects are the files that the command's own output goes to, which are not data.
	Redirects []string
	// Notice tells the person something that needs no answer.
	Notice func(message string)
	// Confirm asks a question; false is also the answer when nobody can be asked.
	Confirm func(question string) bool
	// StartTemporal serves the Temporal database in dir.
	StartTemporal func(ctx context.Context, dir string, log *slog.Logger, onFault func(error)) (Temporal, error)
	Pool          PoolFlags

	pool *pool // set by connect
}

// Temporal is a server that is private to one execution.
type Temporal interface {
	Address() string
	Page(workflowID string) string
	// Replaced says why the database that was there could not be used, if it could not.
	Replaced() string
	Stop() error
}

func (c *Control) noticef(format string, args ...any) { c.Notice(fmt.Sprintf(format, args...)) }

func (c *Control) noticeIf(message string) {
	if message != "" {
		c.Notice(message)
	}
}

func (c *Control) getenv(name string) string {
	for _, entry := range c.Environ {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func (c *Control) abs(path string) string { return paths.From(c.Cwd, path) }

// home is where this person's executions are.
func (c *Control) home() (execution.Home, error) {
	cfg, findings := config.Load(c.Cwd, c.Environ)
	if err := findings.Err(); err != nil {
		return execution.Home{}, err
	}
	return execution.NewHome(c.getenv, cmp.Or(cfg.Env.ExecutionBaseDir, cfg.File.ExecutionBaseDir))
}

// Find resolves an execution's folder, its id, or a unique prefix of its id, on
// this machine or on the pool.
func (c *Control) Find(ctx context.Context, name string) (execution.Found, error) {
	found, err := c.FindLocal(name)
	if !errors.Is(err, execution.ErrNone) {
		return found, err
	}
	found, poolErr := c.FindPooled(ctx, name)
	if errors.Is(poolErr, ErrNoPool) {
		return found, err
	}
	return found, poolErr
}

// FindLocal is Find on this machine alone.
func (c *Control) FindLocal(name string) (execution.Found, error) {
	home, err := c.home()
	if err != nil {
		return execution.Found{}, err
	}
	return home.Find(name)
}

// FindPooled is Find on the pool alone.
func (c *Control) FindPooled(ctx context.Context, name string) (execution.Found, error) {
	p, err := c.connect(ctx)
	if err != nil {
		return execution.Found{}, err
	}
	return p.find(ctx, name)
}

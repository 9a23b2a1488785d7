// Package control is what a person can do with hanks and executions. The faces
// of the program only parse and print.
package control

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/hankloom/hankloom/internal/config"
	"github.com/hankloom/hankloom/internal/execution"
)

// Control acts for a person at one machine.
type Control struct {
	Environ []string
	Cwd     string
	// Notice tells the person something that needs no answer.
	Notice func(message string)
	// Confirm asks a question; false is also the answer when nobody can be asked.
	Confirm func(question string) bool
	// StartTemporal serves the Temporal database in dir.
	StartTemporal func(ctx context.Context, dir string, log *slog.Logger, onFault func(error)) (Temporal, error)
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

func (c *Control) getenv(name string) string {
	for _, entry := range c.Environ {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// abs leaves an empty path empty.
func (c *Control) abs(path string) string {
	switch {
	case path == "":
		return ""
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(c.Cwd, path)
}

// home is where this person's executions are.
func (c *Control) home() (execution.Home, error) {
	cfg, findings := config.Load(c.Cwd, c.Environ)
	if err := findings.Err(); err != nil {
		return execution.Home{}, err
	}
	return execution.NewHome(c.getenv, cmp.Or(cfg.Env.ExecutionBaseDir, cfg.File.ExecutionBaseDir))
}

// Find resolves an execution's folder, its id, or a unique prefix of its id.
func (c *Control) Find(name string) (execution.Found, error) {
	home, err := c.home()
	if err != nil {
		return execution.Found{}, err
	}
	return home.Find(name)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// resolved is path without symlinks, as far as it exists.
func resolved(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolved(parent), filepath.Base(path))
	}
	return path
}

// within reports whether path is dir or lies in it.
func within(path, dir string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

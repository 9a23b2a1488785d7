// Package claude runs conversations on the Claude Code program.
//
// It speaks stream-json in both directions. Hooks registered over that stream
// make the program ask before it goes on to another model call, which is what
// lets an observer stop it in time and keeps the transcript up to date.
package claude

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/google/uuid"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/sys/proc"
)

const (
	pathVariable = "CLAUDE_PATH_TO_CLAUDE_EXECUTABLE"

	defaultIdleTimeout = 180 * time.Second
	// handshakeTimeout is how long a program may take to show that it talks back.
	handshakeTimeout = 10 * time.Second
)

// ErrNotFound means that Claude Code is not installed.
var ErrNotFound = errors.New("claude is not on PATH; install Claude Code, or set " + pathVariable)

// Find returns the absolute path of the program. A variable that names a
// missing file is an error of its own, not ErrNotFound.
func Find(getenv func(string) string) (string, error) {
	return agent.FindProgram(getenv, "claude", pathVariable, ErrNotFound)
}

// Harness runs the program at Path.
type Harness struct{ Path string }

// Run implements agent.Harness.
func (h Harness) Run(ctx context.Context, req agent.Request, obs agent.Observer) error {
	return h.run(ctx, req, obs, handshakeTimeout)
}

func (h Harness) run(ctx context.Context, req agent.Request, obs agent.Observer, handshake time.Duration) (err error) {
	if err := uuid.Validate(req.SessionID); err != nil {
		return fmt.Errorf("session id %q: %w", req.SessionID, err)
	}
	// The program runs in the workspace, where a relative path means something else.
	for _, path := range []*string{&h.Path, &req.Dir, &req.Scratch} {
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
	}
	saved, err := openTranscript(req)
	if err != nil {
		return err
	}
	cmd, err := command(h.Path, req)
	if err != nil {
		return fmt.Errorf("set up Claude Code: %w", err)
	}
	group := proc.NewGroup(req.Hold)
	err = newSession(req, obs, saved).run(ctx, group, cmd, handshake)
	if closeErr := group.Close(); err == nil {
		err = closeErr
	}
	return err
}

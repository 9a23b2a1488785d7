// Package codex runs conversations on the Codex program.
package codex

import (
	"context"
	"errors"

	"github.com/hankloom/hankloom/internal/agent"
)

// Harness runs the program at Path.
type Harness struct{ Path string }

// Run implements agent.Harness.
func (h Harness) Run(context.Context, agent.Request, agent.Observer) error {
	return errors.New("the codex harness cannot run a conversation yet; use another harness")
}

package workflows

import (
	"time"

	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// carried is what the workflow knows beyond its last seal. It is passed on when
// the workflow continues as new, so its size must not grow with the run.
type carried struct {
	// Run and Bundle are the record's, as of the last load.
	Run      string   `json:"run"`
	Bundle   string   `json:"bundle"`
	Attempts attempts `json:"try,omitzero"`
	// Restore and WasInterrupted go to the next activity; see protocol.StepRef.
	Restore        bool `json:"exact,omitempty"`
	WasInterrupted bool `json:"again,omitempty"`
	// Queue is that of the pool's worker that has the execution; empty if none has.
	Queue   string          `json:"queue,omitempty"`
	Pending pending         `json:"wishes,omitzero"`
	Opened  protocol.Opened `json:"opened,omitzero"`
	// Stepwise has the run pause before a step if Stepped, which is set by the end of one.
	Stepwise bool `json:"stepwise,omitempty"`
	Stepped  bool `json:"stepped,omitempty"`
	// Branch is set in a child workflow.
	Branch *protocol.Branch `json:"branch,omitempty"`
}

// forNewRun is what outlasts a run. Attempts, a skip and answers do not: they
// were meant for a step of the timeline that has been left.
func (c *carried) forNewRun() carried {
	return carried{
		Restore:  true,
		Queue:    c.Queue,
		Pending:  pending{Pause: c.Pending.Pause},
		Opened:   c.Opened,
		Stepwise: c.Stepwise,
		Branch:   c.Branch,
	}
}

// update takes the run and the bundle from a load, and drops what they make pointless.
func (c *carried) update(loaded protocol.Loaded) {
	if loaded.Bundle != c.Bundle {
		c.Attempts.NotBefore = time.Time{} // with a new model or cap there may be nothing to wait for
	}
	if !loaded.Needs.Equal(c.Opened.Needs) {
		c.Queue = "" // its worker was chosen for other needs
	}
	c.Run = loaded.Run
	c.Bundle = loaded.Bundle
	c.Opened = loaded.Opened
}

package activities

import (
	"context"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/budget"
	"github.com/hankloom/hankloom/internal/excerpt"
	"github.com/hankloom/hankloom/internal/plan"
)

// Types of the application errors that activities return.
const (
	// Stale: the workflow's timeline or bundle is no longer the record's.
	Stale = "Stale"
	// Abandoned: the run that a branch belongs to is over.
	Abandoned = "Abandoned"
	// Interrupted: the worker stopped, and the work is to go on. Details: a Pulse.
	Interrupted = "Interrupted"
	// Fault: the machine could not do the work, which is to be tried again.
	Fault = "Fault"
	// AttemptFailed: a rig or an agent failed, and onFailure applies. Details: an Outcome.
	AttemptFailed = "AttemptFailed"
	// RunFailed: the run fails whatever onFailure says. Details: the error event's context.
	RunFailed = "RunFailed"
)

// HeartbeatTimeout is how long a silent worker is waited for.
const HeartbeatTimeout = 15 * time.Second

// Pulse is what a heartbeat or an interruption says of a worker.
type Pulse struct {
	Worker string `json:"worker"`
	// Calls is the size of the ledger, which tells a step that is getting somewhere
	// from one that only kills its worker.
	Calls int64 `json:"calls"`
	// Orderly is set when the worker did not die.
	Orderly bool `json:"orderly,omitempty"`
	// Leaving is set when the worker does not want the work back.
	Leaving bool `json:"leaving,omitempty"`
}

// pulse is a running activity, as its heartbeat sees it.
type pulse struct {
	worker string
	site   atomic.Pointer[Site]
	stop   context.CancelCauseFunc
}

func (p *pulse) now() Pulse {
	now := Pulse{Worker: p.worker}
	if site := p.site.Load(); site != nil {
		now.Calls = site.Record.Total().Calls
	}
	return now
}

// Refusal is the error that fails a run, with a sentence for people.
func Refusal(message string) error {
	return temporal.NewNonRetryableApplicationError(excerpt.Ends(message, 2*maxMessage), RunFailed, nil)
}

// Interruption is the error of an activity that its worker did not finish.
func Interruption(p Pulse) error {
	message := "the worker died; the step goes on where it was"
	if p.Orderly {
		message = "the step was interrupted; it goes on where it was"
	}
	return temporal.NewApplicationErrorWithOptions(message, Interrupted, temporal.ApplicationErrorOptions{
		Details: []any{p}, Category: temporal.ApplicationErrorCategoryBenign,
	})
}

// Outcome is how a part of the work on a step ended.
type Outcome struct {
	Failure  *agent.Failure   `json:"failure,omitempty"`
	Exceeded *budget.Exceeded `json:"exceeded,omitempty"`
	// AgentStarted is false when the rig failed or the budget was gone.
	AgentStarted bool `json:"agentStarted,omitempty"`
	// Progress is set when the model replied at least once.
	Progress bool `json:"progress,omitempty"`
	// Starved counts the codons that had no budget to start with: this one, or those in branches.
	Starved        int  `json:"starved,omitempty"`
	BranchExceeded bool `json:"branchExceeded,omitempty"`
	ContextFull    bool `json:"contextFull,omitempty"`
	// Refused is set when the Failure is that the work was not accepted.
	Refused bool `json:"refused,omitempty"`
	// Uncertain says why nobody knows whether a "once" step had its effect.
	Uncertain string `json:"uncertain,omitempty"`
	// Passed is the answer of a command that decides something, and Files what that left.
	Passed bool       `json:"passed,omitempty"`
	Files  plan.Point `json:"files,omitzero"`
}

// err makes a failed attempt a failed activity, which is how it shows in the UI.
func (o Outcome) err() error {
	if o.Failure == nil {
		return nil
	}
	return temporal.NewNonRetryableApplicationError(o.Failure.Message, AttemptFailed, nil, o)
}

func stale(message string) error {
	return temporal.NewApplicationErrorWithOptions(message, Stale, temporal.ApplicationErrorOptions{
		NonRetryable: true, Category: temporal.ApplicationErrorCategoryBenign,
	})
}

package activities

import (
	"context"
	"errors"

	"go.temporal.io/sdk/temporal"

	"github.com/hankloom/hankloom/internal/prepare"
)

// Pool is the part of a pool's worker that takes in executions.
type Pool interface {
	Open(ctx context.Context, in OpenInput) (Opened, error)
	Place(ctx context.Context, in PlaceInput) (queue string, err error)
}

// Argument is the JSON that starts a hank with Temporal's own tools. Its paths are a worker's.
type Argument struct {
	// Hank is a path or a git URL.
	Hank string `json:"hank,omitempty"`
	Data string `json:"data,omitempty"`
	// Output gets a copy of the outputs, on whichever worker exports them.
	Output   string            `json:"output,omitempty"`
	Model    string            `json:"model,omitempty"`
	MaxCost  float64           `json:"maxCost,omitempty"`
	Params   map[string]string `json:"params,omitempty"`
	Rehearse bool              `json:"rehearse,omitempty"`
}

// OpenInput names an execution, and what to make it from if the store does not have it.
type OpenInput struct {
	Execution string `json:"execution"`
	Argument
	// Ticket stands in for the Argument when the hank was sent with "hankloom submit".
	Ticket string `json:"ticket,omitempty"`
}

// Opened is what the workflow needs to find a worker.
type Opened struct {
	Name  string        `json:"name"`
	Needs prepare.Needs `json:"needs"`
	// Searchable is set when the namespace has Hankloom's search attributes.
	Searchable bool `json:"searchable,omitempty"`
}

// PlaceInput is an execution, or a branch, that is looking for a worker.
type PlaceInput struct {
	Claim
	Needs prepare.Needs `json:"needs"`
	// Tending is set for a step that only waits for its branches, and so takes no slot.
	Tending bool `json:"tending,omitempty"`
}

// PlaceQueue is where a pool's workers take Place. It is a queue of its own, so
// that a full pool still checks a new hank at once.
func PlaceQueue(taskQueue string) string { return taskQueue + "/place" }

// Open makes sure that the shared store has the execution.
func (a *Activities) Open(ctx context.Context, in OpenInput) (Opened, error) {
	if a.Pool == nil {
		return Opened{}, Refusal("this worker serves one local execution, and takes no other hank")
	}
	return guard(ctx, a, func(ctx context.Context, _ *pulse) (Opened, error) {
		opened, err := a.Pool.Open(ctx, in)
		opened.Searchable = a.Searchable
		if refused, ok := errors.AsType[*temporal.ApplicationError](err); ok {
			err = Refusal(conceal(refused.Message(), a.Environ, nil))
		}
		return opened, err
	})
}

// Place takes a slot for the execution, and returns this worker's own queue. It
// fails, for Temporal to offer to another, if the worker is full or lacks something.
func (a *Activities) Place(ctx context.Context, in PlaceInput) (string, error) {
	if a.Pool == nil {
		return "", Refusal("this worker is not in a pool")
	}
	return a.Pool.Place(ctx, in)
}

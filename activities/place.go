package activities

import (
	"context"
	"errors"

	"go.temporal.io/sdk/temporal"

	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// Pool is the part of a pool's worker that takes in executions.
type Pool interface {
	Open(ctx context.Context, in protocol.OpenInput) (protocol.Opened, error)
	Place(ctx context.Context, in protocol.PlaceInput) (queue string, err error)
}

// Open makes sure that the shared store has the execution.
func (a *Activities) Open(ctx context.Context, in protocol.OpenInput) (protocol.Opened, error) {
	if a.Pool == nil {
		return protocol.Opened{}, protocol.FailRun("this worker serves one local execution, and takes no other hank")
	}
	return guard(ctx, a, func(ctx context.Context, _ *pulse) (protocol.Opened, error) {
		opened, err := a.Pool.Open(ctx, in)
		opened.Searchable = a.Searchable
		opened.LeaseSeconds = a.leaseSeconds()
		if refused, ok := errors.AsType[*temporal.ApplicationError](err); ok {
			err = protocol.FailRun(conceal(refused.Message(), a.Environ, nil))
		}
		return opened, err
	})
}

// Place takes a slot for the execution, and returns this worker's own queue. It
// fails, for Temporal to offer to another, if the worker is full or lacks something.
func (a *Activities) Place(ctx context.Context, in protocol.PlaceInput) (string, error) {
	if a.Pool == nil {
		return "", protocol.FailRun("this worker is not in a pool")
	}
	return a.Pool.Place(ctx, in)
}

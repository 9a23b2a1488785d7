package activities

import (
	"context"

	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// Place takes a slot for the execution, and returns this worker's own queue. It
// fails, for Temporal to offer to another, if the worker is full or lacks something.
func (a *Activities) Place(ctx context.Context, in protocol.PlaceInput) (string, error) {
	if a.Pool == nil {
		return "", protocol.FailRun("this worker is not in a pool")
	}
	return a.Pool.Place(ctx, in)
}

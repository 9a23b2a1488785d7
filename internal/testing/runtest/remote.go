package runtest

import (
	"context"
	"sync/atomic"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
)

// Remote stands in for a pool's store. It counts what it is asked for, and holds nothing.
type Remote struct {
	execution.NoRemote
	// PushErr and AwaitErr are returned by those methods. Charged fails as Push does.
	PushErr, AwaitErr error
	// OnGather, if set, is called by Gather.
	OnGather func()

	Pushes, Charges, Releases atomic.Int64
}

func (r *Remote) Push(context.Context) error {
	r.Pushes.Add(1)
	return r.PushErr
}

func (r *Remote) Charged(context.Context, record.Entry) error {
	r.Charges.Add(1)
	return r.PushErr
}

func (r *Remote) Await(context.Context, func(*record.Record) bool) error { return r.AwaitErr }

func (r *Remote) ReleaseSlot() { r.Releases.Add(1) }

func (r *Remote) Gather(context.Context) error {
	if r.OnGather != nil {
		r.OnGather()
	}
	return nil
}

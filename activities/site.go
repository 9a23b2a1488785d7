package activities

import (
	"context"
	"slices"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/budget"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// Host is the worker that activities run on.
type Host interface {
	// Enter gives the caller an execution, or one of its branches, to itself until it calls leave. Temporal
	// can start an activity before the last has heard that it is over, so the
	// Host stops a caller that is in the way, with execution.ErrTakenOver.
	Enter(ctx context.Context, claim protocol.Claim, stop context.CancelCauseFunc) (h *execution.Handle, leave func(), err error)
}

// CheckClaim refuses a branch whose run is over.
func CheckClaim(c protocol.Claim, t record.Current) error {
	if c.Branch == nil || (t.Run == c.Run && t.Owner == c.Branch.Owner && t.Ended == "") {
		return nil
	}
	return protocol.Abandonment()
}

// Site adds to an open execution what only activities need.
type Site struct{ *execution.Handle }

// counted returns when a branch that shares a dollar cap knows all that was spent up to one of its calls.
func (s *Site) counted(ctx context.Context, limits budget.Limits, call record.Entry) error {
	if !s.Meta.Pooled() || !slices.ContainsFunc(limits.Pools, func(p budget.Pool) bool { return p.Dollars != nil }) {
		return nil
	}
	return s.Remote.Await(ctx, func(whole *record.Record) bool { return whole.Counted(call.ID) })
}

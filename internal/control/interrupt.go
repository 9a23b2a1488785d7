package control

import (
	"context"
	"slices"

	"github.com/hankloom/hankloom/internal/plan/event"
)

// Skip ends the present codon with its files as they lie.
func (d *Desk) Skip(ctx context.Context) error {
	if h := d.host; h != nil && (!h.drive.Load().going() || resting(h.record.Current()) && !h.inCodon()) {
		return errIdle
	}
	defer d.reach(ctx)()
	_, err := d.c.Skip(ctx, d.found)
	return err
}

// ForceStop ends the run as failed. A host stays, and can go on from the last seal.
func (d *Desk) ForceStop(ctx context.Context) error {
	if d.host == nil {
		defer d.reach(ctx)()
		return d.c.Cancel(ctx, d.found)
	}
	return d.order(func(h *host) error {
		now := h.drive.Load()
		if !now.going() || resting(h.record.Current()) && !h.inCodon() {
			return errIdle
		}
		now.ordered.Store(true)
		cut := slices.DeleteFunc(h.record.Attempts(0), func(a event.Attempt) bool { return a.Ending != nil })
		if err := h.client.CancelWorkflow(ctx, h.Meta.ID, ""); err != nil {
			now.ordered.Store(false)
			return err
		}
		select {
		case <-now.done:
			if now.err != nil {
				return now.err
			}
			return h.journalCut(cut)
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

// journalCut says of each attempt that the run's end cut short that it failed, which clients wait to hear.
func (h *host) journalCut(open []event.Attempt) error {
	run := h.record.Current().Run
	for _, a := range h.record.Attempts(0) {
		wasOpen := slices.ContainsFunc(open, func(o event.Attempt) bool { return o.CodonID == a.CodonID && o.StartTime == a.StartTime })
		if !wasOpen || a.Status != event.Failed || a.FailureReason != nil {
			continue
		}
		ending := *a.Ending
		ending.FailureReason = &event.Failure{Type: event.UnknownFailure, Retriable: true, Message: "It was force-stopped"}
		change := event.Change{RunID: run, CodonID: a.CodonID, From: ending.FailedDuring, To: event.Failed, Metadata: event.Metadata{Ending: &ending}}
		if err := h.record.Emit(event.Transition{Type: event.CodonTransitioned, Data: change}); err != nil {
			return err
		}
	}
	return nil
}

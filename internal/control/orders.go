package control

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
)

var (
	errBusy     = errors.New("a codon is running; wait for it to end, or pause, skip or stop it first")
	errIdle     = errors.New("no codon is running")
	errFinished = errors.New("no codon is left to run; roll back or redo one")
	errLeaving  = errors.New("the run is being stopped")
)

// settleTime is how long an order waits for a run that is about to come to rest, or to leave it.
const settleTime = 15 * time.Second

// order gives act the host to itself.
func (d *Desk) order(act func(*host) error) error {
	if d.host == nil {
		return errVisitor
	}
	d.host.orders.Lock()
	defer d.host.orders.Unlock()
	if d.host.life.Err() != nil {
		return errLeaving
	}
	return act(d.host)
}

// Pause stops the run where it is, mid-session if need be.
func (d *Desk) Pause(ctx context.Context) error {
	if d.host == nil {
		defer d.reach(ctx)()
		return d.c.Pause(ctx, d.found)
	}
	return d.order(func(h *host) error {
		if !h.drive.Load().going() {
			return errIdle
		}
		return h.signal(ctx, api.Pause)
	})
}

// Resume ends a pause, or has a run that failed go on from its last seal.
func (d *Desk) Resume(ctx context.Context) error {
	if d.host != nil {
		return d.order(func(h *host) error { return h.goOn(ctx) })
	}
	defer d.reach(ctx)()
	resume := d.c.Unpause
	if d.found.Meta.Pooled() {
		resume = d.c.ResumePooled
	}
	going, err := resume(ctx, d.found, Request{})
	if err != nil || going {
		return err
	} else if d.found.Meta.Pooled() {
		return errFinished
	}
	return fmt.Errorf("the execution is not paused; one that has stopped goes on with \"hankloom resume %s\"", d.found.Meta.ID)
}

// Next is Resume for a run that is at rest, and refuses one that is not.
func (d *Desk) Next(ctx context.Context) error {
	if d.host == nil {
		return d.Resume(ctx)
	}
	return d.order(func(h *host) error {
		if err := h.settle(ctx); err != nil {
			return err
		} else if t := h.record.Current(); len(t.Questions) > 0 && !t.Paused && h.drive.Load().going() {
			return fmt.Errorf("%s is waiting for an answer", t.Questions[0].StepID)
		}
		return h.goOn(ctx)
	})
}

func (h *host) goOn(ctx context.Context) error {
	before := h.record.Current()
	if !h.drive.Load().going() {
		if before.Ended == event.Completed {
			return errFinished
		}
		return h.restart(false, "")
	}
	if err := h.signal(ctx, api.Resume); err != nil {
		return err
	}
	// The next order must not take the run for one at rest.
	h.briefly(ctx, func(t record.Current) bool { return !t.Paused || t.Head.Activity != before.Head.Activity })
	return nil
}

// briefly is until, for as long as the drive goes and a person would wait.
func (h *host) briefly(ctx context.Context, reached func(record.Current) bool) {
	ctx, cancel := context.WithTimeout(ctx, settleTime)
	defer cancel()
	h.until(ctx, func(t record.Current) bool { return !h.drive.Load().going() || reached(t) })
}

// settle refuses a run that is at work. A codon's end is journaled before the
// pause that follows it, so a client may be ahead of the run.
func (h *host) settle(ctx context.Context) error {
	still := func(t record.Current) bool {
		return resting(t) || time.Until(t.WaitUntil) > 0 || waitsForPerson(ctx, h.client, h.Meta.ID, t)
	}
	h.briefly(ctx, func(t record.Current) bool {
		closing := t.Ended != "" && t.Run != h.drive.Load().after
		return still(t) || h.inCodon() || (!h.stepwise && !closing && !t.Paused)
	})
	if h.drive.Load().going() && !still(h.record.Current()) {
		return errBusy
	}
	return nil
}

func (h *host) inCodon() bool {
	last := h.record.Attempts(1)
	return len(last) > 0 && last[0].Ending == nil
}

// restart drives the execution again as a resume would, except that nobody is
// asked: an edit that needs a yes, or does not work, leaves the stored hank in force.
func (h *host) restart(hold bool, reason string) error {
	quiet := *h.Control
	quiet.Confirm = func(string) bool { return false }
	quiet.Notice = func(message string) { _ = h.record.Emit(event.Info{Message: message}) } // as in idle
	h.Control = &quiet
	if err := h.checkWorkspace(); err != nil {
		return err
	}
	open, err := h.openWorkflow(h.life)
	if err != nil {
		return err
	}
	r, amended := h.request, false
	t, err := h.locate(h.life, Request{Dir: string(h.Dir), Yes: r.Yes, Force: r.Force, IgnoreDataMismatch: r.IgnoreDataMismatch, Options: r.Options})
	if err == nil {
		amended, err = h.amend(h.life, t, nil)
	}
	if err != nil {
		h.noticef("Going on with the hank as it last ran, because %v", err)
		b, err := h.stored(h.life)
		if err != nil {
			return err
		}
		h.record.KeepStateFile(b.Hank)
	}
	h.lock.Crashed = false // this process has stopped in order since
	return h.start(open, amended, hold, reason)
}

// Answer settles what the run is asking.
func (d *Desk) Answer(ctx context.Context, answer api.Answer) error {
	if d.host == nil || d.host.drive.Load().going() {
		defer d.reach(ctx)()
		_, err := d.c.Answer(ctx, d.found, answer)
		return err
	}
	return d.order(func(h *host) error {
		_, err := questionFor(h.record.Current(), &answer)
		if err == nil {
			return errors.New("the run has stopped; resume it, and then answer")
		} else if answer.Verb == api.Resolve {
			return h.resolveEffect(ctx, answer, err)
		}
		return err
	})
}

// Rollback puts the execution back at a checkpoint, and with restart goes on
// from there. A stepwise host goes on only from a timeline that had been left.
func (d *Desk) Rollback(ctx context.Context, point string, restart bool) error {
	if d.host == nil && !d.found.Meta.Pooled() {
		return fmt.Errorf("%w; once it has stopped, use \"hankloom rollback %s --to %s\"", errVisitor, d.found.Meta.ID, point)
	} else if d.host == nil {
		defer d.reach(ctx)()
		_, err := d.c.Rollback(ctx, d.found, point, execution.Options{})
		if err == nil && restart {
			_, err = d.c.ResumePooled(ctx, d.found, Request{})
		}
		return err
	}
	return d.order(func(h *host) error {
		if err := h.settle(ctx); err != nil {
			return err
		}
		way, err := h.wayBack(point)
		if err != nil {
			return err
		}
		if err := h.halt(); err != nil {
			return err
		}
		hold := !restart || (h.stepwise && way.current)
		notice, err := h.rewind(h.life, way, hold)
		if err != nil {
			return err
		} else if notice != "" {
			_ = h.record.Emit(event.Info{Message: notice}) // as in idle
		}
		if err := h.restart(hold, event.AfterRollback); err != nil {
			return err
		}
		h.briefly(ctx, func(t record.Current) bool { return t.Rewind == nil })
		return nil
	})
}

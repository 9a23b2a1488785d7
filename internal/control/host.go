package control

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/temporal/dial"
)

// host is a held execution that this process drives, stops and drives again.
type host struct {
	*held
	// life ends when the host is to stop. An order that has begun to change things obeys only this.
	life    context.Context
	end     context.CancelFunc
	request Request
	// listener is nil unless clients are served.
	listener net.Listener
	stepwise bool
	// fresh has the events from this process on.
	fresh *record.Tail

	// orders is locked for the whole of anything that stops or starts the drive.
	orders sync.Mutex
	// drive is the newest; nil while the execution is finished as it was found.
	drive atomic.Pointer[drive]
	// over is signalled by a drive that has ended with nobody expected to start another.
	over chan struct{}
	left sync.Once
	// What leave returns.
	outcome *Outcome
	err     error
}

// drive is one stretch of serving the workflow.
type drive struct {
	stop context.CancelFunc
	done chan struct{}
	// err is set before done is closed.
	err error
	// after is the run that had ended before this drive, if one had.
	after string
	// ordered is set once a person has asked for its end.
	ordered atomic.Bool
	// idle is set once it has said that it is.
	idle  atomic.Bool
	stuck atomic.Pointer[string]
}

func (d *drive) going() bool {
	if d == nil {
		return false
	}
	select {
	case <-d.done:
		return false
	default:
		return true
	}
}

// Host takes the execution that a request chooses and drives it in the
// background. The desk stays, whatever becomes of the run, until it is closed.
func (c *Control) Host(ctx context.Context, req Request) (*Desk, error) {
	return c.HostFor(ctx, req, nil)
}

// HostFor is Host with a port for clients, unless that is nil.
func (c *Control) HostFor(ctx context.Context, req Request, clients *Clients) (_ *Desk, err error) {
	h := &host{request: req, over: make(chan struct{}, 1)}
	h.life, h.end = context.WithCancel(ctx)
	defer func() {
		if err != nil {
			h.end()
			err = errors.Join(err, h.release())
		}
	}()
	var t *target
	var checked *Checked
	h.held, t, checked, err = c.take(ctx, req, func(t *target) error { return h.listen(c, t, clients) })
	if err != nil {
		return nil, err
	}
	if h.listener != nil {
		h.lock.Port = h.listener.Addr().(*net.TCPAddr).Port
	}
	if err := errors.Join(h.checkWorkspace(), h.serve(ctx, "run")); err != nil {
		return nil, err
	}
	open, err := h.openWorkflow(ctx)
	if err != nil {
		return nil, err
	}
	h.fresh = h.record.Tail()
	if open == nil && h.record.Current().Ended == event.Completed {
		h.err = h.catchUp(ctx, t.Options.Output, t.Options.OverwriteOutput)
	} else if amended, err := h.amend(ctx, t, checked); err != nil {
		return nil, err
	} else {
		_ = h.start(open, amended, h.stepwise, event.AtStartup) // the drive keeps the error for Close
	}
	d := &Desk{c: c, found: h.Found, host: h}
	if err := d.loadBundle(context.WithoutCancel(ctx), h.record.Current().Bundle); err != nil {
		return nil, errors.Join(err, h.halt())
	}
	return d, nil
}

// start drives the workflow in the background. With hold it pauses before it
// does anything, and then says that it is idle for the given reason.
func (h *host) start(open *dial.Description, amended, hold bool, reason string) error {
	ctx, stop := context.WithCancel(h.life)
	d := &drive{stop: stop, done: make(chan struct{})}
	if open == nil {
		d.after = h.record.Current().Run
	}
	stopWorker, err := h.begin(ctx, open, amended, pace{h.stepwise, hold})
	h.drive.Store(d)
	go func() {
		if d.err = err; err == nil {
			var idling sync.WaitGroup
			idling.Go(func() { h.announce(ctx, d, hold, reason) })
			ended := h.await(ctx, func(problem string) { d.stuck.Store(&problem) })
			stop()
			idling.Wait()
			d.err = stopWorker(ended)
		}
		stop()
		close(d.done)
		if ended := h.record.Current().Ended; h.stepwise && !d.ordered.Load() && ended == event.Completed {
			h.idle(event.AfterAll)
		} else if h.stepwise && !d.ordered.Load() && ended == event.Failed {
			h.idle(event.AfterCodon)
		}
		if !d.ordered.Load() && (!h.stepwise || d.err != nil) {
			select {
			case h.over <- struct{}{}:
			default:
			}
		}
	}()
	return err
}

// halt stops the drive in order, if one is going, and leaves its workflow open.
func (h *host) halt() error {
	d := h.drive.Load()
	if !d.going() {
		return nil
	}
	d.ordered.Store(true)
	d.stop()
	<-d.done
	return d.err
}

func (h *host) leave() (*Outcome, error) {
	h.left.Do(func() {
		h.end()
		h.orders.Lock()
		defer h.orders.Unlock()
		d := h.drive.Load()
		if d != nil {
			<-d.done
			h.err = d.err
		}
		h.outcome = &Outcome{h.status(), d == nil && h.record.Current().Ended == event.Completed}
		h.err = errors.Join(h.err, h.release())
	})
	return h.outcome, h.err
}

func (h *host) release() error {
	if h.listener != nil {
		_ = h.listener.Close() // whoever serves it may have closed it
	}
	if h.held == nil {
		return nil
	}
	return h.close()
}

// liveStatus works from memory alone.
func (h *host) liveStatus(found execution.Found) Status {
	d, t := h.drive.Load(), h.record.Current()
	s := newStatus(found, h.record)
	if !d.going() {
		if d != nil && d.err != nil && h.life.Err() == nil {
			s.Failure = cmp.Or(s.Failure, d.err.Error())
			s.Warnings = append(s.Warnings, "The run has stopped: "+d.err.Error())
		}
		return s
	}
	if problem := d.stuck.Load(); problem != nil {
		s.Warnings = append(s.Warnings, *problem)
	}
	switch {
	case s.State != Stopped && (t.Ended == "" || t.Run != d.after):
	case t.Paused:
		s.State = Paused
	case !s.WaitUntil.IsZero():
		s.State = Waiting
	default:
		s.State, s.Failure = event.Running, ""
	}
	return s
}

// Attend shows a hosted run to a watcher, and closes the desk when the run ends,
// when ctx does or, unless the request is to wait, when only a person can move
// it on. It stays while the run is a client's to move.
func (d *Desk) Attend(ctx context.Context, w Watcher) (*Outcome, error) {
	h := d.host
	if h.drive.Load() == nil && !h.stepwise {
		return d.Close()
	}
	w.Started(d.Start())
	defer follow(h.fresh, w.Event)()
	look := time.Tick(2 * followEvery)
	for warned := false; ; {
		select {
		case <-ctx.Done():
			return d.Close()
		case <-h.over:
			return d.Close()
		case <-look:
		}
		if now := h.drive.Load(); !now.going() {
			continue
		} else if problem := now.stuck.Load(); problem != nil && !warned {
			d.c.Notice(*problem)
			warned = true
		}
		if !h.request.Wait && !h.stepwise && waitsForPerson(ctx, h.client, d.found.Meta.ID, h.record.Current()) {
			return d.Close()
		}
	}
}

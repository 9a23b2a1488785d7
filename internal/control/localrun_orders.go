package control

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
)

var (
	errBusy    = errors.New("a codon is running; wait for it to end, or pause, skip or stop it first")
	errIdle    = errors.New("no codon is running")
	errLeaving = errors.New("the run is being stopped")
)

// settleTime is how long an order waits for a run that is about to come to rest, or to leave it.
const settleTime = 15 * time.Second

// beginOrder waits for the order before it. Unless it fails, the caller must call endOrder.
func (r *LocalRun) beginOrder() error {
	r.orders.Lock()
	if r.life.Err() != nil {
		r.orders.Unlock()
		return errLeaving
	}
	return nil
}

// beginOrderAtRest is beginOrder, and also refuses a run that is at work.
func (r *LocalRun) beginOrderAtRest(ctx context.Context) error {
	if err := r.beginOrder(); err != nil {
		return err
	}
	if !r.comesToRest(ctx) {
		r.endOrder()
		return errBusy
	}
	return nil
}

func (r *LocalRun) endOrder() { r.orders.Unlock() }

// comesToRest waits a little where that may help: a codon's end is journaled
// before the pause that follows it, so a client may be ahead of the run.
func (r *LocalRun) comesToRest(ctx context.Context) bool {
	still := func(current record.Current) bool {
		return resting(current) || time.Until(current.WaitUntil) > 0 || r.server.workflow.waitsForPerson(ctx, current)
	}
	r.awaitBriefly(ctx, func(current record.Current) bool {
		ending := current.Ended != "" && current.Run != r.session.Load().after
		restIsNear := r.stepwise || ending || current.Paused
		return still(current) || r.inCodon() || !restIsNear
	})
	return !r.going() || still(r.current())
}

// resting reports whether the run is paused, and past any rollback.
func resting(current record.Current) bool { return current.Paused && current.Rewind == nil }

func (r *LocalRun) inCodon() bool {
	last := r.locked.Record.Attempts(1)
	return len(last) > 0 && last[0].Ending == nil
}

// idle reports whether there is no codon to interrupt.
func (r *LocalRun) idle() bool { return !r.going() || (resting(r.current()) && !r.inCodon()) }

// await waits for a state of the timeline, and reports false if ctx ends first.
func (r *LocalRun) await(ctx context.Context, reached func(record.Current) bool) bool {
	for !reached(r.current()) {
		if !sleep(ctx, followEvery/5) {
			return false
		}
	}
	return true
}

// awaitBriefly is await, for as long as the session goes and a person would wait.
func (r *LocalRun) awaitBriefly(ctx context.Context, reached func(record.Current) bool) {
	ctx, cancel := context.WithTimeout(ctx, settleTime)
	defer cancel()
	r.await(ctx, func(current record.Current) bool { return !r.going() || reached(current) })
}

// Pause implements Execution.
func (r *LocalRun) Pause(ctx context.Context) error {
	if err := r.beginOrder(); err != nil {
		return err
	}
	defer r.endOrder()
	if !r.going() {
		return errIdle
	}
	return r.server.workflow.signal(ctx, api.Pause)
}

// Resume implements Execution. The run keeps the settings that it was started with.
func (r *LocalRun) Resume(ctx context.Context, req Request) error {
	if req.amends() || req.Data != "" {
		return errCannotAmend(os.Getpid())
	}
	if err := r.beginOrder(); err != nil {
		return err
	}
	defer r.endOrder()
	return r.goOn(ctx)
}

// Next implements Execution.
func (r *LocalRun) Next(ctx context.Context) error {
	if err := r.beginOrderAtRest(ctx); err != nil {
		return err
	}
	defer r.endOrder()
	current := r.current()
	if len(current.Questions) > 0 && !current.Paused && r.going() {
		return fmt.Errorf("%s is waiting for an answer", current.Questions[0].StepID)
	}
	return r.goOn(ctx)
}

func (r *LocalRun) goOn(ctx context.Context) error {
	before := r.current()
	if !r.going() {
		if before.Ended == event.Completed {
			return ErrFinished
		}
		return r.restart(sessionStart{})
	}
	if err := r.server.workflow.signal(ctx, api.Resume); err != nil {
		return err
	}
	// The next order must not take the run for one at rest.
	r.awaitBriefly(ctx, func(current record.Current) bool {
		return !current.Paused || current.Head.Activity != before.Head.Activity
	})
	return nil
}

// restart starts a session as a resume would, except that nobody is asked: an edit that
// needs a yes, or does not work, leaves the stored hank in force. It fills in the start's workflow.
func (r *LocalRun) restart(start sessionStart) error {
	l := r.locked
	l.control = r.control.unattended(r.tell)
	if err := l.checkWorkspace(); err != nil {
		return err
	}
	open, err := r.openWorkflow(r.life)
	if err != nil {
		return err
	}
	amended, err := r.amendAgain()
	if err != nil {
		l.control.noticef("Going on with the hank as it last ran, because %v", err)
		b, err := l.bundle(r.life)
		if err != nil {
			return err
		}
		l.Record.KeepStateFile(b.Hank)
	}
	l.lock.Crashed = false // this process has stopped in order since
	start.open = open
	start.amended = amended
	return r.startSession(start)
}

// amendAgain takes in what has been edited since the run began, under the flags that it began with.
func (r *LocalRun) amendAgain() (bool, error) {
	t, err := r.locked.control.locate(r.life, Request{
		Dir:                string(r.found.Dir),
		Yes:                r.request.Yes,
		Force:              r.request.Force,
		IgnoreDataMismatch: r.request.IgnoreDataMismatch,
		Options:            r.request.Options,
	})
	if err != nil {
		return false, err
	}
	return r.locked.amendLocal(r.life, t)
}

// Skip implements Execution.
func (r *LocalRun) Skip(ctx context.Context) (string, error) {
	if r.idle() {
		return "", errIdle
	}
	return r.server.workflow.skip(ctx)
}

// Cancel implements Execution. It returns once the run has ended. The LocalRun stays, and can go on from the last seal.
func (r *LocalRun) Cancel(ctx context.Context) error {
	if err := r.beginOrder(); err != nil {
		return err
	}
	defer r.endOrder()
	if r.idle() {
		return errIdle
	}
	session := r.session.Load()
	session.ordered.Store(true)
	underWay := slices.DeleteFunc(r.locked.Record.Attempts(0), func(a event.Attempt) bool { return a.Ending != nil })
	if err := r.server.workflow.cancel(ctx); err != nil {
		session.ordered.Store(false)
		return err
	}
	select {
	case <-session.done:
	case <-ctx.Done():
		return ctx.Err()
	}
	if session.err != nil {
		return session.err
	}
	return r.journalStopped(underWay)
}

// journalStopped says of each attempt that a Cancel cut short that it failed, which clients wait to hear.
func (r *LocalRun) journalStopped(underWay []event.Attempt) error {
	run := r.current().Run
	for _, a := range r.locked.Record.Attempts(0) {
		same := func(other event.Attempt) bool { return other.CodonID == a.CodonID && other.StartTime == a.StartTime }
		if !slices.ContainsFunc(underWay, same) || a.Status != event.Failed || a.FailureReason != nil {
			continue
		}
		ending := *a.Ending
		ending.FailureReason = &event.Failure{Type: event.UnknownFailure, Retriable: true, Message: "It was force-stopped"}
		change := event.Change{
			RunID:    run,
			CodonID:  a.CodonID,
			From:     ending.FailedDuring,
			To:       event.Failed,
			Metadata: event.Metadata{Ending: &ending},
		}
		if err := r.locked.Record.Emit(event.Transition{Type: event.CodonTransitioned, Data: change}); err != nil {
			return err
		}
	}
	return nil
}

// Answer implements Execution.
func (r *LocalRun) Answer(ctx context.Context, answer api.Answer) (bool, error) {
	if r.going() {
		current := r.current()
		if err := checkFirst(r.found.Dir, current, answer); err != nil {
			return false, err
		}
		if _, err := r.server.workflow.answer(ctx, current, answer); err != nil {
			return false, err
		}
		return true, nil
	}
	if err := r.beginOrder(); err != nil {
		return false, err
	}
	defer r.endOrder()
	return false, r.locked.resolveOnly(answer, errors.New("the run has stopped; resume it, and then answer"))
}

// Rollback implements Execution. The run keeps the settings that it was started
// with. A stepwise run goes on by itself only from a timeline that had been left.
func (r *LocalRun) Rollback(ctx context.Context, to Rollback) (checkpoint.Checkpoint, error) {
	if to.Request.amends() {
		return checkpoint.Checkpoint{}, errCannotAmend(os.Getpid())
	}
	if err := r.beginOrderAtRest(ctx); err != nil {
		return checkpoint.Checkpoint{}, err
	}
	defer r.endOrder()
	way, err := r.locked.findWayBack(to.Point)
	if err != nil {
		return checkpoint.Checkpoint{}, err
	}
	if err := r.stopSession(); err != nil {
		return checkpoint.Checkpoint{}, err
	}
	paused := !to.GoOn || (r.stepwise && way.current)
	notice, err := r.locked.rewindLocal(r.life, way, paused)
	if err != nil {
		return checkpoint.Checkpoint{}, err
	}
	if notice != "" {
		r.tell(notice)
	}
	if err := r.restart(sessionStart{paused: paused, reason: event.AfterRollback}); err != nil {
		return checkpoint.Checkpoint{}, err
	}
	r.awaitBriefly(ctx, func(current record.Current) bool { return current.Rewind == nil })
	return way.to, nil
}

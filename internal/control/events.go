package control

import (
	"context"
	"time"

	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/pool/mirror"
)

// How often a journal is looked at for more events.
const (
	followEvery     = 50 * time.Millisecond
	followPoolEvery = 500 * time.Millisecond
)

// Span says which events to pass on. The zero Span is all that the journal has now.
type Span struct {
	// After is the seq of the last event to leave out.
	After int64
	Until Until
}

// Until says how long events are followed.
type Until int

const (
	// UntilNow does not wait for more events.
	UntilNow Until = iota
	// UntilAsking is UntilStopped, and also leaves a pool's run that only a person can move on.
	UntilAsking
	// UntilStopped follows for as long as a process or a pool has the run.
	UntilStopped
	// UntilCancelled follows across stops and resumes, until the context ends.
	UntilCancelled
)

// Watcher follows a run.
type Watcher interface {
	// Started comes before any event.
	Started(Info)
	Event(event.Event)
}

// Watch shows an execution to a watcher from its first event, and returns where it stands afterwards.
func Watch(ctx context.Context, e Execution, until Until, w Watcher) (Status, error) {
	w.Started(e.Info())
	if err := e.Events(ctx, Span{Until: until}, w.Event); err != nil {
		return Status{}, err
	}
	return e.Status(context.WithoutCancel(ctx))
}

// follower reads a journal as it grows. It works from the file, and so never holds up the run.
type follower struct {
	tail   *record.Tail
	remote remote
	every  time.Duration
	// live reports whether the run may still add events.
	live func() bool
}

func (f follower) follow(ctx context.Context, span Span, each func(event.Event)) error {
	pass := func(e event.Event) {
		if e.Seq > span.After {
			each(e)
		}
	}
	for {
		// This is asked before the reading, so that a run's last events are not missed.
		more := span.Until == UntilCancelled || (span.Until != UntilNow && f.live())
		err := f.next(ctx, pass)
		if ctx.Err() == nil && (err != nil || !more) {
			return err
		}
		if !sleep(ctx, f.every) {
			return nil
		}
	}
}

func (f follower) next(ctx context.Context, each func(event.Event)) error {
	if err := f.remote.pull(ctx, mirror.Record); err != nil {
		return err
	}
	return f.tail.Next(each)
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

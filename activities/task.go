package activities

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/hankloom/hankloom/internal/bundle"
	"github.com/hankloom/hankloom/internal/event"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/record"
)

var (
	errStopping   = errors.New("the worker is stopping")
	errSuperseded = errors.New("a newer activity has taken the workspace")
)

// task is one running activity on the present timeline.
type task struct {
	*Activities
	Job
	bundle *bundle.Bundle
	codon  *hank.Step // nil between codons
	head   record.Head
	clock  *clock
}

// perform runs the work of an activity whose timeline is the present one, and
// charges its time.
func perform[R any](ctx context.Context, a *Activities, job Job, work func(context.Context, *task) (R, error)) (R, error) {
	return attend(ctx, a, job.Execution, func(ctx context.Context) (result R, err error) {
		info := activity.GetInfo(ctx)
		t := &task{Activities: a, Job: job, head: record.Head{Owner: info.WorkflowExecution.RunID, Activity: info.ActivityID}}
		if timeline := a.Record.Timeline(); timeline.Owner != t.head.Owner || timeline.Run != job.Run {
			return result, benign(Stale, "the workflow was reset; it goes on from its last seal")
		}
		if t.bundle, err = a.load(ctx, job.Bundle); err != nil {
			return result, err
		}
		t.codon = t.bundle.Hank.Step(job.At.Codon())
		t.clock = startClock(a.Record, job.account())
		defer t.clock.stop()
		return work(ctx, t)
	})
}

// attend gives work the workspace to itself, heartbeats for it, and turns its
// error into one that the workflow knows.
func attend[R any](ctx context.Context, a *Activities, execution string, work func(context.Context) (R, error)) (result R, err error) {
	if execution != a.Execution {
		return result, temporal.NewNonRetryableApplicationError("this worker serves only the execution "+a.Execution, RunFailed, nil)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go a.beat(ctx, cancel)
	defer a.turn.take(cancel)()

	if err = ctx.Err(); err == nil {
		result, err = work(ctx)
	}
	var known *temporal.ApplicationError
	switch cause := context.Cause(ctx); {
	case err == nil || errors.As(err, &known):
		return result, err
	case temporal.IsCanceledError(cause):
		return result, cause
	case cause != nil:
		pulse := a.pulse()
		pulse.Orderly = true
		return result, Interruption(pulse)
	default:
		a.OnFault(err)
		return result, temporal.NewNonRetryableApplicationError(conceal(err.Error(), a.Environ, nil), Fault, nil)
	}
}

// beat runs on a timer, so that silent work is not taken for a dead worker.
func (a *Activities) beat(ctx context.Context, cancel context.CancelCauseFunc) {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			activity.RecordHeartbeat(ctx, a.pulse())
		case <-activity.GetWorkerStopChannel(ctx):
			cancel(errStopping)
			return
		case <-ctx.Done():
			return
		}
	}
}

func (a *Activities) pulse() Pulse { return Pulse{Worker: a.Worker, Calls: a.Record.Total().Calls} }

// turn lets one activity at a time have the workspace. Temporal can start the
// next before the last has heard that it is over, after a Reset or a timeout.
type turn struct {
	held sync.Mutex
	mu   sync.Mutex
	last context.CancelCauseFunc
}

// take stops the previous holder, waits for it, and returns the release.
func (t *turn) take(cancel context.CancelCauseFunc) func() {
	t.mu.Lock()
	if t.last != nil {
		t.last(errSuperseded)
	}
	t.last = cancel
	t.mu.Unlock()
	t.held.Lock()
	return t.held.Unlock
}

func (a *Activities) load(ctx context.Context, id string) (*bundle.Bundle, error) {
	if b, ok := a.bundles.Load(id); ok {
		return b.(*bundle.Bundle), nil
	}
	b, err := bundle.Load(ctx, a.Store, id)
	if err == nil {
		a.bundles.Store(id, b)
	}
	return b, err
}

// checkAmended keeps new work from starting under a hank that has been amended.
// A seal does not ask: it belongs to the work before it.
func (t *task) checkAmended() error {
	if t.Record.Timeline().Bundle != t.Bundle {
		return benign(Stale, "the hank or its settings were changed; the run goes on with the new ones")
	}
	return nil
}

// restoreIf makes the workspace what it was at a point, with people's edits on top.
func (t *task) restoreIf(ctx context.Context, needed bool, to plan.Point) error {
	if !needed {
		return nil
	}
	if _, err := t.Repo.Restore(ctx, to.Snapshot, t.Record.Timeline().Edits...); err != nil {
		return fmt.Errorf("restore the workspace: %w", err)
	}
	return nil
}

// advance makes a state the one that the execution resumes from.
func (t *task) advance(state plan.State) error {
	t.head.State = state
	return t.Record.Update(func(timeline *record.Timeline) {
		if timeline.Head.State.Files.Snapshot != state.Files.Snapshot {
			timeline.Edits = nil // the new snapshot has them
		}
		timeline.Head = t.head
	})
}

// transition returns a change to the job's codon.
func (t *task) transition(kind string, change event.Change) event.Transition {
	change.RunID, change.CodonID = t.Run, t.At.String()
	return event.Transition{Type: kind, Data: change}
}

func (t *task) status(to string, metadata event.Metadata) event.Transition {
	return t.transition(event.CodonTransitioned, event.Change{To: to, Metadata: metadata})
}

// openAttempt journals the start of the attempt, for whichever of its rig and its agent comes first.
func (t *task) openAttempt() error {
	var change event.Change
	if loop, ok := t.At.Loop(); ok {
		change.LoopContext = &event.LoopContext{LoopID: loop.ID, Iteration: loop.Iteration}
		for i, codon := range t.bundle.Hank.Step(loop.ID).Codons {
			if codon.ID == t.codon.ID {
				change.LoopContext.CodonIndexInLoop = i
			}
		}
	}
	return t.Record.Once(t.key("open"), t.transition(event.CodonOpened, change))
}

// openLog opens one of the attempt's logs, to add to it.
func (t *task) openLog(kind string) (*os.File, error) {
	if err := os.MkdirAll(t.Dir.Run(t.Run), 0o755); err != nil {
		return nil, err
	}
	return os.OpenFile(t.Dir.Log(t.Run, t.At.String(), t.Attempt, kind), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644)
}

func infof(format string, args ...any) event.Info {
	return event.Info{Message: fmt.Sprintf(format, args...)}
}

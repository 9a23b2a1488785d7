package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/edits"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/hank/steptype"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

// task is one running activity on the present timeline.
type task struct {
	*Activities
	*Site
	protocol.StepRef
	bundle *bundle.Bundle
	codon  *hank.Step // the step at At, of any type; nil between steps
	values hank.Values
	head   record.Head
	clock  *clock
	// lasting outlives the activity's own context, for saving what has been done.
	lasting context.Context
	// touched is set once the workspace may have changed.
	touched bool
}

// perform runs the work of an activity whose timeline is the present one, and
// charges its time. All that it did is in the shared store, where there is one,
// before it is reported.
func perform[R any](ctx context.Context, a *Activities, job protocol.StepRef, work func(context.Context, *task) (R, error)) (R, error) {
	return attend(ctx, a, protocol.Claim{Execution: job.Execution, Run: job.Run, Branch: job.Branch}, func(ctx context.Context, site *Site) (result R, err error) {
		info := activity.GetInfo(ctx)
		t := &task{Activities: a, Site: site, StepRef: job, head: record.Head{Owner: info.WorkflowExecution.RunID, Activity: info.ActivityID, Branch: job.Branch.Name()}}
		if timeline := t.Record.Current(); job.Branch == nil && (timeline.Owner != t.head.Owner || timeline.Run != job.Run) {
			return result, protocol.Staleness("the workflow was reset; it goes on from its last seal")
		}
		if t.bundle, err = t.Handle.Bundle(ctx, job.Bundle); err != nil {
			return result, err
		}
		t.codon = t.bundle.Hank.Step(job.At.Codon())
		if err := cmp.Or(t.loadValues(), t.furnish(ctx)); err != nil {
			return result, err
		}
		var cancel context.CancelFunc
		t.lasting, cancel = outlast(ctx)
		defer cancel()

		t.clock = startClock(t.Record, t.account())
		result, err = work(ctx, t)
		t.clock.halt()
		if t.Meta.Pooled() && isFault(ctx, err) {
			// Nobody is watching this worker's console. If the fault is in the journal, this is lost.
			_ = t.Record.Emit(event.Error{Severity: event.Warning, Codon: job.At.String(), Message: fmt.Sprintf("%s will be tried again: %v", info.ActivityType.Name, err)})
		}
		keep := t.Remote.Push
		if t.touched {
			keep = t.SaveWork
		}
		return result, cmp.Or(keep(t.lasting), err)
	})
}

// beginWork comes before a rig, a session or a gate.
func (t *task) beginWork() error {
	if err := t.checkAmended(); err != nil {
		return err
	}
	t.touched = true
	if missing := t.Missing; missing != nil {
		t.Missing = nil
		return t.failRun("snapshot", fmt.Sprintf("This worker does not have %s, which no snapshot holds because of --snapshot-limit. "+
			"Roll back to before the step that made it, or resume to go on without it", excerpt.Line(strings.Join(missing, ", "), 500)))
	}
	return nil
}

// beginAt is beginWork for work that starts again from its snapshot when it was interrupted.
func (t *task) beginAt(ctx context.Context) error {
	if err := t.beginWork(); err != nil {
		return err
	}
	return t.restoreIf(ctx, t.Restore || t.WasInterrupted, t.From)
}

// checkAmended keeps new work from starting under a hank that has been amended.
// A seal does not ask: it belongs to the work before it.
func (t *task) checkAmended() error {
	if t.Record.Current().Bundle != t.StepRef.Bundle {
		return protocol.Staleness("the hank or its settings were changed; the run goes on with the new ones")
	}
	return nil
}

// restoreIf makes the workspace what it was at a point, with people's edits on top.
func (t *task) restoreIf(ctx context.Context, needed bool, to plan.Point) error {
	if !needed {
		return nil
	}
	t.touched = true
	if err := t.notice(edits.Restore(ctx, t.Repo, to.Snapshot, t.edits())); err != nil {
		return err
	}
	return errors.Join(t.markEditsTaken(), t.updateManifest(nil))
}

func (t *task) notice(message string, err error) error {
	if message == "" || err != nil {
		return err
	}
	return t.Record.Emit(event.Info{Message: message})
}

// advance makes a state the one that the execution resumes from.
func (t *task) advance(state plan.State) error {
	if t.Branch != nil {
		return t.Record.SetBranch(record.Branch{Fork: t.Branch.Frame().Fork, Index: t.Branch.Frame().Iteration, Head: state, Edits: t.editsTaken()})
	}
	t.head.State = state
	return t.Record.Update(func(timeline *record.Current) {
		if timeline.Head.State.Files.Snapshot != state.Files.Snapshot {
			timeline.Edits = nil // the new snapshot has them
		}
		timeline.Head = t.head
	})
}

// advanceFromHere is advance with the workspace as it lies.
func (t *task) advanceFromHere(ctx context.Context, why string, state plan.State) (_ plan.Point, err error) {
	if state.Files, err = t.snapshot(ctx, why); err != nil {
		return plan.Point{}, err
	}
	return state.Files, t.advance(state)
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
	return t.Record.Once(t.key("open"), t.transition(event.CodonOpened, event.Change{LoopContext: t.loopContext(), Within: t.At.Within()}))
}

// loopContext places the step in the innermost loop around it, if there is one.
func (t *task) loopContext() *event.LoopContext {
	for i := len(t.At) - 2; i >= 0; i-- {
		if loop := t.bundle.Hank.Step(t.At[i].ID); loop.Type == steptype.Loop {
			return &event.LoopContext{LoopID: loop.ID, Iteration: t.At[i].Iteration, CodonIndexInLoop: slices.Index(childIDs(loop), t.At[i+1].ID)}
		}
	}
	return nil
}

func (t *task) endWait() error {
	if t.Branch != nil || t.Record.Current().WaitUntil.IsZero() {
		return nil
	}
	return t.Record.Update(func(t *record.Current) { t.WaitUntil = time.Time{} })
}

// openLog opens one of the attempt's logs, to add to it.
func (t *task) openLog(kind string) (*os.File, error) {
	if err := os.MkdirAll(t.Dir.Run(t.Run), 0o755); err != nil {
		return nil, err
	}
	path := t.Dir.Log(t.Run, t.At.String(), t.Attempt, kind)
	if t.Meta.Pooled() {
		t.Remote.Follow(path)
	}
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644)
}

func infof(format string, args ...any) event.Info {
	return event.Info{Message: fmt.Sprintf(format, args...)}
}

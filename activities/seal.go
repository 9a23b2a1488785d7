package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/hank/steptype"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

// Seal commits the workspace as it lies and journals the result.
func (a *Activities) Seal(ctx context.Context, in protocol.SealInput) (protocol.Sealed, error) {
	return perform(ctx, a, in.StepRef, func(ctx context.Context, t *task) (protocol.Sealed, error) {
		// A codon that is skipped may not have begun.
		if err := errors.Join(t.restoreIf(ctx, t.Restore, t.From), t.openAttempt()); err != nil {
			return protocol.Sealed{}, err
		}
		used, _ := t.Record.Totals(t.account())
		if err := errors.Join(t.noteEnd(in, used), t.mendConversation(in.Repaired != nil)); err != nil {
			return protocol.Sealed{}, err
		}
		files, err := t.commit(ctx, in, used)
		if err != nil {
			return protocol.Sealed{}, err
		}
		if in.Type == event.RigCheckpoint {
			err = t.journalRigSeal(files, used)
		} else {
			err = t.journalEnd(in, files, used)
		}
		if err == nil && in.Advances() {
			in.Next.Files = files
			err = t.advance(in.Next)
		} else if err == nil && !in.Wait.Until.IsZero() {
			err = t.announce(in.Wait)
		}
		return protocol.Sealed{Files: files, Spent: t.Record.SpentBy(t.account())}, err
	})
}

func (t *task) commit(ctx context.Context, in protocol.SealInput, used record.Total) (plan.Point, error) {
	if in.Type == "" {
		return t.snapshot(ctx, "failed")
	}
	request := checkpoint.SealRequest{
		Key: t.key(in.Type), Run: t.Run, Parent: t.From.Checkpoint, Aside: t.BranchDir,
		Type: in.Type, Codon: t.At.String(), Name: t.codon.Name, Patterns: t.bundle.Patterns(t.At),
	}
	if in.Type != event.RigCheckpoint {
		request.Duration = seconds(used.Seconds)
	}
	// The checkpoint carries all that a run needs to start from it, and the
	// place in history to reset to, if a Reset there would give the same.
	carried := record.Head{State: in.Next, Branch: t.head.Branch}
	if in.Advances() {
		carried.Owner, carried.Activity = t.head.Owner, t.head.Activity
	}
	var err error
	if request.State, err = json.Marshal(carried); err != nil {
		return plan.Point{}, err
	}
	c, omitted, err := t.Repo.Seal(ctx, request)
	if err != nil {
		return plan.Point{}, fmt.Errorf("seal %s: %w", t.At, err)
	}
	return plan.Point{Snapshot: c.Snapshot, Checkpoint: c.ID}, t.warnOmitted(omitted)
}

// snapshot saves the workspace without a checkpoint.
func (t *task) snapshot(ctx context.Context, why string) (plan.Point, error) {
	s, err := t.Repo.Snapshot(ctx, why, nil)
	if err != nil {
		return plan.Point{}, fmt.Errorf("snapshot the workspace: %w", err)
	}
	return plan.Point{Snapshot: s.ID, Checkpoint: t.From.Checkpoint}, t.warnOmitted(s.Omitted)
}

func (t *task) warnOmitted(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	return t.Record.Once("omitted "+bundle.Digest(paths...), event.Error{Severity: event.Warning, Message: fmt.Sprintf(
		"Snapshots leave out %s, so a rollback will not touch it. It is unreadable, or git-ignored and over --snapshot-limit",
		excerpt.Line(strings.Join(paths, ", "), 500))})
}

func (t *task) checkpointCreated(kind string, files plan.Point) event.Transition {
	return t.transition(event.CheckpointCreated, event.Change{CheckpointType: kind, SHA: files.Checkpoint, Branch: "run-" + t.Run})
}

func (t *task) journalRigSeal(files plan.Point, used record.Total) error {
	done := event.RigCompleted{
		CodonID: t.At.String(), RigType: "commands", CommandCount: len(t.codon.RigSetup),
		DurationMs: seconds(used.Seconds).Milliseconds(), CreatedCheckpoint: true,
	}
	if done.CommandCount == 1 {
		done.RigType = "command"
	}
	if err := t.markStarting(); err != nil {
		return err
	}
	return t.Record.Once(t.key("rig sealed"), t.checkpointCreated(event.RigCheckpoint, files), done)
}

func (t *task) markStarting() error {
	return t.Record.Once(t.key(event.Starting), t.status(event.Starting, event.Metadata{}))
}

// ending is how an attempt has ended, in the two forms that the journal has for that.
func (t *task) ending(in protocol.SealInput, used record.Total) (status string, ending *event.Ending, completed event.CodonCompleted) {
	o := in.Outcome
	status, ending = event.Completed, &event.Ending{
		ResultMessageReceived: o.AgentStarted && o.Failure == nil && o.Exceeded == nil, AgentStarted: o.AgentStarted, RunningSeconds: used.Seconds,
		BudgetExceeded: o.Exceeded, FailureReason: o.Failure, FailureIgnored: in.Ignored, ContextExceeded: o.ContextFull, WhenFalse: in.WhenFalse,
	}
	completed = event.CodonCompleted{
		CodonID: t.At.String(), Success: o.Failure == nil, Cost: used.Dollars, CostUnknown: used.UnpricedCalls > 0,
		Duration: seconds(used.Seconds).Milliseconds(), ExitStatus: event.ExitStatus{Type: "success"},
		FailureReason: o.Failure, FailureIgnored: in.Ignored, BudgetExceeded: o.Exceeded, AgentStarted: o.AgentStarted,
	}
	if in.Type == event.SkippedCheckpoint {
		status, ending.AgentStarted = event.Skipped, used.Calls > 0
		completed.Success, completed.ExitStatus, completed.AgentStarted = false, event.ExitStatus{Type: "error", Code: -1}, used.Calls > 0
	} else if o.Failure != nil {
		status, ending.ExitCode, completed.ExitStatus = event.Failed, 1, event.ExitStatus{Type: "error", Code: 1}
	}
	return status, ending, completed
}

// noteEnd puts in the seal what the attempt's sentinels have yet to hear.
func (t *task) noteEnd(in protocol.SealInput, used record.Total) error {
	if len(t.codon.Sentinels) == 0 {
		return nil
	}
	note, ok := t.watchNote()
	if in.Repaired != nil {
		note = watchNote{Key: t.key("sentinels"), Codon: t.At.String(), Run: t.Run, Limits: *in.Repaired}
	} else if !ok || note.Key != t.key("sentinels") {
		return nil
	}
	_, _, completed := t.ending(in, used)
	note.Completed = &completed
	return t.writeWatchNote(note)
}

func (t *task) journalEnd(in protocol.SealInput, files plan.Point, used record.Total) error {
	status, ending, completed := t.ending(in, used)
	var events []event.Data
	if in.Type != "" && !in.WhenFalse && t.codon.Type == steptype.Codon {
		events = append(events,
			event.TokenUsage{CodonID: t.At.String(), Tokens: used.Tokens, TotalCost: used.Dollars},
			t.transition(event.FinalCostSet, event.Change{FinalCost: &used.Dollars, FinalTokens: &used.Tokens, CostUnknown: completed.CostUnknown}))
	}
	metadata := event.Metadata{Ending: ending}
	if in.Type != "" {
		events, metadata.CheckpointSha = append(events, t.checkpointCreated(in.Type, files)), files.Checkpoint
	}
	events = append(events, t.status(status, metadata))
	if in.WhenFalse {
		events = append(events, event.StepSkipped{StepID: t.At.String()})
	} else if (in.Type != "" || in.Ignored) && !t.codon.IsContainer() {
		events = append(events, completed)
	}
	if err := t.Record.Once(t.key("ended"), events...); err != nil {
		return err
	}
	if _, open := t.Record.Current().Question(t.At.String()); open { // the step was skipped instead
		if err := t.Record.Update(func(timeline *record.Current) { timeline.Settle(t.At.String()) }); err != nil {
			return err
		}
	}
	if t.codon.Type != steptype.Codon {
		return nil // a snapshot is large, and a step with no model changes no figure in it
	}
	return t.Record.Once(t.key("snapshot"), t.Record.Snapshot())
}

// announce says until when the run waits, and charges the wait.
func (t *task) announce(w protocol.Wait) error {
	if w.Charged == 0 && time.Until(w.Until) > time.Minute {
		t.ReleaseSlot()
	}
	if t.Record.Has(t.key("wait")) {
		return nil
	}
	if t.Branch == nil { // the other branches go on
		if err := t.Record.Update(func(timeline *record.Current) { timeline.WaitUntil = w.Until }); err != nil {
			return err
		}
	}
	if err := t.Record.Once(t.key("wait"), event.Info{Message: w.Reason}); err != nil || w.Charged == 0 {
		return err
	}
	between := t.account()
	between.Attempt = 0
	return t.Record.Charge(record.Entry{Account: between, Seconds: w.Charged.Seconds()})
}

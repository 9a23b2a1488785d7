package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hankloom/hankloom/internal/budget"
	"github.com/hankloom/hankloom/internal/bundle"
	"github.com/hankloom/hankloom/internal/checkpoint"
	"github.com/hankloom/hankloom/internal/event"
	"github.com/hankloom/hankloom/internal/excerpt"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/record"
)

// SealInput is a rig that is done, or an attempt that has ended.
type SealInput struct {
	Job
	// Type is the checkpoint's. It is empty for a failure before the step's own work, which gets only a snapshot.
	Type    string  `json:"type,omitempty"`
	Outcome Outcome `json:"outcome,omitzero"`
	Ignored bool    `json:"ignored,omitempty"`
	// Unneeded is set for a step that is skipped because of its "when".
	Unneeded bool `json:"unneeded,omitempty"`
	// Repaired is set for a codon that a person's repair has completed. It is the codon's limits, for its sentinels.
	Repaired *budget.Limits `json:"repaired,omitempty"`
	// Next is the state of a run that goes on from this seal.
	Next plan.State `json:"next"`
	Wait Wait       `json:"wait,omitzero"`
}

// Wait is the pause between a failed attempt and the next.
type Wait struct {
	Until time.Time `json:"until"`
	// Charged is the part that counts against time budgets.
	Charged time.Duration `json:"charged,omitempty"`
	Reason  string        `json:"reason"`
}

// Sealed is the new point, and what has been spent up to it.
type Sealed struct {
	Files plan.Point   `json:"files"`
	Spent budget.Spent `json:"spent"`
}

// Advances reports whether the seal is one that the execution resumes from.
// The work of a failed attempt is kept, but a resume starts before it.
func (in SealInput) Advances() bool { return in.Outcome.Failure == nil || in.Ignored }

// Seal commits the workspace as it lies and journals the result.
func (a *Activities) Seal(ctx context.Context, in SealInput) (Sealed, error) {
	return perform(ctx, a, in.Job, func(ctx context.Context, t *task) (Sealed, error) {
		// A codon that is skipped may not have begun.
		if err := errors.Join(t.restoreIf(ctx, t.Exact, t.From), t.openAttempt()); err != nil {
			return Sealed{}, err
		}
		used, _ := t.Record.Totals(t.account())
		if err := errors.Join(t.noteEnd(in, used), t.mendConversation(in.Repaired != nil)); err != nil {
			return Sealed{}, err
		}
		files, err := t.commit(ctx, in, used)
		if err != nil {
			return Sealed{}, err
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
		return Sealed{files, t.Record.SpentBy(t.account())}, err
	})
}

func (t *task) commit(ctx context.Context, in SealInput, used record.Total) (plan.Point, error) {
	if in.Type == "" {
		return t.snapshot(ctx, "failed")
	}
	request := checkpoint.SealRequest{
		Key: t.key(in.Type), Run: t.Run, Parent: t.From.Checkpoint, Aside: t.Lane,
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
func (t *task) ending(in SealInput, used record.Total) (status string, ending *event.Ending, completed event.CodonCompleted) {
	o := in.Outcome
	status, ending = event.Completed, &event.Ending{
		ResultMessageReceived: o.AgentStarted && o.Failure == nil && o.Exceeded == nil, AgentStarted: o.AgentStarted, RunningSeconds: used.Seconds,
		BudgetExceeded: o.Exceeded, FailureReason: o.Failure, FailureIgnored: in.Ignored, ContextExceeded: o.ContextFull, Unneeded: in.Unneeded,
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
func (t *task) noteEnd(in SealInput, used record.Total) error {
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

func (t *task) journalEnd(in SealInput, files plan.Point, used record.Total) error {
	status, ending, completed := t.ending(in, used)
	var events []event.Data
	if in.Type != "" && !in.Unneeded && t.codon.Type == hank.TypeCodon {
		events = append(events,
			event.TokenUsage{CodonID: t.At.String(), Tokens: used.Tokens, TotalCost: used.Dollars},
			t.transition(event.FinalCostSet, event.Change{FinalCost: &used.Dollars, FinalTokens: &used.Tokens, CostUnknown: completed.CostUnknown}))
	}
	metadata := event.Metadata{Ending: ending}
	if in.Type != "" {
		events, metadata.CheckpointSha = append(events, t.checkpointCreated(in.Type, files)), files.Checkpoint
	}
	events = append(events, t.status(status, metadata))
	if in.Unneeded {
		events = append(events, event.StepSkipped{StepID: t.At.String()})
	} else if (in.Type != "" || in.Ignored) && !t.codon.IsContainer() {
		events = append(events, completed)
	}
	if err := t.Record.Once(t.key("ended"), events...); err != nil {
		return err
	}
	if _, open := t.Record.Timeline().Question(t.At.String()); open { // the step was skipped instead
		if err := t.Record.Update(func(timeline *record.Timeline) { timeline.Settle(t.At.String()) }); err != nil {
			return err
		}
	}
	if t.codon.Type != hank.TypeCodon {
		return nil // a snapshot is large, and a step with no model changes no figure in it
	}
	return t.Record.Once(t.key("snapshot"), t.Record.Snapshot())
}

// announce says until when the run waits, and charges the wait.
func (t *task) announce(w Wait) error {
	if w.Charged == 0 && time.Until(w.Until) > time.Minute {
		t.vacate()
	}
	if t.Record.Has(t.key("wait")) {
		return nil
	}
	if t.Branch == nil { // the other branches go on
		if err := t.Record.Update(func(timeline *record.Timeline) { timeline.WaitUntil = w.Until }); err != nil {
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

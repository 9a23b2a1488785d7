package activities

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/hankloom/hankloom/internal/budget"
	"github.com/hankloom/hankloom/internal/cluster"
	"github.com/hankloom/hankloom/internal/event"
	"github.com/hankloom/hankloom/internal/excerpt"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/prepare"
	"github.com/hankloom/hankloom/internal/record"
)

// LoadInput says where a workflow believes that it stands.
type LoadInput struct {
	Execution string     `json:"execution"`
	Head      plan.State `json:"head"`
	// Continues is the Temporal run that this one continues as new.
	Continues string `json:"continues,omitempty"`
	// Run and Branch are what a branch belongs to, and is.
	Run    string  `json:"run,omitempty"`
	Branch *Branch `json:"branch,omitempty"`
}

// Loaded is what the workflow needs from the record.
type Loaded struct {
	Run    string       `json:"run"`
	Bundle string       `json:"bundle"`
	Plan   plan.Step    `json:"plan"`
	Spent  budget.Spent `json:"spent,omitempty"`
	// Head is where a new run, or a branch, starts.
	Head plan.State `json:"head"`
	Held bool       `json:"held,omitempty"`
	Opened
}

// Load makes the calling workflow the execution's owner, and returns the plan
// in force. A workflow that was started or reset gets a new run.
func (a *Activities) Load(ctx context.Context, in LoadInput) (Loaded, error) {
	return attend(ctx, a, Claim{in.Execution, in.Run, in.Branch}, func(ctx context.Context, s *Site) (Loaded, error) {
		load := s.loadRun
		if in.Branch != nil {
			load = s.loadBranch
		}
		head, err := load(ctx, in)
		if err != nil {
			return Loaded{}, err
		}
		t := s.Record.Timeline()
		b, err := s.load(ctx, t.Bundle)
		if err != nil {
			return Loaded{}, err
		}
		meta, err := s.Dir.Meta()
		if err != nil {
			return Loaded{}, err
		}
		outline := b.Plan()
		if in.Branch != nil {
			outline = outline.Around(in.Branch.Start)
		}
		accounts := slices.Concat(head.At.Accounts(), in.Head.At.Accounts(), outline.IDs())
		return Loaded{
			Run: t.Run, Bundle: t.Bundle, Plan: outline, Spent: s.Record.SpentBy(record.Account{Steps: accounts}), Head: head, Held: t.Held,
			Opened: Opened{Name: excerpt.Line(meta.Name, 100), Needs: prepare.NeedsOf(b), Searchable: a.Searchable},
		}, s.push(ctx)
	})
}

func (s *Site) loadRun(ctx context.Context, in LoadInput) (_ plan.State, err error) {
	switch me, owner := activity.GetInfo(ctx).WorkflowExecution.RunID, s.Record.Timeline().Owner; {
	case owner == me:
	case owner != "" && owner == in.Continues:
		err = s.Record.Update(func(t *record.Timeline) { t.Owner = me })
	default:
		endChildren(ctx, owner)
		err = s.startRun(ctx, me, in.Head)
	}
	// A Reset leaves the old run's branches at work.
	if err = errors.Join(err, s.StopBranches(ctx)); err == nil {
		err = s.journalRun()
	}
	return s.Record.Timeline().Head.State, err
}

// endChildren terminates the branches that a Reset has left open. Those that
// only wait would never find out. One that is missed can do nothing.
func endChildren(ctx context.Context, run string) {
	if run == "" {
		return
	}
	temporal := activity.GetClient(ctx)
	old, _ := cluster.Describe(ctx, temporal, activity.GetInfo(ctx).WorkflowExecution.ID, run)
	for _, child := range old.GetPendingChildren() {
		_ = temporal.TerminateWorkflow(ctx, child.GetWorkflowId(), "", "the run that this branch belongs to is over")
	}
}

func (s *Site) startRun(ctx context.Context, owner string, head plan.State) error {
	old := s.Record.Timeline()
	origin := old.Origin
	if origin.Snapshot == "" {
		snapshot, err := s.Repo.Snapshot(ctx, "origin", nil)
		if err != nil {
			return fmt.Errorf("snapshot the workspace: %w", err)
		}
		origin = plan.Point{Snapshot: snapshot.ID, Checkpoint: s.Repo.Initial()}
	}
	if head.Files.Snapshot == "" {
		head.Files = origin
	}
	// A Reset to an earlier seal is a rollback too, though nobody announced it.
	rolledBack := old.Rewind != nil || (old.Run != "" && head.Files != old.Head.State.Files)
	if rolledBack && head.Stage == plan.Forked {
		head.Stage = plan.Ready // what its branches did is on the timeline that has been left
	}

	start := event.StartingConditions{Type: "fresh"}
	if head.Files != origin {
		start = event.StartingConditions{Type: "continuation", Reason: "continue"}
		start.Source = event.Source{RunID: old.Run, CheckpointSha: head.Files.Checkpoint, InBranches: head.Stage == plan.Forked}
		if head.Sealed() {
			start.Source.AfterCodon = new(head.At.String())
		}
		if rolledBack {
			start.Reason = "rollback"
		} else if old.Ended == event.Failed {
			start.Reason = "retry"
		}
	}
	return s.Record.Update(func(t *record.Timeline) {
		t.Origin, t.Head = origin, record.Head{State: head}
		t.Run, t.Start, t.Owner = record.NewID(5), start, owner
		t.Ended, t.Failure, t.WaitUntil, t.Questions = "", "", time.Time{}, nil
		if rolledBack && old.Rewind == nil {
			t.Edits = nil // they were made on the timeline that has been left
		}
	})
}

// journalRun brings the journal up to the timeline's run.
func (s *Site) journalRun() error {
	t := s.Record.Timeline()
	if last, open := s.Record.LastRun(); last != t.Run {
		var events []event.Data
		if open && t.Start.Reason == "rollback" {
			events = append(events, event.Transition{Type: event.RunCompleted, Data: event.Change{RunID: last}})
		} else if open {
			change := event.Change{RunID: last, DetectedAt: event.Now()}
			for _, attempt := range s.Record.Attempts(1) {
				change.LastCodonStatus = attempt.Status
			}
			events = append(events, event.Transition{Type: event.RunCrashed, Data: change})
		}
		err := s.Record.Emit(append(events, event.Transition{Type: event.RunStarted, Data: event.Change{
			RunID: t.Run, RunFolder: s.Dir.Run(t.Run), GitBranch: "run-" + t.Run, ServerPid: os.Getpid(), StartingConditions: t.Start,
		}})...)
		if err != nil {
			return err
		}
	}
	if t.Rewind == nil {
		return nil
	}
	to, err := s.Repo.Checkpoint(t.Rewind.ToCheckpoint)
	if err != nil {
		return err
	}
	err = s.Record.Once(t.Run+" rolled back", event.RollbackCompleted{
		FromRun: t.Rewind.FromRun, ToRun: t.Run, Checkpoint: to.ID,
		CodonID: to.Codon, CodonName: to.Name, CheckpointType: to.Type, AutoRestart: !t.Held,
	})
	if err != nil {
		return err
	}
	return s.Record.Update(func(t *record.Timeline) { t.Rewind = nil })
}

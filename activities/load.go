package activities

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/hankloom/hankloom/internal/execution/prepare"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
	"github.com/hankloom/hankloom/internal/temporal/dial"
)

// Load makes the calling workflow the execution's owner, and returns the plan
// in force. A workflow that was started or reset gets a new run.
func (a *Activities) Load(ctx context.Context, in protocol.LoadInput) (protocol.Loaded, error) {
	return attend(ctx, a, protocol.Claim{Execution: in.Execution, Run: in.Run, Branch: in.Branch}, func(ctx context.Context, s *Site) (protocol.Loaded, error) {
		load := s.loadRun
		if in.Branch != nil {
			load = s.loadBranch
		}
		head, err := load(ctx, in)
		if err != nil {
			return protocol.Loaded{}, err
		}
		t := s.Record.Current()
		b, err := s.Handle.Bundle(ctx, t.Bundle)
		if err != nil {
			return protocol.Loaded{}, err
		}
		meta, err := s.Dir.Meta()
		if err != nil {
			return protocol.Loaded{}, err
		}
		outline := b.Plan()
		if in.Branch != nil {
			outline = outline.Around(in.Branch.Start)
		}
		accounts := slices.Concat(head.At.Accounts(), in.Head.At.Accounts(), outline.IDs())
		return protocol.Loaded{
			Run: t.Run, Bundle: t.Bundle, Plan: outline, Spent: s.Record.SpentBy(record.Account{Steps: accounts}), Head: head, Paused: t.Paused,
			Opened: protocol.Opened{Name: excerpt.Line(meta.Name, 100), Needs: prepare.NeedsOf(b), Searchable: a.Searchable, LeaseSeconds: a.leaseSeconds()},
		}, s.Remote.Push(ctx)
	})
}

func (s *Site) loadRun(ctx context.Context, in protocol.LoadInput) (_ plan.State, err error) {
	switch me, owner := activity.GetInfo(ctx).WorkflowExecution.RunID, s.Record.Current().Owner; {
	case owner == me:
	case owner != "" && owner == in.Continues:
		err = s.Record.Update(func(t *record.Current) { t.Owner = me })
	default:
		endChildren(ctx, owner)
		err = s.startRun(ctx, me, in.Head)
	}
	// A Reset leaves the old run's branches at work.
	if err = errors.Join(err, s.StopBranches(ctx)); err == nil {
		err = s.journalRun()
	}
	return s.Record.Current().Head.State, err
}

// endChildren terminates the branches that a Reset has left open. Those that
// only wait would never find out. One that is missed can do nothing.
func endChildren(ctx context.Context, run string) {
	if run == "" {
		return
	}
	temporal := activity.GetClient(ctx)
	old, _ := dial.Describe(ctx, temporal, activity.GetInfo(ctx).WorkflowExecution.ID, run)
	for _, child := range old.GetPendingChildren() {
		_ = temporal.TerminateWorkflow(ctx, child.GetWorkflowId(), "", "the run that this branch belongs to is over")
	}
}

func (s *Site) startRun(ctx context.Context, owner string, head plan.State) error {
	old := s.Record.Current()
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
	return s.Record.Update(func(t *record.Current) {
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
	t := s.Record.Current()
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
		CodonID: to.Codon, CodonName: to.Name, CheckpointType: to.Type, AutoRestart: !t.Paused,
	})
	if err != nil {
		return err
	}
	return s.Record.Update(func(t *record.Current) { t.Rewind = nil })
}

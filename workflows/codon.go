package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/activities"
	"github.com/hankloom/hankloom/internal/budget"
	"github.com/hankloom/hankloom/internal/event"
	"github.com/hankloom/hankloom/internal/plan"
)

// rig prepares the workspace and seals it.
func (r *run) rig(ctx workflow.Context) error {
	rigged := r.now
	rigged.Stage, rigged.Rig, rigged.BeforeRig = plan.Rigged, r.codon().Rig, r.now.Files
	if rigged.Rig == "" {
		r.now = rigged
		return nil
	}
	if err := r.awaitTry(ctx); err != nil {
		return err
	}
	outcome, err := outcomeOf(longWork(ctx, r, a.Rig, r.label(""), func(job activities.Job) activities.Job { return job }))
	if err != nil {
		return err
	} else if outcome.Failure != nil {
		return r.failed(ctx, activities.SealInput{Outcome: outcome})
	}
	return r.seal(ctx, activities.SealInput{Type: event.RigCheckpoint, Next: rigged})
}

// session runs one attempt of the codon's agent and seals its work. The seal
// comes before the gate and points at it, so that no way of resuming skips it.
func (r *run) session(ctx workflow.Context) error {
	if err := r.awaitTry(ctx); err != nil {
		return err
	}
	outcome, err := outcomeOf(longWork(ctx, r, a.Session, r.label(r.codon().Name), func(job activities.Job) activities.SessionInput {
		return activities.SessionInput{
			Job: job, Conversation: r.try().Conversation, Rigged: r.now.Files, Limits: budget.For(&r.plan, r.now.At, r.spent),
		}
	}))
	if err != nil {
		return err
	} else if outcome.Failure != nil {
		return r.failed(ctx, activities.SealInput{Type: event.ErrorCheckpoint, Outcome: outcome})
	}
	return r.seal(ctx, activities.SealInput{Type: event.CompletedCheckpoint, Outcome: outcome, Next: r.after(outcome).Owing(r.codon(), 0)})
}

// after is the state of a codon that is done, with what its budget did to it.
func (r *run) after(outcome activities.Outcome) plan.State {
	done := plan.State{At: r.now.At, Stage: plan.Done, OverBudget: outcome.Exceeded != nil, Starved: r.now.Starved}
	if done.OverBudget && !outcome.AgentStarted {
		done.Starved++
	}
	return done
}

func (r *run) seal(ctx workflow.Context, in activities.SealInput) error {
	label := in.Type
	if label == "" {
		label = "rig failed"
	}
	sealed, err := work(ctx, r, a.Seal, r.label(label), func(job activities.Job) activities.SealInput {
		in.Job = job
		return in
	})
	if err != nil {
		return err
	}
	r.addSpent(sealed.Spent)
	r.try().Files = sealed.Files
	if in.Advances() {
		r.advance(in.Next, sealed.Files)
		r.try().Files = plan.Point{}
	}
	return nil
}

// gate runs the commands before the next group of outputs. If one fails the run
// fails, and the gate is still owed.
func (r *run) gate(ctx workflow.Context) error {
	passed := r.now
	passed.Stage = plan.ExportOwed
	files, err := longWork(ctx, r, a.Gate, r.outputLabel(), r.outputInput(passed))
	if err == nil {
		r.advance(passed, files)
	}
	return err
}

func (r *run) export(ctx workflow.Context) error {
	next := r.now.Owing(r.codon(), r.now.Group+1)
	_, err := work(ctx, r, a.Export, r.outputLabel(), r.outputInput(next))
	if err == nil {
		r.advance(next, next.Files)
	}
	return err
}

func (r *run) outputInput(next plan.State) func(activities.Job) activities.OutputInput {
	return func(job activities.Job) activities.OutputInput {
		return activities.OutputInput{Job: job, Group: r.now.Group, Next: next}
	}
}

func (r *run) outputLabel() string {
	if groups := len(r.codon().Gated); groups > 1 {
		return r.label(fmt.Sprintf("outputs %d of %d", r.now.Group+1, groups))
	}
	return r.label("")
}

// label names the codon on an activity's bar in the UI.
func (r *run) label(detail string) string {
	label := r.now.At.String()
	if attempt := r.try().Attempt; attempt > 1 {
		label += fmt.Sprintf(" (attempt %d)", attempt)
	}
	if detail != "" {
		label += ": " + detail
	}
	return label
}

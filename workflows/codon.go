package workflows

import (
	"cmp"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/activities"
	"github.com/hankloom/hankloom/internal/budget"
	"github.com/hankloom/hankloom/internal/event"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/plan"
)

func asIs(job activities.Job) activities.Job { return job }

// rig prepares the workspace and seals it.
func (r *run) rig(ctx workflow.Context) error {
	rigged := r.now
	rigged.Stage, rigged.Rig, rigged.BeforeRig = plan.Rigged, r.current().Rig, r.now.Files
	if rigged.Rig == "" {
		r.now = rigged
		return nil
	}
	if err := r.awaitTry(ctx); err != nil {
		return err
	}
	outcome, err := outcomeOf(longWork(ctx, r, a.Rig, r.label(""), asIs))
	if err != nil {
		return err
	} else if outcome.Failure != nil {
		return r.failed(ctx, activities.SealInput{Outcome: outcome})
	}
	return r.seal(ctx, activities.SealInput{Type: event.RigCheckpoint, Next: rigged})
}

// attempt has the step's work done once: by its command, its agent, or a person's.
func (r *run) attempt(ctx workflow.Context) error {
	if err := r.awaitTry(ctx); err != nil {
		return err
	}
	step, t := r.current(), r.try()
	var outcome activities.Outcome
	var err error
	switch {
	case t.Done != nil:
		return r.judge(ctx)
	case step.Type == hank.TypeCommand:
		outcome, err = outcomeOf(longWork(ctx, r, a.Command, r.label(""), asIs))
	case step.External:
		r.ask(activities.Question{Kind: event.Job, Message: t.Feedback})
		return nil
	default:
		outcome, err = outcomeOf(longWork(ctx, r, a.Session, r.label(step.Name), func(job activities.Job) activities.SessionInput {
			return activities.SessionInput{
				Job: job, Conversation: t.Conversation, Rigged: cmp.Or(t.Began, r.now.Files), Limits: budget.For(&r.plan, r.now.At, r.spent),
				Previous: r.now.Previous.String(), Fills: r.fills(), Feedback: t.Feedback,
			}
		}))
	}
	if err != nil {
		return err
	} else if outcome.Uncertain != "" {
		r.ask(activities.Question{Kind: event.Uncertain, Message: outcome.Uncertain})
		return nil
	}
	return r.conclude(ctx, outcome)
}

// conclude seals an attempt, unless its work has yet to be judged.
func (r *run) conclude(ctx workflow.Context, outcome activities.Outcome) error {
	switch {
	case outcome.Failure != nil:
		return r.failed(ctx, activities.SealInput{Type: event.ErrorCheckpoint, Outcome: outcome})
	case r.current().Accept != nil:
		r.try().Done = &outcome
		return nil
	}
	return r.complete(ctx, activities.SealInput{Outcome: outcome})
}

// judge runs the codon's "accept" on the files as they lie.
func (r *run) judge(ctx workflow.Context) error {
	t, outcome := r.try(), activities.Outcome{}
	if t.Done != nil {
		outcome = *t.Done
	}
	if r.current().Accept != nil { // an amendment may have removed it
		verdict, err := outcomeOf(longWork(ctx, r, a.Accept, r.label(""), asIs))
		if err != nil {
			return err
		}
		outcome.Failure, outcome.Refused = verdict.Failure, verdict.Refused
	}
	repaired := t.Repaired
	switch t.Done, t.Repaired = nil, false; {
	case outcome.Failure == nil && repaired:
		return r.complete(ctx, activities.SealInput{Repaired: new(budget.For(&r.plan, r.now.At, r.spent))})
	case outcome.Failure == nil:
		return r.complete(ctx, activities.SealInput{Outcome: outcome})
	case repaired: // the repair was not enough by itself, which costs no attempt
		t.Feedback = outcome.Failure.Message
		return nil
	}
	return r.failed(ctx, activities.SealInput{Type: event.ErrorCheckpoint, Outcome: outcome})
}

// complete seals the step's work. The seal comes before the gate and points at
// it, so that no way of resuming skips it.
func (r *run) complete(ctx workflow.Context, in activities.SealInput) error {
	in.Type, in.Next = event.CompletedCheckpoint, r.after(in.Outcome).Owing(r.current(), 0)
	if r.current().Sentinels {
		in.Next.Stage = plan.FlushOwed
	}
	return r.seal(ctx, in)
}

// after is the state of a step that is done, with what that means for its loop.
func (r *run) after(outcome activities.Outcome) plan.State {
	done, isCodon := r.now.To(r.now.At, plan.Done), r.current().Type == hank.TypeCodon
	if done.Starved += outcome.Starved; isCodon {
		done.Previous = r.now.At
	}
	switch {
	case outcome.Exceeded != nil || outcome.BranchExceeded:
		done.Cut = plan.BudgetExceeded
	case outcome.ContextFull && r.fills():
		done.Cut = plan.ContextExceeded
	case outcome.Failure != nil && isCodon && r.fills():
		done.Cut = plan.Failure
	}
	return done
}

func (r *run) seal(ctx workflow.Context, in activities.SealInput) error {
	sealed, err := work(ctx, r, a.Seal, r.label(cmp.Or(in.Type, "failed")), func(job activities.Job) activities.SealInput {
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
	}
	if r.current().Sentinels && (in.Type == event.ErrorCheckpoint || in.Type == event.SkippedCheckpoint) && !in.Unneeded {
		_, err = work(ctx, r, a.Sentinels, r.label(""), func(job activities.Job) activities.StepInput { return activities.StepInput{Job: job} })
	}
	return err
}

// label names the step on an activity's bar in the UI.
func (r *run) label(detail string) string {
	label := r.now.At.String()
	if attempt := r.job().Attempt; attempt > 1 {
		label += fmt.Sprintf(" (attempt %d)", attempt)
	}
	if detail != "" {
		label += ": " + detail
	}
	return label
}

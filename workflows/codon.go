package workflows

import (
	"cmp"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/internal/hank/steptype"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/budget"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

func asIs(job protocol.StepRef) protocol.StepRef { return job }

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
	outcome, err := outcomeOf(longWork(ctx, r, protocol.Rig, r.label(""), asIs))
	if err != nil {
		return err
	} else if outcome.Failure != nil {
		return r.failed(ctx, protocol.SealInput{Outcome: outcome})
	}
	return r.seal(ctx, protocol.SealInput{Type: event.RigCheckpoint, Next: rigged})
}

// attempt has the step's work done once: by its command, its agent, or a person's.
func (r *run) attempt(ctx workflow.Context) error {
	if err := r.awaitTry(ctx); err != nil {
		return err
	}
	step, t := r.current(), r.try()
	var outcome protocol.Outcome
	var err error
	switch {
	case t.Done != nil:
		return r.judge(ctx)
	case step.Type == steptype.Command:
		outcome, err = outcomeOf(longWork(ctx, r, protocol.Command, r.label(""), asIs))
	case step.External:
		r.ask(protocol.Question{Kind: event.Job, Message: t.Feedback})
		return nil
	default:
		outcome, err = outcomeOf(longWork(ctx, r, protocol.Session, r.label(step.Name), func(job protocol.StepRef) protocol.SessionInput {
			return protocol.SessionInput{
				StepRef: job, Conversation: t.Conversation, Rigged: cmp.Or(t.Began, r.now.Files), Limits: budget.For(&r.plan, r.now.At, r.spent),
				Previous: r.now.Previous.String(), UntilContextFull: r.fills(), Feedback: t.Feedback,
			}
		}))
	}
	if err != nil {
		return err
	} else if outcome.Uncertain != "" {
		r.ask(protocol.Question{Kind: event.Uncertain, Message: outcome.Uncertain})
		return nil
	}
	return r.conclude(ctx, outcome)
}

// conclude seals an attempt, unless its work has yet to be judged.
func (r *run) conclude(ctx workflow.Context, outcome protocol.Outcome) error {
	switch {
	case outcome.Failure != nil:
		return r.failed(ctx, protocol.SealInput{Type: event.ErrorCheckpoint, Outcome: outcome})
	case r.current().Accept != nil:
		r.try().Done = &outcome
		return nil
	}
	return r.complete(ctx, protocol.SealInput{Outcome: outcome})
}

// judge runs the codon's "accept" on the files as they lie.
func (r *run) judge(ctx workflow.Context) error {
	t, outcome := r.try(), protocol.Outcome{}
	if t.Done != nil {
		outcome = *t.Done
	}
	if r.current().Accept != nil { // an amendment may have removed it
		verdict, err := outcomeOf(longWork(ctx, r, protocol.Accept, r.label(""), asIs))
		if err != nil {
			return err
		}
		outcome.Failure, outcome.NotAccepted = verdict.Failure, verdict.NotAccepted
	}
	repaired := t.Repaired
	switch t.Done, t.Repaired = nil, false; {
	case outcome.Failure == nil && repaired:
		return r.complete(ctx, protocol.SealInput{Repaired: new(budget.For(&r.plan, r.now.At, r.spent))})
	case outcome.Failure == nil:
		return r.complete(ctx, protocol.SealInput{Outcome: outcome})
	case repaired: // the repair was not enough by itself, which costs no attempt
		t.Feedback = outcome.Failure.Message
		return nil
	}
	return r.failed(ctx, protocol.SealInput{Type: event.ErrorCheckpoint, Outcome: outcome})
}

// complete seals the step's work. The seal comes before the gate and points at
// it, so that no way of resuming skips it.
func (r *run) complete(ctx workflow.Context, in protocol.SealInput) error {
	in.Type, in.Next = event.CompletedCheckpoint, r.after(in.Outcome).Owing(r.current(), 0)
	if r.current().Sentinels {
		in.Next.Stage = plan.FlushOwed
	}
	return r.seal(ctx, in)
}

// after is the state of a step that is done, with what that means for its loop.
func (r *run) after(outcome protocol.Outcome) plan.State {
	done, isCodon := r.now.To(r.now.At, plan.Done), r.current().Type == steptype.Codon
	if done.NeverStarted += outcome.NeverStarted; isCodon {
		done.Previous = r.now.At
	}
	switch {
	case outcome.Exceeded != nil || outcome.BranchExceeded:
		done.LoopEnd = plan.BudgetExceeded
	case outcome.ContextFull && r.fills():
		done.LoopEnd = plan.ContextExceeded
	case outcome.Failure != nil && isCodon && r.fills():
		done.LoopEnd = plan.Failure
	}
	return done
}

func (r *run) seal(ctx workflow.Context, in protocol.SealInput) error {
	sealed, err := work(ctx, r, protocol.Seal, r.label(cmp.Or(in.Type, "failed")), func(job protocol.StepRef) protocol.SealInput {
		in.StepRef = job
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
	if r.current().Sentinels && (in.Type == event.ErrorCheckpoint || in.Type == event.SkippedCheckpoint) && !in.WhenFalse {
		_, err = work(ctx, r, protocol.Sentinels, r.label(""), func(job protocol.StepRef) protocol.StepInput { return protocol.StepInput{StepRef: job} })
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

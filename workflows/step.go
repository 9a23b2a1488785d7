package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// checkWhen runs the step's "when". Either answer goes in the record, so that it
// is not asked again over files that the step has changed.
func (r *run) checkWhen(ctx workflow.Context) error {
	ready := r.now.To(r.now.At, plan.Ready)
	if !r.step().When {
		r.now = ready
		return nil
	}
	if err := r.awaitNextAttempt(ctx); err != nil {
		return err
	}
	outcome, err := outcomeOf(runInterruptible(ctx, r, protocol.When, r.label(""), stepInput(ready)))
	if err != nil {
		return err
	}
	if outcome.Failure != nil {
		return r.handleFailure(ctx, noCheckpoint, outcome)
	}
	if !outcome.Passed {
		done := r.now.To(r.now.At, plan.Done)
		return r.seal(ctx, protocol.SealInput{Type: event.SkippedCheckpoint, WhenFalse: true, Next: done})
	}
	r.advance(ready, outcome.Files)
	return nil
}

// rig prepares the workspace and seals it.
func (r *run) rig(ctx workflow.Context) error {
	rigged := r.now
	rigged.Stage = plan.Rigged
	rigged.Rig = r.step().Rig
	rigged.BeforeRig = r.now.Files
	if rigged.Rig == "" {
		r.now = rigged
		return nil
	}
	if err := r.awaitNextAttempt(ctx); err != nil {
		return err
	}
	outcome, err := outcomeOf(runInterruptible(ctx, r, protocol.Rig, r.label(""), refOnly))
	if err != nil {
		return err
	}
	if outcome.Failure != nil {
		return r.handleFailure(ctx, noCheckpoint, outcome)
	}
	return r.seal(ctx, protocol.SealInput{Type: event.RigCheckpoint, Next: rigged})
}

// attempt has the step's work done, or judged if it has been done. These are
// separate turns of the main loop, so that a pause between them repeats no work.
func (r *run) attempt(ctx workflow.Context) error {
	if err := r.awaitNextAttempt(ctx); err != nil {
		return err
	}
	if r.attempts().Unjudged != nil {
		return r.judge(ctx)
	}
	return r.doWork(ctx)
}

// afterWork concludes an attempt, unless a person must first say whether it had its effect.
func (r *run) afterWork(ctx workflow.Context, outcome protocol.Outcome) error {
	if outcome.Uncertain != "" {
		r.ask(protocol.Question{Kind: event.Uncertain, Message: outcome.Uncertain})
		return nil
	}
	return r.conclude(ctx, outcome)
}

// conclude seals an attempt, unless its work has yet to be judged.
func (r *run) conclude(ctx workflow.Context, outcome protocol.Outcome) error {
	if outcome.Failure != nil {
		return r.handleFailure(ctx, event.ErrorCheckpoint, outcome)
	}
	if r.step().Accept != nil {
		r.attempts().Unjudged = &outcome
		return nil
	}
	return r.complete(ctx, protocol.SealInput{Outcome: outcome})
}

// judge runs the codon's "accept" on the files as they lie.
func (r *run) judge(ctx workflow.Context) error {
	attempts := r.attempts()
	outcome := *attempts.Unjudged
	if r.step().Accept != nil { // an amendment may have removed it
		verdict, err := outcomeOf(runInterruptible(ctx, r, protocol.Accept, r.label(""), refOnly))
		if err != nil {
			return err
		}
		outcome.Failure = verdict.Failure
		outcome.NotAccepted = verdict.NotAccepted
	}
	wasRepair := attempts.Repaired
	attempts.Unjudged = nil
	attempts.Repaired = false

	accepted := outcome.Failure == nil
	switch {
	case accepted && wasRepair:
		return r.complete(ctx, protocol.SealInput{Repaired: new(r.limits())})
	case accepted:
		return r.complete(ctx, protocol.SealInput{Outcome: outcome})
	case wasRepair:
		// The repair was not enough by itself, which costs no attempt.
		attempts.Feedback = outcome.Failure.Message
		return nil
	default:
		return r.handleFailure(ctx, event.ErrorCheckpoint, outcome)
	}
}

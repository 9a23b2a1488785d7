package workflows

import (
	"fmt"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/internal/hank/policy"
	"github.com/hankloom/hankloom/internal/hank/steptype"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/budget"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// choose runs the step's "when". Either answer is kept, so that it is not asked
// again over files that the step has changed.
func (r *run) choose(ctx workflow.Context) error {
	ready := r.now.To(r.now.At, plan.Ready)
	if !r.current().When {
		r.now = ready
		return nil
	}
	if err := r.awaitTry(ctx); err != nil {
		return err
	}
	outcome, err := outcomeOf(longWork(ctx, r, protocol.When, r.label(""), func(job protocol.StepRef) protocol.StepInput {
		return protocol.StepInput{StepRef: job, Next: ready}
	}))
	switch {
	case err != nil:
		return err
	case outcome.Failure != nil:
		return r.failed(ctx, protocol.SealInput{Outcome: outcome})
	case outcome.Passed:
		r.advance(ready, outcome.Files)
		return nil
	}
	return r.seal(ctx, protocol.SealInput{Type: event.SkippedCheckpoint, WhenFalse: true, Next: r.now.To(r.now.At, plan.Done)})
}

// stepTypes are the types that begin knows.
var stepTypes = []string{steptype.Codon, steptype.Command, steptype.Approval, steptype.Loop, steptype.Parallel, steptype.ForEach}

// begin starts on a step, in the way of its type.
func (r *run) begin(ctx workflow.Context) error {
	switch r.current().Type {
	case steptype.Loop:
		r.now = r.now.To(r.plan.Enter(r.now.At, 0), plan.Due)
		return nil
	case steptype.Parallel, steptype.ForEach:
		return r.branches(ctx)
	case steptype.Approval:
		r.ask(protocol.Question{Kind: event.Approval})
		return nil
	}
	return r.rig(ctx)
}

// next moves on from a step that is done, and reports whether the hank, or the branch, has another.
func (r *run) next(ctx workflow.Context) (bool, error) {
	if len(r.now.At) == 0 {
		r.now = r.now.To(r.plan.Enter(nil, 0), plan.Due)
		return true, nil
	}
	after, container := r.plan.After(r.now.At), r.now.At.Container()
	if r.plan.At(container).Type == steptype.Loop {
		cut := r.now.LoopEnd
		if cut == "" && budget.For(&r.plan, r.now.At, r.spent).Drained(container.String(), r.spent) {
			cut = plan.BudgetExceeded
		}
		if cut != "" || after == nil {
			return true, r.endRound(ctx, cut)
		}
	}
	if after == nil && r.Carried.Branch != nil {
		return false, nil
	}
	r.now = r.now.To(after, plan.Due)
	return after != nil, nil
}

// endRound goes on to a loop's next iteration, or out of the loop if there is a reason to end it.
func (r *run) endRound(ctx workflow.Context, reason string) error {
	at, n := r.now.At.Container(), r.now.At.Iteration()
	loop, round, files := r.plan.At(at), fmt.Sprintf("%s: round %d", at, n+1), r.now.Files
	tested := loop.Until == policy.CommandSucceeds && (reason == "" || reason == plan.BudgetExceeded)
	if tested {
		outcome, err := longWork(ctx, r, protocol.Until, round, func(job protocol.StepRef) protocol.StepRef { return job })
		if err != nil {
			return err
		} else if files = outcome.Files; outcome.Passed {
			reason = plan.CommandSucceeded
		}
	}
	switch {
	case reason != "":
	case loop.Until == policy.ContextExceeded && !strings.HasPrefix(r.now.Previous.Within(), r.now.At.Within()):
		reason = plan.Failure // no codon ran, so nothing would ever fill up
	case n+1 >= loop.Iterations && loop.Until != policy.ContextExceeded:
		reason = plan.IterationLimit
	}

	next := r.now.To(r.plan.Enter(at, n+1), plan.Due)
	if reason != "" {
		next = r.now.To(at, plan.Done).Owing(loop, 0)
	}
	if r.endsOuterLoop(reason, loop) {
		next.LoopEnd = reason
	}
	next.Files = files
	fails := loop.FailAtLimit && (reason == plan.IterationLimit || reason == plan.BudgetExceeded)
	_, err := work(ctx, r, protocol.Iteration, round+" done", func(job protocol.StepRef) protocol.IterationInput {
		in := protocol.IterationInput{StepRef: job, Final: reason}
		if in.Attempt = 0; tested && !fails { // a run that fails here is tested again when it is resumed
			in.Next = &next
		}
		return in
	})
	switch {
	case err != nil:
		return err
	case fails && reason == plan.BudgetExceeded:
		return protocol.FailRun(fmt.Sprintf("A budget has ended the loop %s, and its command still fails; "+
			"\"hankloom logs\" of %s shows why. Mend the workspace or raise the cap, and resume", at, r.now.At))
	case fails:
		return protocol.FailRun(fmt.Sprintf("The loop %s has had its %d rounds, and its command still fails; "+
			"\"hankloom logs\" of %s shows why. Mend the workspace or raise the limit, and resume", at, n+1, r.now.At))
	case tested:
		r.advance(next, files)
	}
	r.now = next
	return nil
}

// endsOuterLoop reports whether what has ended a loop ends the one around it too.
func (r *run) endsOuterLoop(reason string, loop *plan.Step) bool {
	if reason == plan.BudgetExceeded {
		// With no money, a loop that waits for a full conversation would go on for ever.
		return r.fills() || budget.For(&r.plan, r.now.At, r.spent).Drained(budget.Hank, r.spent)
	}
	return (reason == plan.ContextExceeded || reason == plan.Failure) && loop.Until != policy.ContextExceeded
}

// fills reports whether the present codon is in a loop that ends when its conversation is full.
func (r *run) fills() bool {
	fills := false
	for _, step := range r.plan.Path(r.now.At) {
		fills = step.Until == policy.ContextExceeded || (fills && step.Concurrency == 0)
	}
	return fills
}

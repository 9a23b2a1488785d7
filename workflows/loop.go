package workflows

import (
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/internal/hank/policy"
	"github.com/hankloom/hankloom/internal/hank/steptype"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/budget"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// reasonToEndLoopEarly is why the loop around a finished step ends there, even
// in the middle of a round. It is empty if nothing ends it.
func (r *run) reasonToEndLoopEarly() string {
	if r.now.LoopEnd != "" {
		return r.now.LoopEnd
	}
	if r.limits().Drained(r.now.At.Container().String(), r.spent) {
		return plan.BudgetExceeded
	}
	return ""
}

// endRound goes on to a loop's next round, or out of the loop. The reason, if
// there is one already, is why the loop ends.
func (r *run) endRound(ctx workflow.Context, reason string) error {
	loop := r.plan.At(r.now.At.Container())
	label := fmt.Sprintf("%s: round %d", r.now.At.Container(), r.now.At.Iteration()+1)
	files := r.now.Files

	// A round that the budget has cut short may have done enough.
	tested := loop.Until == policy.CommandSucceeds && (reason == "" || reason == plan.BudgetExceeded)
	if tested {
		outcome, err := runInterruptible(ctx, r, protocol.Until, label, refOnly)
		if err != nil {
			return err
		}
		files = outcome.Files
		if outcome.Passed {
			reason = plan.CommandSucceeded
		}
	}
	if reason == "" {
		reason = reasonToEndLoop(loop, r.now)
	}
	next := r.stateAfterRound(loop, reason)
	next.Files = files
	failure := loopFailure(loop, r.now.At, reason)

	// The record keeps a command's answer, so that it is not asked twice. But a
	// run that fails here is tested again when it is resumed.
	var recorded *plan.State
	if tested && failure == nil {
		recorded = &next
	}
	_, err := runOnWorkspace(ctx, r, protocol.Iteration, label+" done", func(ref protocol.StepRef) protocol.IterationInput {
		ref.Attempt = 0
		return protocol.IterationInput{StepRef: ref, Final: reason, Next: recorded}
	})
	if err != nil {
		return err
	}
	if failure != nil {
		return failure
	}
	if tested {
		r.advance(next, files)
	}
	r.now = next
	return nil
}

// reasonToEndLoop is why a loop ends after a whole round; empty if it goes on.
func reasonToEndLoop(loop *plan.Step, now plan.State) string {
	if loop.Until == policy.ContextExceeded {
		codonRan := strings.HasPrefix(now.Previous.Within(), now.At.Within())
		if !codonRan {
			return plan.Failure // no conversation would ever fill up
		}
		return ""
	}
	if now.At.Iteration()+1 >= loop.Iterations {
		return plan.IterationLimit
	}
	return ""
}

// stateAfterRound is the start of the next round or, given a reason, the end of the loop.
func (r *run) stateAfterRound(loop *plan.Step, reason string) plan.State {
	at := r.now.At.Container()
	if reason == "" {
		return r.now.To(r.plan.Enter(at, r.now.At.Iteration()+1), plan.Due)
	}
	done := r.now.To(at, plan.Done).Owing(loop, 0)
	if r.endsOuterLoop(loop, reason) {
		done.LoopEnd = reason
	}
	return done
}

// endsOuterLoop reports whether what has ended a loop ends the one around it too.
func (r *run) endsOuterLoop(loop *plan.Step, reason string) bool {
	switch reason {
	case plan.BudgetExceeded:
		// With no money, a loop that waits for a full conversation would go on for ever.
		return r.untilContextFull() || r.limits().Drained(budget.Hank, r.spent)
	case plan.ContextExceeded, plan.Failure:
		// These travel outwards, up to the loop that waits for a full conversation.
		return loop.Until != policy.ContextExceeded
	default:
		return false
	}
}

// loopFailure fails the run if a loop ends without the success that it must reach. Otherwise it is nil.
func loopFailure(loop *plan.Step, lastStep plan.Cursor, reason string) error {
	if !loop.FailAtLimit {
		return nil
	}
	switch reason {
	case plan.BudgetExceeded:
		return protocol.FailRun(fmt.Sprintf("A budget has ended the loop %s, and its command still fails; "+
			"\"hankloom logs\" of %s shows why. Mend the workspace or raise the cap, and resume",
			lastStep.Container(), lastStep))
	case plan.IterationLimit:
		return protocol.FailRun(fmt.Sprintf("The loop %s has had its %d rounds, and its command still fails; "+
			"\"hankloom logs\" of %s shows why. Mend the workspace or raise the limit, and resume",
			lastStep.Container(), lastStep.Iteration()+1, lastStep))
	default:
		return nil
	}
}

// untilContextFull reports whether the present step is in a loop that ends when its conversation is full.
func (r *run) untilContextFull() bool {
	for _, step := range slices.Backward(r.plan.Path(r.now.At)) {
		if step.Until == policy.ContextExceeded {
			return true
		}
		if steptype.Of(step.Type).Branches {
			return false // a branch has conversations of its own
		}
	}
	return false
}

package workflows_test

import (
	"testing"

	"github.com/hankloom/hankloom/internal/hank/policy"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/budget"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// loopEnds lists the reason that each round was given for ending its loop.
func loopEnds(r *rig) []string {
	return each(inputsOf(r, protocol.Iteration), func(in protocol.IterationInput) string { return in.Final })
}

func TestALoopRunsToItsLimit(t *testing.T) {
	r := newRig(t, with(loop("l", policy.IterationLimit, 2, codon("a"), command("b")), archives), codon("c"))
	r.mustComplete()
	r.wantCalls("Load",
		"Session a#0", "Seal a#0 completed", "Command b#0", "Seal b#0 completed", "Iteration b#0",
		"Session a#1", "Seal a#1 completed", "Command b#1", "Seal b#1 completed", "Iteration b#1 iteration_limit",
		"Archive l", "Session c", "Seal c completed", "Finish")
}

func TestALoopEndsWhenItsCommandSucceeds(t *testing.T) {
	r := newRig(t, with(loop("l", policy.CommandSucceeds, 5, codon("a")), failAtLimit))
	script(r, protocol.Until, usual, protocol.Outcome{Passed: true})
	r.mustComplete()
	equalList(t, "ends", loopEnds(r), "", plan.CommandSucceeded)
	equal(t, "the second round's files", inputsOf(r, protocol.Session)[1].From.Snapshot, "s2")
	equal(t, "the recorded state", inputsOf(r, protocol.Iteration)[0].Next.At.String(), "a#1")
}

func TestALoopWhoseCommandNeverSucceedsFails(t *testing.T) {
	r := newRig(t, with(loop("l", policy.CommandSucceeds, 2, codon("a")), failAtLimit))
	r.mustFail("The loop l has had its 2 rounds")
	equal(t, "the state that would keep a resume from testing again", inputsOf(r, protocol.Iteration)[1].Next, nil)
}

func TestABudgetDoesNotPassAFailingLoop(t *testing.T) {
	r := newRig(t, with(loop("l", policy.CommandSucceeds, 9, codon("a")), failAtLimit, capped(2)))
	r.mustFail("A budget has ended the loop l")
	equalList(t, "tested after", stepsOf(r, protocol.Until), "a#0", "a#1")
}

func TestABudgetEndsALoopInTheMiddleOfARound(t *testing.T) {
	r := newRig(t, with(loop("l", policy.IterationLimit, 9, codon("a"), codon("b")), capped(3)), codon("c"))
	r.mustComplete()
	equalList(t, "sessions", stepsOf(r, protocol.Session), "a#0", "b#0", "a#1", "c")
	equalList(t, "ends", loopEnds(r), "", plan.BudgetExceeded)
}

func TestOnlyTheHanksBudgetEndsTheOuterLoopToo(t *testing.T) {
	exceeded := protocol.Outcome{Exceeded: &budget.Exceeded{Currency: budget.Cost}}
	r := newRig(t, loop("outer", policy.IterationLimit, 9, loop("inner", policy.IterationLimit, 9, codon("a"))))
	r.record.plan.Budget.MaxDollars = 1
	// The first session reaches a limit of its own. The second spends the hank's dollar, which leaves none for the third.
	script(r, protocol.Session, exceeded, usual, exceeded)
	r.mustComplete()
	equalList(t, "sessions", stepsOf(r, protocol.Session), "a#0#0", "a#1#0", "a#1#1")
	equalList(t, "ends", loopEnds(r), plan.BudgetExceeded, "", "", plan.BudgetExceeded, plan.BudgetExceeded)
}

func TestAFullContextEndsTheLoopThatWaitsForIt(t *testing.T) {
	inner := loop("inner", policy.IterationLimit, 2, codon("a"))
	r := newRig(t, loop("fill", policy.ContextExceeded, 0, inner), codon("b"))
	script(r, protocol.Session, usual, usual, protocol.Outcome{ContextFull: true})
	r.mustComplete()
	equalList(t, "sessions", stepsOf(r, protocol.Session), "a#0#0", "a#0#1", "a#1#0", "b")
	fills := each(inputsOf(r, protocol.Session), func(in protocol.SessionInput) bool { return in.UntilContextFull })
	equalList(t, "told to fill the context", fills, true, true, true, false)
}

func TestALoopThatCannotFillAContextEnds(t *testing.T) {
	for name, step := range map[string]plan.Step{
		"no codon":             command("a"),
		"a codon that fails":   codon("a", ignored),
		"codons in its branch": parallel("p", codon("b")),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, loop("fill", policy.ContextExceeded, 0, step))
			scriptAt(r, protocol.Session, "a#0", fails("no"))
			r.mustComplete()
			equalList(t, "ends", loopEnds(r), plan.Failure)
		})
	}
}

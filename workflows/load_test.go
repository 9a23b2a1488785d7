package workflows_test

import (
	"testing"
	"time"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/hank/policy"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

func TestAnAmendmentKeepsTheQuestionAndChangesWhatFollows(t *testing.T) {
	r := newRig(t, approval("ok"), codon("a"))
	r.at(time.Minute, func() { r.amend(approval("ok"), command("b")) })
	r.at(time.Hour, func() { r.answer(api.Approve, "ok") })
	r.mustComplete()
	r.wantCalls("Load", "Ask ok approval", "Load", "Answer ok approve", "Seal ok completed", "Command b", "Seal b completed", "Finish")
}

func TestAResetGoesOnFromTheLastSealWithFreshAttempts(t *testing.T) {
	r := newRig(t, codon("a"), codon("b", retries(1)))
	scriptAt(r, protocol.Session, "b", flakes("no"))
	r.at(time.Minute, r.record.reset)
	r.mustComplete()
	r.wantCalls("Load", "Session a", "Seal a completed", "Session b", "Seal b error", "Session b",
		"Load", "Session b", "Seal b completed", "Finish")
	last := inputsOf(r, protocol.Session)[3]
	equal(t, "the session after the reset", last.StepRef, protocol.StepRef{
		Execution: "execution", Run: "run-1+", Bundle: "bundle-1", At: cursor("b"), Attempt: 1,
		From: plan.Point{Snapshot: "s1"}, Restore: true,
	})
}

func TestAStaleFinishIsNotTheEnd(t *testing.T) {
	r := newRig(t, codon("a"))
	script(r, protocol.Finish, protocol.Staleness("amended"))
	r.mustComplete()
	r.wantCalls("Load", "Session a", "Seal a completed", "Finish", "Load", "Finish")
}

func TestAResumeFitsItsStateToTheHank(t *testing.T) {
	for name, c := range map[string]struct {
		step plan.Step
		head plan.State
		next string
	}{
		"the same rig":  {codon("a", rigged), plan.State{At: cursor("a"), Stage: plan.Rigged, Rig: "rig"}, "Session a"},
		"an edited rig": {codon("a", rigged), plan.State{At: cursor("a"), Stage: plan.Rigged, Rig: "old"}, "Rig a"},
		"the same outputs": {
			codon("a", outputs(true)), plan.State{At: cursor("a"), Stage: plan.ExportOwed, Outputs: "[true]"}, "Export a",
		},
		"edited outputs": {codon("a", outputs(true)), plan.State{At: cursor("a"), Stage: plan.ExportOwed, Outputs: "old"}, "Gate a"},
		"a raised budget": {
			with(loop("l", policy.CommandSucceeds, 1, codon("a"), codon("b")), failAtLimit),
			plan.State{At: cursor("l", "a"), Stage: plan.Done, LoopEnd: plan.BudgetExceeded}, "Session b#0",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.step)
			r.startFrom(c.head)
			script(r, protocol.Until, protocol.Outcome{Passed: true})
			r.mustComplete()
			equalList(t, "the first activities", r.trace("")[:2], "Load", c.next)
		})
	}
}

func TestAHankThatLostThePresentStepFails(t *testing.T) {
	r := newRig(t, codon("b"))
	r.startFrom(plan.State{At: cursor("a"), Stage: plan.Done})
	r.mustFail("The hank no longer has the codon a")
	r.wantCalls("Load", "Finish")
}

func TestContinuingAsNewKeepsTheWorkerTheAttemptsAndTheWait(t *testing.T) {
	r := newPoolRig(t, codon("a"), codon("b"))
	scriptAt(r, protocol.Session, "b", quotaLiftsAt(5*time.Hour))
	r.at(time.Hour, func() {
		r.env.SetContinueAsNewSuggested(true)
		r.signal(protocol.Amended) // anything that wakes it
	})
	r.mustContinueAsNew()
	r.mustComplete()
	r.wantCalls("Load", "Place", "Session b", "Seal b completed", "Finish")

	session := callsOf(r, protocol.Session)[0]
	equal(t, "the time", session.time, 5*time.Hour)
	equal(t, "the worker", session.options.TaskQueue, "worker-1")
	equal(t, "the attempt", refOf(session.input).Attempt, 2)
	equal(t, "the files", refOf(session.input).From.Snapshot, "s2")
}

func TestContinuingAsNewKeepsAnAnswer(t *testing.T) {
	r := newRig(t, approval("ok"))
	r.at(time.Minute, func() { r.signal(api.Pause) })
	r.at(2*time.Minute, func() {
		r.env.SetContinueAsNewSuggested(true)
		r.answer(api.Approve, "ok")
	})
	r.at(time.Hour, func() { r.signal(api.Resume) }) // a paused run does not continue as new
	r.mustContinueAsNew()
	r.mustComplete()
	r.wantCalls("Load", "Answer ok approve", "Seal ok completed", "Finish")
}

package workflows_test

import (
	"testing"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan/budget"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

func TestACodonMeetsItsActivitiesInOrder(t *testing.T) {
	r := newRig(t, codon("a", when, rigged, accept(0), sentinels, outputs(true, false), archives), command("b"))
	r.mustComplete()
	r.wantCalls("Load", "When a", "Rig a", "Seal a rig-setup", "Session a", "Accept a", "Seal a completed",
		"Sentinels a", "Gate a", "Export a", "Export a", "Archive a", "Command b", "Seal b completed", "Finish")

	from := each(r.calls[2:], func(c call) string { return refOf(c.input).From.Snapshot })
	equalList(t, "the files that each starts from", from, "s1", "s1", "s2", "s2", "s2", "s3", "s4", "s5", "s5", "s5", "s6", "s6", "s7")
	equalList(t, "the groups", each(inputsOf(r, protocol.Export), func(in protocol.OutputInput) int { return in.Group }), 0, 1)

	var result api.Result
	if err := r.env.GetWorkflowResult(&result); err != nil {
		t.Fatal(err)
	}
	equal(t, "the result", result, api.Result{Status: api.Completed, CostUSD: 1})
}

func TestOnlyTheFirstActivityOfARunRestoresTheFiles(t *testing.T) {
	r := newRig(t, codon("a"), command("b"), codon("c"))
	r.mustComplete()
	sessions := inputsOf(r, protocol.Session)
	equalList(t, "restores", each(sessions, func(in protocol.SessionInput) bool { return in.Restore }), true, false)
	equal(t, "the conversation before c", sessions[1].Previous, "a")
}

func TestAFalseWhenSkipsTheWholeStep(t *testing.T) {
	r := newRig(t, codon("a", when, rigged, sentinels, outputs(true)))
	script(r, protocol.When, protocol.Outcome{Passed: false})
	r.mustComplete()
	r.wantCalls("Load", "When a", "Seal a skipped", "Finish")
	equal(t, "the seal says why", inputsOf(r, protocol.Seal)[0].WhenFalse, true)
}

func TestAFailedGateStaysOwed(t *testing.T) {
	r := newRig(t, codon("a", outputs(true), ignored), codon("b"))
	script(r, protocol.Gate, protocol.FailRun("the gate is shut"))
	r.mustFail("the gate is shut")
	r.wantCalls("Load", "Session a", "Seal a completed", "Gate a", "Finish")

	sealed := inputsOf(r, protocol.Seal)[0].Next
	r.newWorkflow()
	r.startFrom(sealed)
	r.mustComplete()
	r.wantCalls("Load", "Gate a", "Export a", "Session b", "Seal b completed", "Finish")
}

func TestRefusedWorkGoesToANewConversation(t *testing.T) {
	r := newRig(t, codon("a", accept(1)))
	script(r, protocol.Accept, refuses("too short"), refuses("too long"))
	r.mustFail("a failed after 1 retry: too long")
	r.wantCalls("Load", "Session a", "Accept a", "Seal a error", "Session a", "Accept a", "Seal a error", "Finish")

	second := inputsOf(r, protocol.Session)[1]
	equal(t, "the feedback", second.Feedback, "too short")
	equal(t, "the conversation", second.Conversation, 1)
	equal(t, "the files that it starts over from", second.Rigged.Snapshot, "s1")
}

func TestASessionGetsItsLimits(t *testing.T) {
	r := newRig(t, codon("a", capped(2)))
	r.record.plan.Budget.MaxDollars = 5
	r.mustComplete()
	want := budget.Limits{Dollars: new(2.0), Pools: []budget.Pool{{Dollars: new(5.0)}}}
	equal(t, "the limits", inputsOf(r, protocol.Session)[0].Limits, want)
}

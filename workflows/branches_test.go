package workflows_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// withoutWatching is the run's own activities but Tend, whose number depends on how branches interleave.
func withoutWatching(r *rig) []string {
	return slices.DeleteFunc(r.trace(""), func(line string) bool { return strings.HasPrefix(line, string(protocol.WatchBranches)) })
}

func TestBranchesForkRunAndMerge(t *testing.T) {
	r := newRig(t, parallel("both", codon("a"), command("b")), codon("c"))
	r.mustComplete()
	r.wantCalls("Load", "Fork both", "Tend both", "Join both", "Seal both completed", "Session c", "Seal c completed", "Finish")
	r.wantBranchCalls("both#0", "Load", "Session a#0", "Seal a#0 completed", "EndBranch")
	r.wantBranchCalls("both#1", "Load", "Command b#1", "Seal b#1 completed", "EndBranch")

	first := inputsOf(r, protocol.Command)[0]
	equal(t, "a branch's files", first.From.Snapshot, "s1")
	equal(t, "it restores them", first.Restore, true)
	equal(t, "its owner", first.Branch.Workflow, workflowID)
	equal(t, "the merge is told of an interruption", inputsOf(r, protocol.MergeBranches)[0].WasInterrupted, false)
}

func TestOnlySoManyBranchesRunAtOnce(t *testing.T) {
	r := newRig(t, forEach(2, approval("ok")))
	r.record.items = 3
	r.at(time.Hour, func() { r.answer(api.Approve, "ok#1") })
	r.wantStateAt(90*time.Minute, api.Asking, "ok#0 (approval), ok#2 (approval)")
	r.update(2*time.Hour, api.Reject, "ok#1 has one already, which is approve", api.Answer{ID: "ok#1"})
	r.update(3*time.Hour, api.Approve, "", api.Answer{ID: "ok#2"})
	r.at(4*time.Hour, func() { r.answer(api.Approve, "ok#0") })
	r.mustComplete()
	equalList(t, "asked", timesOf(r, protocol.Ask), 0, 0, time.Hour)
	equalList(t, "answered", stepsOf(r, protocol.Answer), "ok#1", "ok#2", "ok#0")
}

func TestAResumeLeavesFinishedBranchesOut(t *testing.T) {
	r := newRig(t, forEach(1, codon("a")))
	r.record.items = 3
	r.record.finished = 0b101
	r.startFrom(plan.State{At: cursor("each"), Stage: plan.Forked})
	r.mustComplete()
	equal(t, "it resumes", inputsOf(r, protocol.StartBranches)[0].Resumes, true)
	equalList(t, "sessions", stepsOf(r, protocol.Session), "a#1")
}

func TestAFailedBranchLetsRunningOnesFinishAndStartsNoMore(t *testing.T) {
	r := newRig(t, forEach(2, codon("a", retries(1))))
	r.record.items = 3
	scriptAt(r, protocol.Session, "a#0", fails("broken"))
	scriptAt(r, protocol.Session, "a#1", flakes("slow"))
	r.mustFail("a#0 failed: broken")
	r.wantCalls("Load", "Fork each", "Tend each", "Finish")
	r.wantBranchCalls("each#1", "Load", "Session a#1", "Seal a#1 error", "Session a#1", "Seal a#1 completed", "EndBranch")
	r.wantBranchCalls("each#2")
}

func TestAFailedForkOrMergeFailsTheStep(t *testing.T) {
	r := newRig(t, parallel("both", codon("a")))
	script(r, protocol.StartBranches, fails("no items"))
	r.mustFail("both failed: no items")
	r.wantCalls("Load", "Fork both", "Seal both", "Finish")

	r.newWorkflow()
	script(r, protocol.MergeBranches, fails("a conflict"))
	r.mustFail("both failed: a conflict")
	r.wantCalls("Load", "Fork both", "Tend both", "Join both", "Seal both", "Finish")
}

func TestAnAbandonedBranchRecordsNothing(t *testing.T) {
	r := newRig(t, parallel("both", codon("a")))
	script(r, protocol.Session, protocol.Abandonment())
	r.mustFail("the run that this branch belongs to is over")
	r.wantBranchCalls("both#0", "Load", "Session a#0")
}

func TestAnAnswerReachesANestedBranch(t *testing.T) {
	r := newPoolRig(t, parallel("outer", parallel("inner", approval("ok"))))
	r.wantStateAt(time.Hour, api.Asking, "ok#0#0 (approval)")
	r.at(2*time.Hour, func() {
		trace := r.trace("")
		equal(t, "the last activity before the wait", trace[len(trace)-1], "Tend outer rest")
		r.answer(api.Approve, "ok#0#0")
	})
	r.mustComplete()
	equalList(t, "answered", timesOf(r, protocol.Answer), 2*time.Hour)
	equal(t, "its owner", inputsOf(r, protocol.Answer)[0].Branch.Workflow, workflowID)
}

func TestAnUpdateHearsWhatANestedBranchMadeOfItsAnswer(t *testing.T) {
	r := newPoolRig(t, parallel("outer", parallel("inner", approval("ok"))))
	script(r, protocol.Answer, protocol.Reply{Refused: "the files have changed"})
	answer := api.Answer{ID: "ok#0#0"}
	r.update(time.Minute, api.Approve, "the files have changed", answer)
	r.at(2*time.Minute, func() { r.signal(api.Pause) })
	r.update(3*time.Minute, api.Approve, "", answer)
	r.update(4*time.Minute, api.Reject, "has one already, which is approve", answer)
	r.at(time.Hour, func() { r.signal(api.Resume) })
	r.mustComplete()
}

func TestAPauseReachesBranchesAndStartsNoMore(t *testing.T) {
	r := newPoolRig(t, forEach(1, codon("a")))
	r.record.items = 2
	script(r, protocol.Session, hang)
	r.at(time.Minute, func() { r.signal(api.Pause) })
	r.wantStateAt(time.Hour, api.Paused, "")
	r.at(2*time.Hour, func() { r.signal(api.Resume) })
	r.mustComplete()
	r.wantBranchCalls("each#0", "Place", "Load", "Session a#0", "Tend a#0 rest",
		"Place", "Session a#0", "Seal a#0 completed", "EndBranch")
	equalList(t, "sessions", timesOf(r, protocol.Session), 0, 2*time.Hour, 2*time.Hour)
	equalList(t, "pauses in the record", timesOf(r, protocol.SetPaused), time.Minute, 2*time.Hour)
}

func TestWatchingSurvivesAnyNumberOfWorkersAndTakesNoSlot(t *testing.T) {
	r := newPoolRig(t, parallel("both", codon("a", retries(1))))
	script(r, protocol.Session, flakes("slow"))
	script(r, protocol.WatchBranches, died("1", 0), died("2", 0), died("3", 0), died("4", 0), died("5", 0), neverTaken)
	r.mustComplete()
	places := slices.DeleteFunc(callsOf(r, protocol.Place), func(c call) bool { return c.branch() != "" })
	last := places[len(places)-1]
	equal(t, "where it looks", last.options.TaskQueue, api.TaskQueue)
	equal(t, "it only watches", last.input.(protocol.PlaceInput).WatchesBranches, true)
}

func TestAWaitingBranchHearsOfAnAmendedSignal(t *testing.T) {
	r := newRig(t, parallel("both", approval("ok")))
	r.at(time.Hour, func() { r.signal(protocol.Amended) })
	r.wantStateAt(90*time.Minute, api.Asking, "ok#0 (approval)")
	r.at(2*time.Hour, func() { r.answer(api.Approve, "ok#0") })
	r.mustComplete()
	r.wantBranchCalls("both#0", "Load", "Ask ok#0 approval", "Load", "Answer ok#0 approve", "Seal ok#0 completed", "EndBranch")
}

func TestALongHistoryWaitsForRunningBranches(t *testing.T) {
	r := newRig(t, forEach(1, approval("ok")))
	r.record.items = 2
	r.at(time.Hour, func() {
		r.env.SetContinueAsNewSuggested(true)
		r.answer(api.Approve, "ok#0")
	})
	r.mustContinueAsNew()

	r.record.finished = 0b01
	r.at(time.Hour, func() { r.answer(api.Approve, "ok#1") })
	r.mustComplete()
	equalList(t, "the run", withoutWatching(r), "Load", "Fork each", "Join each", "Seal each completed", "Finish")
	equalList(t, "asked", stepsOf(r, protocol.Ask), "ok#1")
}

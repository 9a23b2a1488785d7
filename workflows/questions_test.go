package workflows_test

import (
	"strings"
	"testing"
	"time"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

func TestAnApprovalBySignal(t *testing.T) {
	for name, arg := range map[string]any{"an answer": api.Answer{ID: "ok"}, "an id alone": "ok"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, approval("ok"), codon("a"))
			r.at(time.Minute, func() {
				r.answer(api.Approve, "another")
				r.answer(api.Release, "ok")
				r.env.SignalWorkflow(api.Approve, 7)
			})
			r.wantStateAt(time.Hour, api.Asking, "ok (approval)")
			r.at(72*time.Hour, func() { r.env.SignalWorkflow(api.Approve, arg) })
			r.mustComplete()
			r.wantCalls("Load", "Ask ok approval", "Answer ok approve", "Seal ok completed", "Session a", "Seal a completed", "Finish")
		})
	}
}

func TestAnUpdateHearsWhatBecameOfItsAnswer(t *testing.T) {
	r := newRig(t, approval("ok"))
	script(r, protocol.Answer, protocol.Reply{Refused: "the files have changed"})
	r.update(1*time.Minute, api.Approve, `no step "another" is waiting`, api.Answer{ID: "another"})
	r.update(2*time.Minute, api.Release, "ok is not waiting for release", api.Answer{ID: "ok"})
	r.update(3*time.Minute, api.Approve, "the files have changed", api.Answer{ID: "ok"})
	r.update(4*time.Minute, api.Approve, "", api.Answer{ID: "ok", Note: strings.Repeat("long ", 10_000)})
	r.mustComplete()
	r.wantCalls("Load", "Ask ok approval", "Answer ok approve", "Answer ok approve", "Seal ok completed", "Finish")

	last := inputsOf(r, protocol.Answer)[1]
	equal(t, "refusals", last.Asked.Refusals, 1)
	if size := len(last.Answer.Note); size == 0 || size > protocol.MaxMessage+100 {
		t.Errorf("the note has %d bytes", size)
	}
}

func TestTheFirstAnswerCounts(t *testing.T) {
	r := newRig(t, approval("ok"), codon("a"))
	r.at(time.Minute, func() {
		r.answer(api.Reject, "ok")
		r.answer(api.Approve, "ok")
	})
	r.mustFail("ok failed: the answer is reject")
	r.wantCalls("Load", "Ask ok approval", "Answer ok reject", "Seal ok error", "Finish")
}

func TestAQuestionExpiresOnTimeDespiteAPause(t *testing.T) {
	r := newRig(t, approval("ok"))
	r.record.answerWithin = 72 * time.Hour
	r.at(time.Hour, func() { r.signal(api.Pause) })
	r.at(2*time.Hour, func() { r.signal(api.Resume) })
	r.mustFail("the answer is expire")
	equalList(t, "asked", timesOf(r, protocol.Ask), 0)
	equalList(t, "expired", timesOf(r, protocol.Answer), 72*time.Hour)
}

func TestAnAnswerInTimeCountsAfterAPause(t *testing.T) {
	r := newRig(t, approval("ok"))
	r.record.answerWithin = time.Hour
	r.at(time.Minute, func() { r.signal(api.Pause) })
	r.at(2*time.Minute, func() { r.answer(api.Approve, "ok") })
	r.at(2*time.Hour, func() { r.signal(api.Resume) })
	r.mustComplete()
	r.wantCalls("Load", "Ask ok approval", "Hold true", "Ask ok approval", "Hold false",
		"Answer ok approve", "Seal ok completed", "Finish")
	equal(t, "what the record was given in the pause", *inputsOf(r, protocol.Ask)[1].Given, api.Answer{ID: "ok", Verb: api.Approve})
}

func TestAResetForgetsAnAnswer(t *testing.T) {
	r := newRig(t, approval("ok"))
	r.at(time.Minute, r.record.reset)
	r.update(2*time.Minute, api.Approve, "the question has been withdrawn", api.Answer{ID: "ok"})
	r.update(time.Hour, api.Approve, "", api.Answer{ID: "ok"})
	r.mustComplete()
	r.wantCalls("Load", "Ask ok approval", "Answer ok approve",
		"Load", "Ask ok approval", "Answer ok approve", "Seal ok completed", "Finish")
}

func TestABlockedStepStartsAfreshFromItsRepair(t *testing.T) {
	r := newRig(t, codon("a", blocks))
	script(r, protocol.Session, fails("one"), fails("two"), fails("three"))
	for hour := range time.Duration(3) {
		r.at((hour+1)*time.Hour, func() { r.answer(api.Release, "a") })
	}
	r.mustComplete()
	equalList(t, "questions", each(inputsOf(r, protocol.Ask), func(in protocol.AskInput) protocol.Question { return in.Question }),
		protocol.Question{ID: "a", Kind: event.Blocked, Number: 1, Message: "one"},
		protocol.Question{ID: "a", Kind: event.Blocked, Number: 2, Message: "two", StopOnly: true},
		protocol.Question{ID: "a", Kind: event.Blocked, Number: 3, Message: "three"})
	second := inputsOf(r, protocol.Session)[1]
	equal(t, "the files", second.From.Snapshot, "repaired")
	equal(t, "the attempt", second.Attempt, 2)
	equal(t, "the conversation", second.Conversation, 1)
}

func TestARepairThatIsAcceptedNeedsNoAgent(t *testing.T) {
	r := newRig(t, codon("a", blocks, accept(0)))
	script(r, protocol.Accept, refuses("wrong"))
	r.at(time.Hour, func() { r.answer(api.Release, "a") })
	r.mustComplete()
	r.wantCalls("Load", "Session a", "Accept a", "Seal a error", "Ask a blocked", "Answer a release",
		"Accept a", "Seal a completed", "Finish")
	equal(t, "sealed as repaired", inputsOf(r, protocol.Seal)[1].Repaired != nil, true)
}

func TestARepairThatIsNotEnoughGoesToTheAgent(t *testing.T) {
	r := newRig(t, codon("a", blocks, accept(0)))
	script(r, protocol.Accept, refuses("wrong"), refuses("still wrong"))
	r.at(time.Hour, func() { r.answer(api.Release, "a") })
	r.mustComplete()
	second := inputsOf(r, protocol.Session)[1]
	equal(t, "the feedback", second.Feedback, "still wrong")
	equal(t, "the attempt", second.Attempt, 2)
}

func TestARepairedRigIsNotMistakenForWork(t *testing.T) {
	r := newRig(t, codon("a", rigged, blocks, accept(0)))
	script(r, protocol.Rig, fails("no such file"))
	r.at(time.Hour, func() { r.answer(api.Release, "a") })
	r.mustComplete()
	r.wantCalls("Load", "Rig a", "Seal a", "Ask a blocked", "Answer a release",
		"Rig a", "Seal a rig-setup", "Session a", "Accept a", "Seal a completed", "Finish")
}

func TestAnUncertainEffectWaitsForAPerson(t *testing.T) {
	r := newRig(t, command("pay"))
	script(r, protocol.Command, protocol.Outcome{Uncertain: "it was interrupted"})
	r.update(time.Minute, api.Resolve, "resolved as completed or as absent", api.Answer{ID: "pay"})
	r.update(time.Hour, api.Resolve, "", api.Answer{ID: "pay", Outcome: api.Absent})
	r.mustComplete()
	r.wantCalls("Load", "Command pay", "Ask pay uncertain", "Answer pay resolve", "Command pay", "Seal pay completed", "Finish")
}

func TestEachExternalJobHasItsOwnID(t *testing.T) {
	r := newRig(t, codon("a", external, accept(1)))
	script(r, protocol.Accept, refuses("try again"))
	closeJob := func(n int) func() {
		return func() {
			id := inputsOf(r, protocol.Ask)[n].Question.ID
			r.env.SignalWorkflow(event.Close, api.Answer{ID: id, Outcome: api.Completed})
		}
	}
	r.at(1*time.Hour, closeJob(0))
	r.at(2*time.Hour, closeJob(0))
	r.at(3*time.Hour, closeJob(1))
	r.mustComplete()
	equalList(t, "closed", timesOf(r, protocol.Answer), time.Hour, 3*time.Hour)
	equal(t, "the second job's message", inputsOf(r, protocol.Ask)[1].Question.Message, "try again")
	equal(t, "sessions", len(callsOf(r, protocol.Session)), 0)
}

func TestTheSecondAnswerIsToldOfTheFirst(t *testing.T) {
	r := newRig(t, approval("ok"), approval("next"))
	yes := api.Answer{ID: "ok", Note: "checked"}
	const first = `ok has one already, which is approve, with the note "checked"`
	r.at(time.Minute, func() { r.signal(api.Pause) })
	r.update(2*time.Minute, api.Approve, "", yes)
	r.update(3*time.Minute, api.Reject, first, api.Answer{ID: "ok"})
	r.update(4*time.Minute, api.Approve, "", yes)
	r.at(time.Hour, func() { r.signal(api.Resume) })
	r.update(2*time.Hour, api.Reject, first, api.Answer{ID: "ok"})
	r.update(3*time.Hour, api.Approve, "", yes)
	r.update(4*time.Hour, api.Approve, "", api.Answer{ID: "next"})
	r.mustComplete()
	equalList(t, "judged", timesOf(r, protocol.Answer), time.Hour, 4*time.Hour)
}

func TestAnUpdateIsToldWhenTheRecordHadAnotherAnswer(t *testing.T) {
	r := newRig(t, approval("ok"))
	script(r, protocol.Answer, protocol.Reply{Instead: &api.Answer{ID: "ok", Verb: api.Approve}})
	r.update(time.Minute, api.Reject, "has one already, which is approve", api.Answer{ID: "ok"})
	r.mustComplete()
}

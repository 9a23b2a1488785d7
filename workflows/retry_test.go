package workflows_test

import (
	"testing"
	"time"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

func TestAFailureFailsTheRunByDefault(t *testing.T) {
	r := newRig(t, codon("a", sentinels), codon("b"))
	script(r, protocol.Session, flakes("overloaded"))
	r.mustFail("a failed: overloaded")
	r.wantCalls("Load", "Session a", "Seal a error", "Sentinels a", "Finish")
	failure := inputsOf(r, protocol.Finish)[0].Failure
	equal(t, "the event", failure, &event.Error{Message: "a failed: overloaded", Fatal: true, Severity: event.Fatal, Codon: "a"})
	equal(t, "the state", r.status().State, api.Failed)
}

func TestAnIgnoredFailureExportsNothing(t *testing.T) {
	r := newRig(t, codon("a", ignored, outputs(false)), codon("b", ignored, rigged), command("c", ignored, when))
	script(r, protocol.Session, fails("no"))
	script(r, protocol.Rig, fails("no"))
	script(r, protocol.When, fails("no"))
	r.mustComplete()
	r.wantCalls("Load", "Session a", "Seal a error", "Rig b", "Seal b", "When c", "Seal c", "Finish")
}

func TestRetriesBackOffAndThenGiveUp(t *testing.T) {
	r := newRig(t, codon("a", retries(2)))
	script(r, protocol.Session, flakes("one"), flakes("two"), flakes("three"))
	r.wantStateAt(time.Minute, api.Waiting, "")
	r.mustFail("a failed after 2 retries: three")

	sessions := callsOf(r, protocol.Session)
	for i, least := range []time.Duration{100 * time.Second, 200 * time.Second} {
		waited := sessions[i+1].time - sessions[i].time
		if waited < least || waited > least*11/10 {
			t.Errorf("retry %d came after %s, want %s and up to a tenth more", i+1, waited, least)
		}
		equal(t, "the time that is charged", inputsOf(r, protocol.Seal)[i].Wait.Charged, waited)
	}
	inputs := inputsOf(r, protocol.Session)
	equalList(t, "attempts", each(inputs, func(in protocol.SessionInput) int { return in.Attempt }), 1, 2, 3)
	equalList(t, "files", each(inputs, func(in protocol.SessionInput) string { return in.From.Snapshot }), "", "s1", "s2")
	// The second attempt continued the conversation, and got nowhere.
	equalList(t, "conversations", each(inputs, func(in protocol.SessionInput) int { return in.Conversation }), 0, 0, 1)
}

func TestAFailureThatCannotMendIsNotRetried(t *testing.T) {
	r := newRig(t, codon("a", retries(2)))
	script(r, protocol.Session, fails("bad key"))
	r.mustFail("a failed: bad key")
	r.wantCalls("Load", "Session a", "Seal a error", "Finish")
}

func TestEachStepHasItsOwnRetries(t *testing.T) {
	r := newRig(t, codon("a", retries(1)), codon("b", retries(1)))
	script(r, protocol.Session, flakes("no"), usual, flakes("no"))
	r.mustComplete()
	equalList(t, "attempts", each(inputsOf(r, protocol.Session), func(in protocol.SessionInput) int { return in.Attempt }), 1, 2, 1, 2)
}

func quotaLiftsAt(when time.Duration) reply {
	return protocol.Outcome{Failure: &event.Failure{Message: "out of quota", ResetAt: start.Add(when)}}.Err()
}

func TestAQuotaIsWaitedOutForUpToADay(t *testing.T) {
	r := newRig(t, codon("a"))
	script(r, protocol.Session, quotaLiftsAt(5*time.Hour), quotaLiftsAt(30*time.Hour))
	r.mustFail("a failed: out of quota")
	equalList(t, "sessions", timesOf(r, protocol.Session), 0, 5*time.Hour)
	equal(t, "the wait", inputsOf(r, protocol.Seal)[0].Wait, protocol.Wait{
		Until:  start.Add(5 * time.Hour),
		Reason: "Waiting until 2030-01-01 05:00:00 UTC, when the provider's limit lifts; a goes on then",
	})
}

func TestAnAmendmentEndsAQuotaWaitButAPauseDoesNot(t *testing.T) {
	r := newRig(t, codon("a"))
	script(r, protocol.Session, quotaLiftsAt(5*time.Hour))
	r.at(time.Hour, func() { r.signal(api.Pause) })
	r.at(2*time.Hour, func() { r.signal(api.Resume) })
	r.at(3*time.Hour, func() { r.amend(codon("a")) })
	r.mustComplete()
	equalList(t, "sessions", timesOf(r, protocol.Session), 0, 3*time.Hour)
}

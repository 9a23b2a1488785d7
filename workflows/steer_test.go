package workflows_test

import (
	"slices"
	"testing"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

func TestAPauseInterruptsASession(t *testing.T) {
	for name, send := range map[string]func(r *rig, when time.Duration, verb string){
		"signal": func(r *rig, when time.Duration, verb string) { r.at(when, func() { r.signal(verb) }) },
		"update": func(r *rig, when time.Duration, verb string) { r.update(when, verb, "") },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, codon("a"))
			script(r, protocol.Session, hang)
			send(r, time.Minute, api.Pause)
			r.wantStateAt(time.Hour, api.Paused, "")
			send(r, 2*time.Hour, api.Resume)
			r.mustComplete()
			r.wantCalls("Load", "Session a", "Hold true", "Hold false", "Session a", "Seal a completed", "Finish")
			equalList(t, "sessions", timesOf(r, protocol.Session), 0, 2*time.Hour)
			equal(t, "told of an interruption", inputsOf(r, protocol.Session)[1].WasInterrupted, true)
		})
	}
}

func TestSignalsKeepTheirOrder(t *testing.T) {
	r := newRig(t, approval("ok"))
	r.at(time.Minute, func() {
		r.env.SignalWorkflowSkippingWorkflowTask(api.Resume, nil)
		r.env.SignalWorkflowSkippingWorkflowTask("not one of ours", nil)
		r.signal(api.Pause)
	})
	r.wantStateAt(2*time.Minute, api.Paused, "ok (approval)")
	r.at(3*time.Minute, func() {
		r.env.SignalWorkflowSkippingWorkflowTask(api.Pause, nil)
		r.signal(api.Resume)
	})
	r.wantStateAt(4*time.Minute, api.Asking, "ok (approval)")
	r.at(5*time.Minute, func() { r.answer(api.Approve, "ok") })
	r.mustComplete()
}

func TestARunThatTheRecordSaysIsPausedWaits(t *testing.T) {
	r := newRig(t, codon("a"))
	r.record.paused = true
	r.at(time.Hour, func() { r.signal(api.Resume) })
	r.mustComplete()
	equalList(t, "sessions", timesOf(r, protocol.Session), time.Hour)
}

func TestASkipSealsTheCodonAndExportsNothing(t *testing.T) {
	r := newRig(t, codon("a", outputs(false), sentinels), codon("b"))
	script(r, protocol.Session, hang)
	r.at(time.Minute, func() { r.signal(api.Skip) })
	r.mustComplete()
	r.wantCalls("Load", "Session a", "Seal a skipped", "Sentinels a", "Session b", "Seal b completed", "Finish")
}

func TestASkipEndsAWait(t *testing.T) {
	r := newRig(t, codon("a", retries(1)), codon("b", blocks))
	script(r, protocol.Session, flakes("no"), fails("no"))
	r.update(time.Minute, api.Skip, "")
	r.update(time.Hour, api.Skip, "")
	r.mustComplete()
	r.wantCalls("Load", "Session a", "Seal a error", "Seal a skipped",
		"Session b", "Seal b error", "Ask b blocked", "Seal b skipped", "Finish")
}

func TestWhatCannotBeSkipped(t *testing.T) {
	for refusal, step := range map[string]plan.Step{
		"a is sealed and owes its gate": codon("a", outputs(true)),
		"a is an approval":              approval("a"),
		"a is a parallel step":          parallel("a", approval("b")),
		"no codon is running":           codon("a", archives),
	} {
		t.Run(refusal, func(t *testing.T) {
			r := newRig(t, step)
			script(r, protocol.Gate, hang)
			script(r, protocol.Archive, hang)
			r.update(time.Minute, api.Skip, refusal)
			r.at(2*time.Minute, func() { r.signal(api.Skip) })
			r.at(3*time.Minute, r.env.CancelWorkflow)
			if err := r.run(); !temporal.IsCanceledError(err) {
				t.Errorf("the run ended with %v, want it cancelled", err)
			}
			if slices.Contains(r.trace(""), "Seal a skipped") {
				t.Error("the signal skipped it")
			}
		})
	}
}

func TestStepwisePausesBetweenSteps(t *testing.T) {
	r := newRig(t, codon("a"), codon("b"), codon("c"), codon("d"))
	r.at(0, func() { r.signal(protocol.Stepwise) })
	r.at(time.Hour, func() { r.signal(api.Resume) })
	r.at(2*time.Hour, func() {
		r.signal(protocol.Autostart)
		r.signal(api.Resume)
	})
	r.mustComplete()
	equalList(t, "sessions", timesOf(r, protocol.Session), 0, time.Hour, 2*time.Hour, 2*time.Hour)
}

func TestACancelledRunRecordsItsEnd(t *testing.T) {
	r := newRig(t, codon("a"), codon("b"))
	script(r, protocol.Session, hang)
	r.at(time.Minute, r.env.CancelWorkflow)
	if err := r.run(); !temporal.IsCanceledError(err) {
		t.Errorf("the run ended with %v, want it cancelled", err)
	}
	r.wantCalls("Load", "Session a", "Finish")
	equal(t, "the message", inputsOf(r, protocol.Finish)[0].Failure.Message, "The run was cancelled")
}

func TestACancelledRunWaitsForNoSlot(t *testing.T) {
	r := newPoolRig(t, codon("a"))
	script(r, protocol.Session, neverTaken)
	script(r, protocol.Place, usual, hang)
	r.wantStateAt(time.Minute, api.Queued, "")
	r.at(time.Hour, r.env.CancelWorkflow)
	if err := r.run(); !temporal.IsCanceledError(err) {
		t.Errorf("the run ended with %v, want it cancelled", err)
	}
	r.wantCalls("Open", "Place", "Load", "Session a", "Place")
}

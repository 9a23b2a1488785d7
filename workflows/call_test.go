package workflows_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hankloom/hankloom/internal/plan/protocol"
)

func queuesOf[In, Out any](r *rig, activity protocol.Activity[In, Out]) []string {
	return each(callsOf(r, activity), func(c call) string { return c.options.TaskQueue })
}

func TestACrashIsNotAFailure(t *testing.T) {
	r := newRig(t, codon("a"))
	script(r, protocol.Session, died("1", 0), protocol.Interruption(protocol.Heartbeat{Worker: "2"}))
	r.mustComplete()
	r.wantCalls("Load", "Session a", "Session a", "Session a", "Seal a completed", "Finish")
	sessions := inputsOf(r, protocol.Session)
	equalList(t, "told so", each(sessions, func(in protocol.SessionInput) bool { return in.WasInterrupted }), false, true, true)
	equal(t, "the attempt", sessions[2].Attempt, 1)
	equal(t, "the seal is told so", inputsOf(r, protocol.Seal)[0].WasInterrupted, false)
}

func TestAStepThatKillsItsWorkersFailsTheRun(t *testing.T) {
	r := newRig(t, codon("a", retries(3)))
	// The third gets somewhere, which starts the count again.
	script(r, protocol.Session, died("1", 0), died("2", 0), died("3", 1), died("4", 1), died("5", 1), died("6", 1), died("7", 1))
	r.mustFail(`The worker died 5 times at "a" without progress`)
	equal(t, "sessions", len(callsOf(r, protocol.Session)), 7)
}

func TestFaultsAreTriedForAboutAnHour(t *testing.T) {
	r := newRig(t, command("a", ignored))
	script(r, protocol.Command, slices.Repeat([]reply{fault}, 100)...)
	r.mustFail("the disk is full")
	times := timesOf(r, protocol.Command)
	equalList(t, "the first tries", times[:4], 0, time.Second, 3*time.Second, 7*time.Second)
	equal(t, "tries", len(times), 61)
	equal(t, "the last", times[60], 55*time.Minute+3*time.Second)
}

func TestAPoolRunIsOpenedAndPlacedOnce(t *testing.T) {
	r := newPoolRig(t, codon("a"))
	r.record.opened.Needs = protocol.Needs{Tools: []string{"jq"}}
	r.mustComplete()
	r.wantCalls("Open", "Place", "Load", "Session a", "Seal a completed", "Finish")
	equalList(t, "where it looks", queuesOf(r, protocol.Place), "hankloom/place")
	equalList(t, "what it needs", inputsOf(r, protocol.Place)[0].Needs.Tools, "jq")
	equalList(t, "where it works", queuesOf(r, protocol.Session), "worker-1")
	equal(t, "the status", r.status().Queue, "worker-1")
	if key := inputsOf(r, protocol.Load)[0].Execution; !strings.HasPrefix(key, workflowID+".") {
		t.Errorf("the execution is %q, which does not start with the workflow's id", key)
	}
}

func TestAHankThatCannotBeOpenedFailsAtOnce(t *testing.T) {
	r := newPoolRig(t, codon("a"))
	script(r, protocol.Open, protocol.FailRun("there is no hank.json"))
	r.mustFail("there is no hank.json")
	r.wantCalls("Open")
}

func TestFailover(t *testing.T) {
	const (
		find    = "hankloom/place"
		confirm = "worker-1"
	)
	for name, c := range map[string]struct {
		session reply
		// confirmation is the reply of a worker that is asked whether it is still there.
		confirmation reply
		places       []string
		// next is the worker of the second session. Each Place that succeeds uses a number.
		next        string
		interrupted bool
	}{
		"a task that nobody takes": {session: neverTaken, places: []string{find, find}, next: "worker-2"},
		"a worker that comes back": {session: died("1", 0), places: []string{find, confirm}, next: "worker-1", interrupted: true},
		"a worker that is gone": {
			session: died("1", 0), confirmation: neverTaken,
			places: []string{find, confirm, find}, next: "worker-2", interrupted: true,
		},
		"a worker that restarts": {
			session: protocol.Interruption(protocol.Heartbeat{Orderly: true}),
			places:  []string{find}, next: "worker-1", interrupted: true,
		},
		"a worker that leaves": {
			session: protocol.Interruption(protocol.Heartbeat{Orderly: true, Leaving: true}),
			places:  []string{find, find}, next: "worker-2", interrupted: true,
		},
		"a faulty machine": {session: fault, places: []string{find, find}, next: "worker-2", interrupted: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newPoolRig(t, codon("a"))
			script(r, protocol.Session, c.session)
			script(r, protocol.Place, usual, c.confirmation)
			r.mustComplete()
			equal(t, "where it looks", queuesOf(r, protocol.Place), c.places)
			equalList(t, "where it works", queuesOf(r, protocol.Session), "worker-1", c.next)
			equal(t, "told of an interruption", inputsOf(r, protocol.Session)[1].WasInterrupted, c.interrupted)
		})
	}
}

func TestWorkThatHasBegunIsPlacedFirst(t *testing.T) {
	r := newPoolRig(t, codon("a"))
	script(r, protocol.Session, neverTaken)
	r.mustComplete()
	equalList(t, "priorities", each(callsOf(r, protocol.Place), func(c call) int { return c.options.Priority.PriorityKey }), 0, 1)
}

func TestTheWorkerIsConfirmedAfterALongWait(t *testing.T) {
	r := newPoolRig(t, codon("a", retries(1)))
	script(r, protocol.Session, flakes("no"))
	r.mustComplete()
	r.wantCalls("Open", "Place", "Load", "Session a", "Seal a error", "Place", "Session a", "Seal a completed", "Finish")
	equalList(t, "where it looks", queuesOf(r, protocol.Place), "hankloom/place", "worker-1")
}

func TestOtherNeedsCallForAnotherWorker(t *testing.T) {
	r := newPoolRig(t, codon("a"))
	script(r, protocol.Open, protocol.Opened{Needs: protocol.Needs{Codex: true}})
	r.mustComplete()
	equalList(t, "where it works", queuesOf(r, protocol.Session), "worker-2")
}

func TestALocalRunHasNoLease(t *testing.T) {
	r := newRig(t, parallel("both", codon("a")))
	r.mustComplete()
	for _, call := range r.calls {
		equal(t, call.String()+": the heartbeat timeout", call.options.HeartbeatTimeout, 0)
	}
}

func TestTheLeaseTimesActivitiesOut(t *testing.T) {
	for seconds, want := range map[float64]time.Duration{0: 15 * time.Second, 42.5: 42500 * time.Millisecond} {
		r := newPoolRig(t, parallel("both", codon("a")))
		r.record.opened.LeaseSeconds = seconds
		r.mustComplete()
		r.wantBranchCalls("both#0", "Place", "Load", "Session a#0", "Seal a#0 completed", "EndBranch")
		for _, call := range r.calls {
			if call.name == string(protocol.Open) || call.name == string(protocol.Place) {
				continue
			}
			equal(t, call.String()+": the heartbeat timeout", call.options.HeartbeatTimeout, want)
			equal(t, call.String()+": the timeout to start", call.options.ScheduleToStartTimeout, want)
		}
	}
}

func TestALocalRunWaitsForItsWorkerForEver(t *testing.T) {
	r := newRig(t, codon("a"))
	r.mustComplete()
	equal(t, "the timeout to start", callsOf(r, protocol.Session)[0].options.ScheduleToStartTimeout, 0)
}

package worker

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

func requestFor(workflow string) slotRequest {
	return slotRequest{claim: claimOf(workflow), workflow: workflow}
}

func TestSlotsKeepToTheirCapacity(t *testing.T) {
	table := newSlotTable(1)
	first := table.enter(requestFor("a"))
	equal(t, "a second activity's slot", table.enter(requestFor("a")), first)
	equal(t, "another execution's slot", table.enter(requestFor("b")), nil)

	table.leave(first, true)
	equal(t, "slots in use while one activity still waits", table.used(), 1)
	table.leave(first, true)
	equal(t, "slots in use", table.used(), 0)
	if table.enter(requestFor("b")) == nil {
		t.Error("the freed slot was not given out")
	}
}

func TestWatchingBranchesTakesNoSlot(t *testing.T) {
	table := newSlotTable(1)
	table.enter(requestFor("parent"))
	_, freed := table.reserve(requestFor("branch"))

	watch := requestFor("parent")
	watch.watches = true
	table.enter(watch)
	select {
	case <-freed:
	default:
		t.Error("the waiting branch was not told of the room")
	}
	reserved, _ := table.reserve(requestFor("branch"))
	equal(t, "the branch has the slot", reserved, true)

	stop := requestFor("parent")
	stop.stopsBranches = true
	equal(t, "the parent may stop its branches", table.enter(stop) != nil, true)
	equal(t, "the parent may do other work", table.enter(requestFor("parent")) != nil, false)
	stop.claim = claimOf("stranger")
	equal(t, "one that watches nothing may jump the queue", table.enter(stop) != nil, false)
}

// bareWorker has no folder and no store, so that a test can use a fake clock.
func bareWorker(t *testing.T) testWorker {
	env := &environment{options: Options{Name: "A"}, draining: make(chan struct{})}
	return testWorker{poolWorker: &poolWorker{env: env, queue: "own", slots: newSlotTable(1), newer: newNewerWork("A")}, t: t}
}

func TestPlaceWaitsAMomentForASlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := bareWorker(t)
		held := w.slots.enter(requestFor("a"))
		must(t, w.tryPlace(claimOf("a")))
		wantRefusal(t, w.tryPlace(claimOf("b")), "NotPlaced", "the worker A has no free slot")

		time.AfterFunc(placePatience/2, func() { w.slots.leave(held, true) })
		queue, err := w.place(task{workflow: "b"}, protocol.PlaceInput{Claim: claimOf("b")})
		must(t, err)
		equal(t, "the queue", queue, "own")
	})
}

func TestPlaceNamesWhatTheWorkerLacks(t *testing.T) {
	w := bareWorker(t)
	in := protocol.PlaceInput{Claim: claimOf("a"), Needs: protocol.Needs{Env: []string{"REPORT_TOKEN"}}}
	_, err := w.place(task{workflow: "a"}, in)
	wantRefusal(t, err, "NotPlaced", "the worker A lacks REPORT_TOKEN")
	equal(t, "slots in use", w.slots.used(), 0)

	w.env.options.Environ = []string{"REPORT_TOKEN=x"}
	_, err = w.place(task{workflow: "a"}, in)
	must(t, err)
}

func TestAKeyThatNamesNoFolderGetsNoSlot(t *testing.T) {
	w := bareWorker(t)
	wantErr(t, w.try(protocol.Claim{Execution: "../other"}, nil), execution.ErrElsewhere)
	equal(t, "slots in use", w.slots.used(), 0)
}

func TestADrainingWorkerTakesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := bareWorker(t)
		must(t, w.tryPlace(claimOf("a")))
		close(w.env.draining)
		wantRefusal(t, w.tryPlace(claimOf("a")), "NotPlaced", "no free slot")
		wantErr(t, w.try(claimOf("a"), nil), execution.ErrElsewhere)
	})
}

func TestDrainWaitsForActivitiesButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := newSlotTable(1)
		wait := func(limit time.Duration) time.Duration {
			began := time.Now()
			table.awaitQuiet(limit)
			return time.Since(began).Truncate(time.Second)
		}
		equal(t, "the wait of an empty worker", wait(time.Minute), 0)

		s := table.enter(requestFor("a"))
		equal(t, "the wait with no time to drain", wait(-1), 0)
		equal(t, "the wait for an activity that never ends", wait(time.Minute), time.Minute)
		time.AfterFunc(10*time.Second, func() { table.leave(s, false) })
		equal(t, "the wait for one that ends", wait(time.Minute), 10*time.Second+quietAfter)
	})
}

func TestANewActivityStopsTheLast(t *testing.T) {
	var shared turn
	first, stopFirst := context.WithCancelCause(t.Context())
	endFirst := shared.take(stopFirst)
	context.AfterFunc(first, endFirst)

	end := shared.take(nil)
	wantErr(t, context.Cause(first), execution.ErrTakenOver)
	equal(t, "a turn that is held can be taken", shared.tryTake(), false)
	end()
	equal(t, "a free turn can be taken", shared.tryTake(), true)
}

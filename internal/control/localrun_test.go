package control

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
)

func TestAnotherProcessSteersARun(t *testing.T) {
	w := newWorld(t)
	w.hank(endless("first"), endless("second"), noting("last"))
	run := w.start(usual())
	other := w.find("exec")
	w.await("the first step begins", func() bool { return w.words("begun") == "." })
	equal(t, "the state", w.status(other).State, event.Running)
	equal(t, "the page", other.Info().Page, run.Info().Page)
	if _, busy := errors.AsType[*execution.BusyError](w.runError(usual())); !busy {
		t.Error("a second run was not refused as busy")
	}
	refused(t, other.Delete(w.ctx, true), "is in use by")
	refused(t, run.Next(w.ctx), "a codon is running")

	skipped, err := other.Skip(w.ctx)
	must(t, err)
	equal(t, "the skipped step", skipped, "first")
	w.await("the second step begins", func() bool { return w.words("begun") == ". ." })
	must(t, other.Pause(w.ctx))
	w.awaitState(other, Paused)
	equal(t, "the state as the run sees it", w.status(run).State, Paused)
	refused(t, other.Resume(w.ctx, Request{Options: execution.Options{MaxDollars: 9}}), "cannot take new settings")
	must(t, other.Resume(w.ctx, Request{}))
	w.awaitState(other, event.Running)

	must(t, other.Cancel(w.ctx))
	says(t, w.finish(run, event.Failed).Failure, "cancelled")
	equal(t, "what ran", w.words("ran"), "")
	refused(t, run.Pause(w.ctx), "is being stopped")
}

func TestAStoppedRunGoesOnWhereItWas(t *testing.T) {
	w := newWorld(t)
	w.hank(noting("a"), endless("wait"), noting("b"))
	run := w.start(usual())
	w.await("the step begins", func() bool { return w.exists("begun") })
	outcome := run.Close()
	must(t, outcome.Err)
	equal(t, "the state", outcome.State, Stopped)

	w.write("go", "")
	must(t, os.RemoveAll(w.path("exec/agentRoot")))
	w.run(usual(), event.Completed)
	says(t, w.noticed(), "The workspace is gone")
	equal(t, "what ran", w.words("ran"), "a b")
	equal(t, "the log", w.words("exec/agentRoot/log.txt"), "a b")
}

func TestARunStaysAfterItsOwnCancel(t *testing.T) {
	w := newWorld(t)
	w.hank(endless("wait"), noting("last"))
	run := w.start(usual())
	w.await("the step begins", func() bool { return w.exists("begun") })
	must(t, run.Cancel(w.ctx))
	equal(t, "the state", w.status(run).State, event.Failed)
	refused(t, run.Cancel(w.ctx), "no codon is running")
	refused(t, errorOf(run.Skip(w.ctx)), "no codon is running")

	w.write("go", "")
	w.hank(endless("wait"), noting("edited"))
	must(t, run.Resume(w.ctx, Request{}))
	w.finish(run, event.Completed)
	equal(t, "what ran, since nobody agreed to the edit", w.words("ran"), "last")
	says(t, fmt.Sprint(journal[event.Info](w, run)), "Going on with the hank as it last ran")
}

func TestAClientStepsThroughARun(t *testing.T) {
	w := newWorld(t)
	w.hank(noting("a"), noting("b"), noting("c"), signOff(), noting("last"))
	req := usual()
	req.Clients.NoAutostart = true
	run := w.start(req)
	rests := 0
	restsAfter := func(log string) {
		t.Helper()
		rests++
		w.await("the run rests", func() bool { return len(journal[event.Idle](w, run)) >= rests })
		equal(t, "the log", w.words("exec/agentRoot/log.txt"), log)
	}
	restsAfter("")
	refused(t, run.Redo(w.ctx), "no codon has run yet")
	must(t, run.Next(w.ctx))
	restsAfter("a")
	must(t, run.Redo(w.ctx))
	restsAfter("a a")

	refused(t, run.StartCodon(w.ctx, "nosuch", false), "has no codon")
	refused(t, run.StartCodon(w.ctx, "last", false), "the approval sign comes first")
	must(t, run.StartCodon(w.ctx, "c", false))
	restsAfter("a a c")

	must(t, errorOf(run.Rollback(w.ctx, Rollback{Point: "a"})))
	restsAfter("a a")
	equal(t, "why it rests", journal[event.Idle](w, run)[rests-1].Reason, event.AfterRollback)
}

func TestRunTimeIDsAreResolved(t *testing.T) {
	w := newWorld(t)
	w.hank(loop("all", 3, noting("work")), forEach("each", `["p"]`, noting("send")))
	checked, err := w.control.Validate(w.ctx, usual())
	must(t, err)
	at, err := cursorOf(checked.Bundle.Hank, "work#2")
	must(t, err)
	equal(t, "the cursor", at, plan.Cursor{{ID: "all", Iteration: 2}, {ID: "work"}})
	for id, refusal := range map[string]string{
		"work": "name it like work#0", "work#3": `no round "3"`, "all": "has no codon", "send#0": "one branch alone",
	} {
		refused(t, errorOf(cursorOf(checked.Bundle.Hank, id)), refusal)
	}
}

package control

import (
	"os"
	"testing"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
)

// afterA has a run stand at the seal of the step "a".
func afterA(c *record.Current) {
	c.Run = "1"
	c.Head.State = plan.State{At: plan.Cursor{{ID: "a"}}, Stage: plan.Done}
}

func TestHankThatLostItsPlaceIsRefused(t *testing.T) {
	w := newWorld(t)
	w.hank(noting("first"), noting("a"), noting("b"))
	e := w.create(usual(), afterA)
	before, err := e.Bundle(w.ctx)
	must(t, err)
	for refusal, steps := range map[string][]string{
		"stands at the codon a":  {noting("first"), noting("renamed"), noting("b")},
		"b now comes before a":   {noting("first"), noting("b"), noting("a")},
		"new now comes before a": {noting("new"), noting("first"), noting("a"), noting("b")},
		"first is sealed":        {noting("a"), noting("first"), noting("b")},
	} {
		w.hank(steps...)
		refused(t, w.amend(agreeing()), refusal, "or start another execution")
	}
	after, err := e.Bundle(w.ctx)
	must(t, err)
	equal(t, "the hank in force", after.Hank.Digest, before.Hank.Digest)
}

func TestAnEditedHankNeedsAYes(t *testing.T) {
	w := newWorld(t)
	w.hank(noting("a"))
	e := w.create(usual(), afterA)
	w.hank(noting("a"), noting("b"))
	refused(t, w.amend(usual()), "pass -y")

	w.control.Confirm = func(string) bool { return true }
	must(t, w.amend(usual()))
	says(t, w.noticed(), "Using the edited hank")
	b, err := e.Bundle(w.ctx)
	must(t, err)
	equal(t, "steps in force", len(b.Hank.Steps), 2)
}

func TestChangedDataAndAnEditedHankEachNeedTheirOwnYes(t *testing.T) {
	w := newWorld(t)
	w.hank(noting("a"))
	w.create(usual(), afterA)
	w.write("data/input.txt", "changed")
	refused(t, w.amend(usual()), "--force")

	req := usual()
	req.IgnoreDataMismatch = true
	w.hank(noting("a"), noting("b"))
	refused(t, w.amend(req), "-y")
	w.hank(noting("a"))
	must(t, w.amend(req))
	must(t, w.amend(usual())) // the changed data is the execution's own from here on
}

func TestAnAmendmentSaysWhatItChanges(t *testing.T) {
	w := newWorld(t)
	w.write("b.md", "Do it")
	w.control.Environ = append(w.control.Environ, "ANTHROPIC_API_KEY=unused", "ANTHROPIC_BASE_URL=http://127.0.0.1:0")
	w.hank(codon("a"), codon("b", `"promptFile": "b.md"`))
	req := agreeing()
	w.create(req, afterA)
	must(t, w.amend(req))
	equal(t, "notices with nothing changed", w.noticed(), "")

	w.write("b.md", "Do it well")
	req.Options.Model = "sonnet"
	req.Options.MaxDollars = 2
	req.Options.MaxTimeSeconds = 90
	must(t, w.amend(req))
	says(t, w.noticed(), "Using the edited b.md", "now use anthropic/claude-sonnet", "The dollar cap is now $2.00", "The time cap is now 90 s")

	w.hank(codon("a"), codon("b", `"promptFile": "b.md"`, rig("true")))
	must(t, w.amend(req))
	says(t, w.noticed(), "b starts over, because it now has a rig")

	must(t, os.Remove(w.path("hank.json")))
	must(t, w.amend(Request{Dir: "exec"}))
	says(t, w.noticed(), "the copy that the execution keeps")
}

func TestEditsAroundAWaitingApproval(t *testing.T) {
	w := newWorld(t)
	w.hank(noting("first"), signOff())
	w.run(usual(), Asking)
	w.hank(noting("first"), noting("check"), signOff(), noting("last"))
	refused(t, w.amend(agreeing()), "check now comes before sign")
	w.hank(noting("first"), signOff(), noting("last"))
	w.run(agreeing(), Asking)

	e := w.find("exec")
	equal(t, "a stopped run goes on by itself", w.answer(e, api.Approve, "sign"), false)
	equal(t, "the state with its answer kept", w.status(e).State, Stopped)
	w.run(usual(), event.Completed)
	equal(t, "what ran", w.words("ran"), "first last")
}

func TestStartedBranchesCannotBeEdited(t *testing.T) {
	w := newWorld(t)
	send := shell("send", `test -e $WORLD/go && echo $HANK_ITEM >> $WORLD/sent`)
	w.hank(forEach("each", `["wrong"]`, noting("a"), noting("b"), send))
	w.run(usual(), event.Failed)
	w.write("go", "")

	w.hank(forEach("each", `["right"]`, noting("a"), noting("b"), send))
	refused(t, w.runError(agreeing()), "the branches of each have started")
	w.hank(forEach("each", `["wrong"]`, noting("a"), signOff(), noting("b"), send))
	refused(t, w.amend(agreeing()), "sign now comes before b")
	equal(t, "sent", w.words("sent"), "")
}

func TestHalfRunLoopCannotBecomeAForEach(t *testing.T) {
	w := newWorld(t)
	w.hank(loop("all", 3, noting("work")), noting("last"))
	w.create(usual(), func(c *record.Current) {
		c.Head.State = plan.State{At: plan.Cursor{{ID: "all"}, {ID: "work"}}, Stage: plan.Done}
	})
	w.hank(forEach("all", `[1, 2, 3]`, noting("work")), noting("last"))
	refused(t, w.amend(agreeing()), "cannot become a forEach step")
}

func TestOutputFolderGivenLateGetsEverything(t *testing.T) {
	w := newWorld(t)
	w.hank(shell("a", "echo a > a.txt", output("a.txt", "true")), shell("b", "echo b > b.txt", output("b.txt", `test -e $WORLD/pass`)))
	w.run(usual(), event.Failed)
	w.write("pass", "")
	req := usual()
	req.Options.Output = "out"
	for _, finished := range []bool{false, true} {
		equal(t, "it was finished already", w.run(req, event.Completed).AlreadyFinished, finished)
		equal(t, "outputs", w.words("out/a.txt")+w.words("out/b.txt"), "ab")
		must(t, os.RemoveAll(w.path("out")))
	}
}

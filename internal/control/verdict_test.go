package control

import (
	"errors"
	"testing"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan/event"
)

func TestAForkKeepsWhatItsOriginalLeftUndone(t *testing.T) {
	w := newWorld(t)
	w.hank(forEach("each", `["p"]`, shell("empty", "true", output("*.pdf", "true"))), noting("last"))
	original := w.run(usual(), event.Completed)
	equal(t, "the original is incomplete", original.Incomplete(), true)

	fork, err := w.find("exec").Fork(w.ctx, "each", Request{Dir: "forked"})
	must(t, err)
	equal(t, "the fork's verdict", *w.run(Request{}.Resuming(fork), event.Completed).Verdict, *original.Verdict)
}

func TestAStoppedExecutionKeepsTheFirstAnswer(t *testing.T) {
	w := newWorld(t)
	w.hank(signOff(), noting("last"))
	w.run(usual(), Asking)
	e := w.find("exec")
	w.answer(e, api.Approve, "sign")
	refused(t, errorOf(e.Answer(w.ctx, api.Answer{Verb: api.Reject, ID: "sign"})), "has one already, which is approve")
	_, err := e.Answer(w.ctx, api.Answer{Verb: api.Approve, ID: "sign"})
	equal(t, "a repeat is told so", errors.Is(err, ErrRepeated), true)
}

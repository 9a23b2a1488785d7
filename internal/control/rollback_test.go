package control

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
)

// threeSteps runs a hank that notes a, b and c, and exports the log to out.
func (w *world) threeSteps() Execution {
	w.hank(noting("a"), noting("b"), noting("c", output("log.txt", "true")))
	req := usual()
	req.Options.Output = "out"
	w.run(req, event.Completed)
	return w.find("exec")
}

// currentSeals lists the steps of the present timeline's checkpoints.
func (w *world) currentSeals(e Execution) string {
	w.t.Helper()
	seals, err := e.Checkpoints(w.ctx)
	must(w.t, err)
	var steps []string
	for _, seal := range seals {
		if seal.Current {
			steps = append(steps, seal.Codon)
		}
	}
	return strings.Join(steps, " ")
}

func TestRollbackGoesBackAndKeepsItsOptions(t *testing.T) {
	w := newWorld(t)
	e := w.threeSteps()
	w.write("exec/agentRoot/stray.txt", "never sealed")
	refused(t, errorOf(e.Rollback(w.ctx, Rollback{Point: "nowhere"})), "hankloom checkpoints")
	equal(t, "the log after the refusal", w.words("exec/agentRoot/log.txt"), "a b c")

	to, err := e.Rollback(w.ctx, Rollback{Point: "a", Request: Request{Options: execution.Options{MaxDollars: 3}}})
	must(t, err)
	equal(t, "the checkpoint's step", to.Codon, "a")
	says(t, w.noticed(), "stray.txt")
	equal(t, "the restored log", w.words("exec/agentRoot/log.txt"), "a")
	equal(t, "the seals that stand", w.currentSeals(e), "a")
	equal(t, "the state", w.status(e).State, Stopped)
	equal(t, "what it undoes", journal[event.RollbackStarted](w, e)[0].CodonsToProcess, []string{"c", "b"})

	equal(t, "Resume asks for a run", errors.Is(e.Resume(w.ctx, Request{}), ErrNotPaused), true)
	w.run(Request{}.Resuming(e), event.Completed)
	says(t, w.noticed(), "The dollar cap is now $3.00")
	equal(t, "what ran", w.words("ran"), "a b c b c")
	equal(t, "the log", w.words("exec/agentRoot/log.txt"), "a b c")
}

func TestRollbackWithOptionsThatDoNotWorkChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.hank(codon("a"), noting("b"))
	req := usual()
	req.Options.Rehearse = true
	w.run(req, event.Completed)
	e := w.find("exec")
	badModel := Request{Options: execution.Options{Model: "nosuch"}}
	refused(t, errorOf(e.Rollback(w.ctx, Rollback{Point: "a", Request: badModel})), "nosuch")
	equal(t, "the seals that stand", w.currentSeals(e), "a b")
	equal(t, "the log", w.words("exec/agentRoot/log.txt"), "b")
	equal(t, "the stored model", w.find("exec").Info().Meta.Options.Model, "")
}

func TestAForkGoesItsOwnWay(t *testing.T) {
	w := newWorld(t)
	e := w.threeSteps()
	l, err := w.control.lock(e.Info().Found, "test")
	must(t, err)
	effect := record.Effect{Step: "send", State: event.Completed}
	must(t, l.Record.AddEffect(effect))
	defer closing(l, &err) // a fork needs no lock on the original

	refused(t, errorOf(e.Fork(w.ctx, "a", Request{Dir: "exec"})), "give the fork another folder")
	refused(t, errorOf(e.Fork(w.ctx, "nowhere", Request{Dir: "fork"})), "hankloom checkpoints")
	refused(t, errorOf(e.Fork(w.ctx, "a", Request{Dir: "fork", Options: execution.Options{Model: "nosuch"}})), "nosuch")
	equal(t, "a refused fork has a folder", w.exists("fork"), false)

	fork, err := e.Fork(w.ctx, "b", Request{Dir: "fork"})
	must(t, err)
	equal(t, "where it is from", w.status(fork).ForkedFrom, e.Info().Meta.ID)
	equal(t, "its name", fork.ShortName(), fork.Info().Meta.ID)
	equal(t, "its workspace", w.words("fork/agentRoot/log.txt"), "a b")
	equal(t, "its data", w.words("fork/agentRoot/read_only_data_source/input.txt"), "the input")
	r, err := record.Read(fork.Info().Dir.State())
	must(t, err)
	equal(t, "the original's effect", r.EffectState(effect), event.Completed)

	w.write("out/log.txt", "the original's")
	w.run(Request{}.Resuming(fork), event.Completed)
	equal(t, "what ran", w.words("ran"), "a b c c")
	equal(t, "its seals", w.currentSeals(fork), "a b c")
	outputs, _ := filepath.Glob(w.path("out/*"))
	equal(t, "files in the original's output folder", len(outputs), 1)
	equal(t, "the original's output", w.words("out/log.txt"), "the original's")
}

func TestReadingAFinishedExecution(t *testing.T) {
	w := newWorld(t)
	w.hank(shell("a", "echo a > log.txt; echo hello"), noting("b", output("log.txt", "true")))
	run := w.start(usual())
	seen := &watcher{}
	outcome := run.Watch(w.ctx, seen)
	must(t, outcome.Err)
	equal(t, "the watcher's run is hosted", seen.info.Hosted, true)
	equal(t, "the outputs", outcome.Outputs, []string{"log.txt"})

	e := w.find("exec")
	again := &watcher{}
	status, err := Watch(w.ctx, e, UntilStopped, again)
	must(t, err)
	equal(t, "the state", status.State, event.Completed)
	equal(t, "the events, live and later", seen.events, again.events)
	rest := &watcher{}
	must(t, e.Events(w.ctx, Span{After: 2}, rest.Event))
	equal(t, "the events after the second", rest.events, again.events[2:])

	var text bytes.Buffer
	must(t, e.Logs(w.ctx, "a", &text))
	says(t, text.String(), "a-command.log <==", "hello")
	refused(t, e.Logs(w.ctx, "nosuch", &text), "there is no log")
	changes, err := e.Diff(w.ctx, "b", "", &text)
	must(t, err)
	equal(t, "the changes", changes, []checkpoint.Change{{Path: "log.txt", Kind: "modified"}})
	says(t, text.String(), " a\n+b\n")
	must(t, errorOf(e.CopyOutputs(w.ctx, w.path("later"), false)))
	equal(t, "the output taken later", w.words("later/log.txt"), "a b")

	equal(t, "suggested codons", len(w.control.SuggestCodons(status.ID)), 2)
	says(t, fmt.Sprint(w.control.SuggestPoints(status.ID)), "{a ", "{b:start ", "{last ")
}

func TestAReplayNeedsNeitherTheHankNorTheData(t *testing.T) {
	w := newWorld(t)
	w.hank(codon("a"))
	req := usual()
	req.Options.Rehearse = true
	original := w.run(req, event.Completed)
	refused(t, errorOf(w.control.PrepareReplay(w.ctx, "exec", Request{Dir: "other"})), "leave out --execution")
	refused(t, errorOf(w.control.PrepareReplay(w.ctx, "data", Request{})), "give --replay the folder")
	must(t, os.Remove(w.path("hank.json")))
	must(t, os.RemoveAll(w.path("data")))

	prepared, err := w.control.PrepareReplay(w.ctx, original.ID, Request{})
	must(t, err)
	outcome := w.run(prepared.Request, event.Completed)
	equal(t, "it is a replay", outcome.Replay, true)
	equal(t, "its codons", len(outcome.Codons), 1)
	must(t, prepared.Delete())
	equal(t, "its folder is there", w.exists(prepared.Request.Dir), false)
}

package e2e

import (
	"strings"
	"testing"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/control/inspect"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
	"github.com/hankloom/hankloom/internal/testing/fakeapi"
)

// threeCodons runs a hank whose files no pattern covers, and returns its API.
func threeCodons(w *world) *fakeapi.Server {
	api := w.serve(signing)
	w.hank(codon("a"), codon("b", rig("mkdir made && echo rig >> log.txt")), codon("c", output("log.txt", "")))
	w.run(0, line("--overwrite-output")...)
	return api
}

func TestRollback(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ point, restored, again string }{
		{"a", "a", "b c"},
		{"b:start", "a rig", "b c"},
		{"c:start", "a rig b", "c"},
		{"last", "a rig b c", ""},
	} {
		t.Run(c.point, func(t *testing.T) {
			w := newWorld(t)
			api := threeCodons(w)
			w.write("exec/agentRoot/stray.txt", "never committed")
			says(t, w.run(1, "rollback", "exec", "--to", c.point, "-m", "nosuch"), "nosuch")
			equal(t, "the log after a refused rollback", words(w.read("exec/agentRoot/log.txt")), words("a rig b c"))
			says(t, w.run(0, "rollback", "exec", "--to", c.point, "--no-continue"), "stray.txt", "as they lay")
			status := report[control.Status](w, "status", "exec")
			equal(t, "codons and outputs that stand", []int{len(status.Codons), len(status.Outputs)}, []int{3 - len(words(c.again)), 0})
			equal(t, "the restored log", words(w.read("exec/agentRoot/log.txt")), words(c.restored))
			equal(t, "the rig's folder is there", w.exists("exec/agentRoot/made"), strings.Contains(c.restored, "rig"))
			equal(t, "a later file is there", w.exists("exec/agentRoot/stray.txt"), false)
			says(t, w.git("exec", "grep", "never committed", "refs/hankloom/rescue"), "stray.txt")

			w.write("exec/agentRoot/hint.txt", "a person's")
			w.run(0, "resume", "exec")
			equal(t, "conversations", starts(api)[3:], words(c.again))
			equal(t, "the output", words(w.read("out/log.txt")), words("a rig b c"))
			equal(t, "the edit after the rollback", w.read("exec/agentRoot/hint.txt"), "a person's")
			equal(t, "seals", w.seals("exec"), words("completed:a rig-setup:b completed:b completed:c"))
			sameMoney(t, "the ledger", report[inspect.Cost](w, "cost", "exec").Total.Dollars, 0.2*float64(len(starts(api))))
			equal(t, "codons in the status", len(report[control.Status](w, "status", "exec").Codons), 3)
			equal(t, "rollbacks", len(all[event.RollbackCompleted](w.journal("exec"))), 1)

			reset := false
			for _, e := range w.temporal("exec").history() {
				reset = reset || e.GetWorkflowTaskFailedEventAttributes().GetNewRunId() != ""
			}
			equal(t, "it was a Temporal Reset", reset, true)
		})
	}
}

func TestOldTimelineIsKept(t *testing.T) {
	w := newWorld(t)
	api := threeCodons(w)
	old := report[[]inspect.Seal](w, "checkpoints", "exec")[2]
	w.run(0, "rollback", "exec", "--to", "a", "-m", "sonnet")
	var current []bool
	for _, seal := range report[[]inspect.Seal](w, "checkpoints", "exec") {
		current = append(current, seal.Current)
	}
	equal(t, "seals on the present timeline", current, []bool{true, false, false, false, true, true, true})

	// The amendment stays, and so does the way back.
	w.git("exec", "checkout", "--detach")
	w.run(0, "rollback", "exec", "--to", old.ID[:8])
	equal(t, "conversations", starts(api), words("a b c b c c"))
	says(t, api.Requests()[len(api.Requests())-1].Model, "sonnet")
	equal(t, "the parent of the last seal", strings.TrimSpace(w.git("exec", "rev-parse", "HEAD^")), old.ID)
	says(t, w.run(1, "rollback", "exec", "--to", "nowhere"), "hankloom checkpoints")
}

func TestDiff(t *testing.T) {
	w := newWorld(t)
	threeCodons(w)
	says(t, w.run(0, "diff", "exec", "b"), " rig\n+b\n")
	says(t, w.run(0, "diff", "exec", "a", "last"), " a\n+rig\n+b\n+c\n")
	equal(t, "the first codon's changes", report[[]checkpoint.Change](w, "diff", "exec", "a"), []checkpoint.Change{{Path: "log.txt", Kind: "added"}})
}

func TestFork(t *testing.T) {
	w := newWorld(t)
	api := threeCodons(w)
	w.write("hankweave.json", `{"outputDirectory": "out"}`)
	w.write("out/log.txt", "the original's")
	original, outputs := w.files("exec"), w.files("out")
	says(t, w.run(0, "fork", "exec", "--from", "b", "-e", "fork", "-m", "sonnet"), "Forked")
	equal(t, "conversations", starts(api), words("a b c c"))
	says(t, api.Requests()[6].Model, "sonnet")
	equal(t, "the fork's workspace", words(w.read("fork/agentRoot/log.txt")), words("a rig b c"))
	equal(t, "the fork's seals", w.seals("fork"), words("completed:a rig-setup:b completed:b completed:c"))
	equal(t, "the original", w.files("exec"), original)
	equal(t, "the original's outputs", w.files("out"), outputs)

	w.run(0, "cleanup", "exec", "-y")
	w.run(0, "rollback", "fork", "--to", "a", "-o", "fork-out")
	equal(t, "the fork's output", words(w.read("fork-out/log.txt")), words("a rig b c"))
}

func TestResetWithTheTemporalProgram(t *testing.T) {
	t.Parallel()
	t.Run("of a finished run", func(t *testing.T) {
		w := newWorld(t)
		api := threeCodons(w)
		f := w.temporal("exec")
		f.resetBefore("Rig b")
		f.close()
		w.run(0, "resume", "exec")
		equal(t, "conversations", starts(api), words("a b c b c"))
		equal(t, "the workspace", words(w.read("exec/agentRoot/log.txt")), words("a rig b c"))
		sameMoney(t, "the ledger", report[inspect.Cost](w, "cost", "exec").Total.Dollars, 1)
	})
	t.Run("of a live run", func(t *testing.T) {
		w := newWorld(t)
		trap := newTrap()
		api := w.serve(trap.holding(at("c", 1), signing))
		w.hank(codon("a"), codon("b"), codon("c", output("log.txt", "")))
		p := w.start(line()...)
		p.await("the trap", trap.isSprung)
		w.temporal("exec").resetBefore("Session b")
		p.wait(0)
		equal(t, "conversations", starts(api), words("a b c b c"))
		equal(t, "the output", w.read("out/log.txt"), "a\nb\nc\n")
	})
}

func TestCancelOrTerminateLeavesAnExecutionThatResumes(t *testing.T) {
	t.Parallel()
	for verb, want := range map[string]string{"cancel": "Canceled", "terminate": "Terminated"} {
		t.Run(verb, func(t *testing.T) {
			w := newWorld(t)
			trap := newTrap()
			api := w.serve(trap.holding(at("b", 1), signing))
			w.hank(codon("a"), codon("b", output("log.txt", "")))
			p := w.start(line()...)
			p.await("the trap", trap.isSprung)
			w.temporal("exec").cli(verb)
			says(t, p.wait(1), verb)
			f := w.temporal("exec")
			equal(t, "the workflow's status", f.status(), want)
			f.close()
			w.run(0, line()...)
			equal(t, "conversations", starts(api), words("a b b"))
			equal(t, "the output", w.read("out/log.txt"), "a\nb\n")
		})
	}
}

func TestNothingGetsPastAGate(t *testing.T) {
	w := newWorld(t)
	api := w.serve(signing)
	w.hank(codon("a", output("log.txt", `echo gate >> "$WORLD/gates"; false`)), codon("b"))
	w.run(1, line()...)
	w.run(1, "rollback", "exec", "--to", "a")
	w.run(1, "fork", "exec", "--from", "last", "-o", "out")
	f := w.temporal("exec")
	f.resetBefore("Finish")
	f.close()
	w.run(1, "resume", "exec")
	equal(t, "gates run", len(words(w.read("gates"))), 4)
	equal(t, "conversations", starts(api), words("a"))
	equal(t, "outputs", w.files("out"), nil)
}

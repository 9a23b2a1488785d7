package e2e

import (
	"strings"
	"testing"

	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/testing/fakeapi"
)

// heard lists the codons whose prompts are in a request's conversation.
func heard(r fakeapi.Request) string {
	var codons []string
	for _, match := range codonInPrompt.FindAllStringSubmatch(r.Prompt, -1) {
		codons = append(codons, match[1])
	}
	return strings.Join(codons, "+")
}

func conversations(api *fakeapi.Server) []string {
	var all []string
	for _, served := range api.Served() {
		all = append(all, heard(served.Request))
	}
	return all
}

func replying(fakeapi.Request) fakeapi.Reply { return fakeapi.Reply{Text: "Done.", Usage: tenCents} }

func TestContinuePrevious(t *testing.T) {
	onBothHarnesses(t, func(t *testing.T, w *world) {
		trap := newTrap()
		api := w.serve(trap.holding(func(r fakeapi.Request) bool { return heard(r) == "a+b+b" }, replying))
		w.hank(codon("a"), shell("between", "true"), loop("twice", 2, "", continuing("b")), codon("c"))
		p := w.start(line()...)
		p.await("reach the trap", trap.isSprung)
		p.kill()
		w.run(0, line()...)
		equal(t, "conversations", conversations(api), words("a a+b a+b+b c"))
		started := all[event.CodonStarted](w.journal("exec"))
		equal(t, "the session that b continues", started[2].PreviousSessionID, started[0].SessionID)

		w.run(0, "rollback", "exec", "--to", "b#0")
		equal(t, "conversations after a rollback", conversations(api)[4:], words("a+b+b c"))
	})
}

func TestNothingToContinue(t *testing.T) {
	w := newWorld(t)
	api := w.serve(func(r fakeapi.Request) fakeapi.Reply {
		if heard(r) == "a+b" {
			return refusal(400, "no")
		}
		return replying(r)
	})
	w.hank(codon("a"), step("loop", "fill", `"name": "fill", "terminateOn": {"type": "contextExceeded"}`, holding(continuing("b", `"onFailure": "ignore"`))),
		codon("c", rig("false"), `"onFailure": "ignore"`), continuing("d", `"onFailure": "retry"`))
	says(t, w.run(1, line()...), "d failed: There is no conversation to continue")
	equal(t, "rounds", endings(w.journal("exec")), words("fill:failure"))
	equal(t, "conversations", conversations(api), words("a"))
}

func TestFillingTheContext(t *testing.T) {
	onBothHarnesses(t, func(t *testing.T, w *world) {
		api := w.serve(func(r fakeapi.Request) fakeapi.Reply {
			if strings.Count(heard(r), "+") >= 3 {
				return refusal(400, "prompt is too long: 210000 tokens > 200000 maximum")
			}
			return replying(r)
		})
		more := `"exhaustWithPrompt": "codon:more <!-- unseen -->"`
		w.hank(
			codon("a"), step("loop", "fill", `"name": "fill", "terminateOn": {"type": "contextExceeded"}`, holding(continuing("x"), continuing("y"))),
			codon("b", more), codon("c", more, `"maxExtensions": 1`),
			codon("d"), loop("plain", 9, "", continuing("e")),
		)
		says(t, w.run(1, line()...), "e#2 failed", "too long")
		equal(t, "conversations", conversations(api), words("a a+x a+x+y b b+more b+more+more c c+more d d+e d+e+e"))
		j := w.journal("exec")
		equal(t, "rounds", endings(j), words("fill: fill:context_exceeded plain: plain:"))
		equal(t, "completed", j.completed(), words("a x#0 y#0 x#1 b c d e#0 e#1"))
		equal(t, "extensions", len(all[event.CodonExtended](j)), 4)
		sameMoney(t, "the cost of b", all[event.CodonCompleted](j)[4].Cost, 0.3)
		for _, r := range api.Requests() {
			omits(t, r.Prompt, "unseen")
		}
	})
}

func TestCompactionEndsALoopButNotItsCodon(t *testing.T) {
	w := newWorld(t)
	overflowed := false
	api := w.serve(func(r fakeapi.Request) fakeapi.Reply {
		if heard(r) == "a+x+x" && !overflowed {
			overflowed = true
			return refusal(400, "prompt is too long: 210000 tokens > 200000 maximum")
		}
		return replying(r)
	})
	w.hank(codon("a"), step("loop", "fill", `"name": "fill", "terminateOn": {"type": "contextExceeded"}`, holding(continuing("x", `"autoCompact": true`))))
	says(t, w.run(0, line()...), "has been compacted")
	equal(t, "rounds", endings(w.journal("exec")), words("fill: fill:context_exceeded"))
	equal(t, "calls, with the summary", len(api.Served()), 4)
}

func TestArchivesAreUndoneByRollback(t *testing.T) {
	w := newWorld(t)
	w.serve(func(r fakeapi.Request) fakeapi.Reply {
		return doing(r, "mkdir -p notes; ls notes > notes/"+codonOf(r)+".md; echo x >> tally")
	})
	w.hank(codon("a", output("notes/a.md", ""), `"archiveOnSuccess": ["notes"]`),
		loop("round", 2, `"archiveOnSuccess": ["tally"],`, codon("b", `"archiveOnSuccess": ["notes/*.md"]`), codon("c")))
	w.run(0, line()...)
	whole := map[string]string{
		"a/notes/a.md": "a.md\n", "round-0/b-0/notes/b.md": "b.md\n", "round-loop/tally": strings.Repeat("x\n", 5),
		"round-1/b-1/notes/b.md": "b.md\nc.md\n", "round-1/b-1/notes/c.md": "c.md\n",
	}
	equal(t, "the archive", w.files("exec/rigArchive"), whole)
	equal(t, "the output", w.read("out/notes/a.md"), "a.md\n")
	equal(t, "events", len(all[event.ArchiveCompleted](w.journal("exec"))), 4)

	w.run(0, "rollback", "exec", "--to", "c#0", "--no-continue")
	equal(t, "the archive after a rollback", len(w.files("exec/rigArchive")), 2)
	equal(t, "the tally", w.read("exec/agentRoot/tally"), strings.Repeat("x\n", 3))
	w.run(0, "resume", "exec")
	equal(t, "the archive made again", w.files("exec/rigArchive"), whole)
	equal(t, "entries of the manifest", strings.Count(w.read("exec/.hankweave/archive-manifest.json"), "sourcePath"), 5)
}

func TestContinuePreviousOnAnotherWorker(t *testing.T) {
	t.Parallel()
	p := newPool(t, newCluster(t), "", replying)
	first := p.worker("first")
	p.hank(codon("a"), step("approval", "sign", `"message": "Go on?"`), continuing("b"))
	says(t, p.run(3, words("submit hank.json data --follow --id talk --task-queue "+p.queue)...), "hankloom approve talk sign")
	first.awaitText("execution left")
	first.kill()
	p.worker("second")
	p.run(0, "approve", "talk", "sign")
	equal(t, "the worker", p.awaitState("talk", "completed").Worker, "second")
	equal(t, "conversations", conversations(p.api), words("a a+b"))
}

package e2e

import (
	"testing"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/control"
)

func (w *world) undone(exec string) []string {
	var all []string
	for _, u := range report[control.Status](w, "status", exec).Verdict.Undone {
		all = append(all, u.Step+":"+u.Kind+":"+u.AllowedBy)
	}
	return all
}

func TestOneVerdictOnEveryFace(t *testing.T) {
	w := newWorld(t)
	w.serve(endless)
	w.hank(
		shell("first", "true"),
		step("forEach", "each", `"items": [1, 2]`, holding(loop("l", 3, "", codon("a", `"budget": {"maxDollars": 0.1}`)))),
		shell("broken", "false", `"onFailure": "ignore"`),
		shell("last", "true", output("*.pdf", "")),
	)
	out := w.run(4, line()...)
	const summary = "Finished, but with work left undone: 2 codons cut short, 2 loops ended early, 1 group of outputs with no file."
	says(t, out, summary, "A cap ended the loop l#1 early", `broken failed. The hank allows it, with onFailure "ignore"`)
	omits(t, out, "completed successfully")
	want := w.undone("exec")
	equal(t, "entries", len(want), 6)
	equal(t, "the last entries", want[4:], words("last:no-outputs: broken:failure-ignored:author"))

	says(t, w.run(4, line()...), summary)
	says(t, w.run(4, "resume", "exec"), summary)
	says(t, w.run(4, "step", "exec"), "done\n", summary)
	says(t, w.run(0, "status", "exec"), summary)
	says(t, w.run(0, "list"), "incomplete")
	w.run(0, words("report exec -o report.html")...)
	says(t, w.unpacked("report.html"), summary, "A cap ended the loop l#1 early")

	w.run(4, words("fork exec --from each -e forked")...)
	equal(t, "the fork's verdict", w.undone("forked"), want)
	w.hank(shell("first", "true"), shell("other", "true"))
	says(t, w.run(0, words("rollback exec --to first --yes")...), "All codons completed successfully")
	equal(t, "the verdict after a rollback", *report[control.Status](w, "status", "exec").Verdict,
		api.Verdict{Complete: true, Summary: "Finished."})
}

func TestTheFirstAnswerToAStoppedRunCounts(t *testing.T) {
	w := newWorld(t)
	w.hank(signOff(), noting("publish"))
	w.run(3, line()...)
	w.run(0, words("approve exec sign --note fine")...)
	for _, status := range []string{"stopped", "finished"} {
		says(t, w.run(1, "reject", "exec", "sign"), `has one already, which is approve, with the note "fine"`)
		says(t, w.run(0, words("approve exec sign --note fine")...), "given already")
		w.run(0, "resume", "exec")
		equal(t, "what ran after the answers to the "+status+" run", w.read("ran"), "publish\n")
	}
}

func TestAnAnswerInAPauseOutlastsACrash(t *testing.T) {
	w := newWorld(t)
	w.hank(step("forEach", "each", `"items": [1]`, holding(signOff())), noting("publish"))
	p := w.start(line("--wait")...)
	p.awaitText("hankloom approve")
	w.run(0, "pause", "exec")
	p.awaitText("Paused")
	w.run(0, "approve", "exec", "sign")
	says(t, w.run(1, "reject", "exec", "sign"), "has one already, which is approve")
	p.kill()
	says(t, w.run(1, "reject", "exec", "sign"), "has one already, which is approve")
	w.run(0, "resume", "exec")
	equal(t, "what ran", w.read("ran"), "publish\n")
}

package e2e

import (
	"maps"
	"slices"
	"testing"
)

// exportsOneNameOften exports r.txt in a loop and then again, and b.txt in two branches.
func exportsOneNameOften(w *world) {
	w.hank(
		loop("rounds", 2, "", shell("draft", "echo draft $HANK_ITERATION > r.txt", output("r.txt", ""))),
		step("forEach", "each", `"items": ["[x]", "y"]`, holding(
			shell("part", `echo "$WHO" | tee b.txt > "$WHO.md"`, `"env": {"WHO": "<%ITEM%>"}`,
				`"outputFiles": [{"copy": ["b.txt", "<%ITEM%>.md"]}]`, `"archiveOnSuccess": ["b.txt"]`))),
		shell("last", "echo final > r.txt", output("r.txt", "")))
}

// checkNewestOutputs runs a command that delivers to the folder out, and again after an edit.
func checkNewestOutputs(t *testing.T, w *world, command ...string) {
	t.Helper()
	w.run(0, command...)
	files := w.files("out")
	equal(t, "versions", slices.Sorted(maps.Values(files)), []string{"[x]\n", "[x]\n", "final\n", "y\n", "y\n"})
	equal(t, "by name", []string{files["r.txt"], files["[x].md"], files["y.md"]}, []string{"final\n", "[x]\n", "y\n"})

	w.write("out/r.txt", "by hand")
	files["r.txt"] = "by hand"
	w.run(0, append(command, "--overwrite-output")...)
	equal(t, "after a command with nothing to run", w.files("out"), files)
}

func TestANameHoldsTheNewestOutput(t *testing.T) {
	w := newWorld(t)
	exportsOneNameOften(w)
	checkNewestOutputs(t, w, line()...)
	for range 2 {
		w.run(0, "outputs", "exec", "-o", "later")
		equal(t, "taken later", slices.Sorted(maps.Values(w.files("later"))), []string{"[x]\n", "[x]\n", "final\n", "y\n", "y\n"})
	}
}

func TestANameHoldsTheNewestOutputOnAPool(t *testing.T) {
	p := newPool(t, newCluster(t), "", signing)
	p.worker("one")
	exportsOneNameOften(p.world)
	checkNewestOutputs(t, p.world, words("submit hank.json data --id often --follow -o out --task-queue "+p.queue)...)
}

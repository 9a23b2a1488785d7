package cli

import "testing"

func TestVerbsOnAnExecution(t *testing.T) {
	w := newWorld(t)
	w.write("hank.json", hankOf(codon("a"), `{"type": "approval", "id": "sign", "message": "Go on?"}`))
	w.stdin = "piped"
	says(t, w.run(3, "hank.json - --rehearse -e exec"), "hankloom approve")
	exec := w.path("exec")
	says(t, w.run(0, "status "+exec+" --json"), `"state": "asking"`)
	says(t, w.run(1, "resolve "+exec+" sign maybe"), "as completed or as absent")
	says(t, w.run(1, "pause "+exec), "is not running")
	says(t, w.run(1, "logs "+exec+" a -f"), "leave out the codon")
	says(t, w.run(1, "report "+exec), "--output")
	says(t, w.run(0, "approve "+exec+" sign --note checked"), "The answer is recorded. To go on: hankloom resume")
	w.run(0, "resume "+exec)
	says(t, w.run(0, "logs "+exec+" --json"), `"note":"checked"`)
	says(t, w.run(0, "fork "+exec+" --from a -e fork --no-continue"), "Forked", "To go on: hankloom resume")
	says(t, w.run(0, "rollback "+exec+" --to a --no-continue"), "Rolled back to the completed seal of a")

	w.stdin = "n\n"
	says(t, w.run(1, "cleanup "+exec), "nothing was deleted")
	w.stdin = "yes\n"
	says(t, w.run(0, "cleanup "+exec), "Deleted the execution")
	if w.exists("exec") || !w.exists("fork") {
		t.Error("cleanup did not delete just the one execution")
	}
}

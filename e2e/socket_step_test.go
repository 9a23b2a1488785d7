package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"
)

func TestClientStepsThroughARun(t *testing.T) {
	w := newWorld(t)
	w.serve(signing)
	w.hank(codon("a"), codon("b", rig("echo rig >> log.txt")), loop("l", 2, "", codon("c")))
	run := w.start(line("--no-autostart", "--headless")...)
	c := wsJoin(t, w.port(run), asWriter)
	logged := func(want string) {
		t.Helper()
		equal(t, "the log", words(w.read("exec/agentRoot/log.txt")), words(want))
	}
	take := func(want, command string, data ...string) {
		t.Helper()
		c.order(command, data...)
		equal(t, "what "+command+" ran", c.idles("codon-completed"), words(want))
	}
	back := func(command string, data ...string) wsFrame {
		t.Helper()
		c.order(command, data...)
		done := c.await("rollback.completed")
		c.await("state.snapshot")
		equal(t, "what ran after "+command, c.idles("rollback-completed"), []string{})
		return done
	}

	c.idles("startup")
	c.refused("none to redo", "codon.redo")
	c.refused("no codon is running", "codon.skip")
	c.refused("no codon is running", "codon.forceStop")
	c.refused("no checkpoints", "rollback.toLastSuccess")
	c.refused(`no codon "z"`, "codon.start", `"codonId":"z"`)
	c.refused("like c#0", "codon.start", `"codonId":"c"`)
	c.refused("no round", "codon.start", `"codonId":"c#2"`)
	c.refused("no run", "checkpoint.list", `"runId":"nope"`)
	logged("")

	take("a", "codon.next")
	take("b", "codon.start", `"codonId":"b"`)
	w.write("exec/agentRoot/log.txt", "a rig b mine\n")
	before := len(c.heard)
	take("b", "codon.redo")
	equal(t, "the redo opens a retry", slices.ContainsFunc(c.heard[before:], func(f wsFrame) bool {
		return f.Data.TransitionType == "RunStarted" && f.Data.Transition.Data.StartingConditions.Reason == "retry"
	}), true)
	take("b", "codon.start", `"codonId":"b"`, `"skipPreCommands":true`)
	logged("a rig b mine rig b b")

	c.order("checkpoint.list")
	list := c.await("checkpoint.list").Data
	equal(t, "the branch", list.CurrentBranch, "run-"+list.RunID)
	var listed []string
	for _, s := range list.Checkpoints {
		listed = append(listed, s.CodonID+":"+s.CheckpointType+":"+s.Status)
	}
	equal(t, "the oldest checkpoints", listed[len(listed)-3:], words("b:completed:completed b:rig-setup:completed a:completed:completed"))
	c.order("checkpoint.list", `"runId":`+quote(list.RunID))
	equal(t, "the last run's newest checkpoint", c.await("checkpoint.list").Data.Checkpoints[0], list.Checkpoints[0])

	c.refused("no checkpoint starts", "rollback.toCheckpoint", `"checkpointSha":"zz"`)
	c.refused("no error checkpoint", "rollback.toCodon", `"codonId":"a"`, `"checkpointType":"error"`)
	equal(t, "the start of b", back("rollback.toCodon", `"codonId":"b"`, `"checkpointType":"start"`).Data.CheckpointType, "rig-setup")
	logged("a rig b mine rig")
	equal(t, "the last success", back("rollback.toLastSuccess", `"autoRestart":true`).Data.CodonID, "b")
	logged("a rig b")

	// The second command arrives while the first is at work.
	before = len(c.heard)
	c.order("rollback.toCheckpoint", `"checkpointSha":`+quote(list.Checkpoints[len(listed)-1].SHA[:7]))
	c.order("codon.next")
	equal(t, "a command during a rollback", c.await("error").Data.Code, "ROLLBACK_IN_PROGRESS")
	c.idles("rollback-completed")
	var kinds []string
	for _, f := range c.heard[before:] {
		if strings.HasPrefix(f.Type, "rollback.") {
			kinds = append(kinds, f.Type)
		}
	}
	equal(t, "a rollback's events", kinds, words("rollback.started rollback.progress rollback.progress rollback.codonCheckpoint rollback.completed"))
	w.write("exec/agentRoot/log.txt", "a hint\n")
	take("b", "codon.next")
	logged("a hint rig b")

	c.order("codon.start", `"codonId":"c#1"`)
	equal(t, "the last step", c.idles("all-codons-completed"), words("c#1"))
	c.refused("no codon is left", "codon.next")
	wsJoin(t, c.ready.Data.Port, asReader).idles("startup")
	c.order("server.shutdown", `"reason":"all done"`)
	equal(t, "the close", c.drain(), websocket.StatusNormalClosure)
	says(t, run.wait(0), "all done")
	equal(t, "crashes", w.journal("exec").transitions("RunCrashed"), nil)
}

func TestNoClientGetsPastAGateOrAnApproval(t *testing.T) {
	w := newWorld(t)
	w.serve(signing)
	w.hank(codon("a", output("log.txt", `test -e "$WORLD/pass"`)), codon("b"), step("approval", "sign", `"message": "Go on?"`),
		step("parallel", "both", holding(shell("left", "true"), shell("right", "true"))), codon("c"))
	w.write("hankweave.json", `{"autostart": false}`)
	run := w.start(line()...)
	c := wsJoin(t, w.port(run), asWriter)
	c.order("codon.next")
	c.idles("codon-completed")
	equal(t, "failed runs", len(w.journal("exec").transitions("RunFailed")), 1)
	c.refused("owes its gate", "codon.start", `"codonId":"b"`)
	w.write("pass", "")
	c.order("codon.redo")
	c.idles("codon-completed")
	equal(t, "the output", w.read("out/log.txt"), "a\na\n")
	c.refused("the approval sign comes first", "codon.start", `"codonId":"c"`)
	c.refused("one branch alone", "codon.start", `"codonId":"left"`)
	c.order("server.force_shutdown")
	run.wait(1)

	// Without the setting, the run no longer waits.
	w.write("hankweave.json", `{}`)
	says(t, w.run(3, "resume", "exec"), "sign")
	equal(t, "codons", w.journal("exec").completed(), words("a a b"))
}

func TestRedoContinuesTheSameConversationAgain(t *testing.T) {
	w := newWorld(t)
	api := w.serve(replying)
	w.hank(codon("a"), continuing("b"), step("approval", "sign", `"message": "Go on?"`), codon("c"))
	run := w.start(line("--no-autostart")...)
	c := wsJoin(t, w.port(run), asWriter)
	for _, command := range words("codon.next codon.next codon.redo") {
		c.order(command)
		c.idles("codon-completed")
	}
	equal(t, "conversations", conversations(api), words("a a+b a+b"))

	c.order("codon.next")
	c.await("step.waiting")
	c.refused("sign is waiting", "codon.next")
	c.refused("sign is waiting", "codon.start", `"codonId":"c"`)
	w.run(0, "approve", "exec", "sign")
	c.idles("codon-completed")
	c.order("server.shutdown")
	run.wait(0)
}

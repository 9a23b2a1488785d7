package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/plan/event"
)

func endings(j journal) []string {
	var reasons []string
	for _, e := range all[event.IterationCompleted](j) {
		reasons = append(reasons, e.LoopID+":"+e.TerminationReason)
	}
	return reasons
}

func TestCodeDecidesWhatRuns(t *testing.T) {
	w := newWorld(t)
	api := w.serve(signing)
	w.hank(
		codon("unneeded", `"when": "test -e nothing"`, rig("echo rig >> log.txt")),
		step("loop", "idle", `"name": "idle", "when": "false", "terminateOn": {"type": "iterationLimit", "limit": 9}`, holding(codon("never"))),
		step("loop", "build", `"name": "build", "terminateOn": {"type": "commandSucceeds", "run": "test $(grep -c fix log.txt) = 2", "limit": 5}`,
			holding(codon("fix", `"when": "true"`), loop("inner", 2, "", shell("note", `echo "$HANK_STEP/$HANK_ITERATION" >> log.txt`)))),
		shell("last", "true", output("log.txt", "")),
	)
	says(t, w.run(0, line()...), "not needed", "Finished.\n")
	equal(t, "conversations", starts(api), words("fix fix"))
	equal(t, "the log", words(w.read("out/log.txt")), words("fix note#0#0/0 note#0#1/1 fix note#1#0/0 note#1#1/1"))
	equal(t, "rounds", endings(w.journal("exec")), words("inner: inner:iteration_limit build: inner: inner:iteration_limit build:command_succeeded"))
	equal(t, "skipped", all[event.StepSkipped](w.journal("exec")), []event.StepSkipped{{StepID: "unneeded"}, {StepID: "idle"}})
	sameMoney(t, "the second round", all[event.IterationCompleted](w.journal("exec"))[5].CostUSD, 0.2)
}

func TestFailuresOfDecidingCommands(t *testing.T) {
	w := newWorld(t)
	tested := func(members string) string {
		return step("loop", "build", `"name": "build", "terminateOn": {"type": "commandSucceeds", "run": "test -e ok", "limit": 2`+members+`}`,
			holding(shell("try", "echo try >> log.txt")))
	}
	w.hank(tested(""), shell("odd", "echo odd >> log.txt", `"when": "echo puzzled; exit 7"`))
	says(t, w.run(1, line()...), "has had its 2 rounds")
	w.write("exec/agentRoot/ok", "")
	says(t, w.run(1, line()...), "must exit with 0 or 1", "status 7", "puzzled")
	equal(t, "the log", words(w.read("exec/agentRoot/log.txt")), words("try try"))

	w.hank(tested(`, "onLimit": "complete"`), shell("slow", "sleep 600", `"timeoutSeconds": 0.1, "onFailure": "retry", "retryConfig": {"maxAttempts": 1, "delayMs": 0}`))
	says(t, w.run(1, "hank.json", "data", "-e", "second"), "slow failed after 1 retry", "timeoutSeconds of 0.1")
}

func TestParamsStayText(t *testing.T) {
	w := newWorld(t)
	api := w.serve(signing)
	const value = `it's "$(touch pwned)" <%PARAM.TONE%> <!-- x -->`
	w.write("hank.json", `{"params": {"TOPIC": {}, "TONE": {"default": "dry"}}, "hank": [`+
		strings.Replace(codon("a"), `"codon:a"`, `"codon:a <%PARAM.TOPIC%>|<%PARAM.TONE%>"`, 1)+","+shell("b", `printf %s "$HANK_PARAM_TOPIC" > topic`)+`]}`)
	says(t, w.run(1, line()...), "--param", "TOPIC")
	says(t, w.run(1, line("--param", "TOPIC=x", "--param", "TONNE=y")...), "TONNE")
	equal(t, "an execution was made", w.exists("exec"), false)
	w.run(0, line("--param", "TOPIC="+value)...)
	says(t, api.Requests()[0].Prompt, value+"|dry")
	equal(t, "the command's value", w.read("exec/agentRoot/topic"), value)
	equal(t, "it was run", w.exists("exec/agentRoot/pwned"), false)
}

func TestEffectIsNeverRepeatedBlindly(t *testing.T) {
	t.Parallel()
	killedInside := func(t *testing.T, members ...string) *world {
		w := newWorld(t)
		w.hank(shell("before", "true"), shell("publish", `echo sent >> $WORLD/sent; `+untilRestart, append(members, `"once": true`)...))
		p := w.start(line()...)
		p.await("publish", func() bool { return w.exists("sent") && w.read("sent") != "" })
		p.kill()
		w.allowRestart()
		return w
	}
	for outcome, sent := range map[string]int{"completed": 1, "absent": 2} {
		t.Run(outcome, func(t *testing.T) {
			w := killedInside(t)
			says(t, w.run(3, line()...), "publish is uncertain", "hankloom resolve")
			says(t, w.run(1, "resolve", "exec", "publish", "maybe"), "completed or as absent")
			w.run(0, "resolve", "exec", "publish", outcome)
			w.run(0, line()...)
			equal(t, "times sent", len(words(w.read("sent"))), sent)
		})
	}
	t.Run("recognized as absent", func(t *testing.T) {
		w := killedInside(t, `"recognize": "false"`)
		w.run(0, line()...)
		equal(t, "times sent", len(words(w.read("sent"))), 2)
	})
	t.Run("recognized, rolled back and forked", func(t *testing.T) {
		w := killedInside(t, `"recognize": "test -e $WORLD/sent"`)
		says(t, w.run(0, line()...), "recognized as done")
		says(t, w.run(0, "rollback", "exec", "--to", "before"), "is not run again")
		says(t, w.run(0, "fork", "exec", "--from", "before", "-e", "fork"), "is not run again")
		equal(t, "times sent", len(words(w.read("sent"))), 1)
		w.run(0, "resolve", "exec", "publish", "absent")
		w.run(0, "rollback", "exec", "--to", "before")
		equal(t, "times sent after it was resolved absent", len(words(w.read("sent"))), 2)
	})
}

func TestApproval(t *testing.T) {
	t.Parallel()
	waiting := func(t *testing.T, members ...string) *world {
		w := newWorld(t)
		w.hank(shell("draft", "echo x > draft.md"), step("approval", "sign", append(members, `"message": "Is it right?", "files": ["draft.md"]`)...),
			shell("after", "echo after >> $WORLD/log"))
		return w
	}
	t.Run("is asked again on a new timeline", func(t *testing.T) {
		w := waiting(t)
		p := w.start(line("--wait")...)
		p.awaitText("Is it right?")
		says(t, w.run(1, "skip", "exec"), "cannot be skipped")
		p.kill()
		says(t, w.run(3, line()...), "Is it right?", "draft.md", "hankloom approve")
		equal(t, "the state", report[control.Status](w, "status", "exec").State, "asking")
		w.run(0, "approve", "exec", "sign")
		w.run(0, line()...)

		// This Reset applies the old approval again.
		f := w.temporal("exec")
		f.resetBefore("Answer sign")
		f.close()
		says(t, w.run(3, "resume", "exec"), "Is it right?")
		p = w.start("resume", "exec", "--wait")
		p.awaitText("Resuming")
		w.temporal("exec").cli("signal", "--name", "approve", "--input", `"sign"`)
		p.wait(0)
		f = w.temporal("exec")
		f.resetBefore("Ask sign")
		f.close()
		says(t, w.run(3, "resume", "exec"), "Is it right?")

		says(t, w.run(3, "rollback", "exec", "--to", "draft"), "Is it right?")
		p = w.start("resume", "exec", "--wait")
		p.awaitText("Resuming")
		f = w.temporal("exec")
		f.startProgram(program(t, "HANKLOOM_TEST_TEMPORAL"), "workflow", "update", "execute", "--address", f.address, "--workflow-id", f.id,
			"--name", "reject", "--input", `{"id": "sign", "note": "wrong totals"}`).wait(0)
		says(t, p.wait(1), "rejected: wrong totals")
		equal(t, "the log", words(w.read("log")), words("after after"))
	})
	t.Run("times out", func(t *testing.T) {
		w := waiting(t, `"timeoutSeconds": 0.5`)
		says(t, w.run(1, line("--wait")...), "Nobody approved it")
		equal(t, "the next step ran", w.exists("log"), false)
	})
}

func TestExternalJobs(t *testing.T) {
	w := newWorld(t)
	external := func(id string) string {
		return `{"id": "` + id + `", "name": "n", "harness": "external", "model": "mine", "effort": "high", "continuationMode": "fresh",
			"promptText": "Write ` + id + `.md", "accept": {"files": ["` + id + `.md"]}}`
	}
	w.hank(shell("slow", `touch $WORLD/begun; `+until("$WORLD/go")), step("parallel", "both", holding(external("a"), external("b"))), shell("last", "cat a.md b.md > all"))
	says(t, w.run(1, line("--max-cost", "1")...), "reports no usage")
	for range 3 {
		w.startProgram("rm", "-f", "begun").wait(0)
		args := words("step exec")
		if !w.exists("exec") {
			args = line()
		}
		p := w.start(args...)
		p.await("begin", func() bool { return w.exists("begun") })
		says(t, w.run(1, "step", "exec"), "busy")
		p.signal(syscall.SIGINT)
		p.wait(130)
	}
	w.write("go", "")
	type stepReport struct {
		Outcome string
		Waiting []event.Question
	}
	jobs := func(args ...string) map[string]event.Question {
		r, byStep := report[stepReport](w, append(words("step exec"), args...)...), map[string]event.Question{}
		equal(t, "the outcome", r.Outcome, "launch")
		for _, q := range r.Waiting {
			byStep[q.StepID] = q
		}
		return byStep
	}
	first := jobs()
	a, b := first["a#0"], first["b#1"]
	equal(t, "the launch", a.Launch, event.Launch{Model: "mine", Effort: "high"})
	equal(t, "handed out before", a.HandedOut || b.HandedOut, false)
	says(t, w.read(a.PromptFile), "Write a.md", a.Workspace)
	says(t, w.run(0, "step", "exec"), "launch\n", a.AttemptID, b.AttemptID, "already-handed-out")

	w.write(a.Workspace+"/a.md", "A")
	again := jobs("--completed", a.AttemptID, "--completed", b.AttemptID)
	equal(t, "open jobs", len(again), 1)
	says(t, w.read(again["b#1"].PromptFile), "b.md matches no file")
	says(t, w.run(0, "step", "exec", "--completed", b.AttemptID), "in this way already", again["b#1"].AttemptID)
	says(t, w.run(1, "step", "exec", "--failed", b.AttemptID), "has one already, which is close as completed")
	w.write(b.Workspace+"/b.md", "B")
	says(t, w.run(0, "step", "exec", "--completed", again["b#1"].AttemptID), "done\n")
	equal(t, "the merged work", w.read("exec/agentRoot/all"), "AB")
	attempts := map[string]int{}
	for _, c := range report[control.Status](w, "status", "exec").Codons {
		attempts[c.ID] = c.Attempts
	}
	equal(t, "attempts", attempts, map[string]int{"slow": 1, "a#0": 1, "b#1": 2, "both": 1, "last": 1})
}

func TestRecognizeSeesWhatTheEffectWrote(t *testing.T) {
	t.Parallel()
	publish := func(then string) string {
		return shell("publish", `touch receipt; echo sent >> $WORLD/sent; `+then, `"once": true, "recognize": "test -e receipt"`)
	}
	t.Run("after a cancel", func(t *testing.T) {
		w := newWorld(t)
		w.hank(publish(until("$WORLD/go")))
		p := w.start(line()...)
		p.await("publish", func() bool { return w.read("sent") != "" })
		w.run(0, "cancel", "exec")
		p.wait(1)
		w.write("go", "")
		w.run(0, line()...)
		equal(t, "times sent", len(words(w.read("sent"))), 1)
	})
	t.Run("after a failure", func(t *testing.T) {
		w := newWorld(t)
		w.hank(publish("false"))
		w.run(1, line()...)
		w.run(0, line()...)
		equal(t, "times sent", len(words(w.read("sent"))), 1)
	})
}

func TestSpentHankEndsNestedLoops(t *testing.T) {
	w := newWorld(t)
	w.serve(replying)
	w.hank(codon("first"), step("loop", "outer", `"name": "outer", "terminateOn": {"type": "contextExceeded"}`,
		holding(loop("inner", 2, "", continuing("more")))))
	w.run(4, line("--max-cost", "0.1")...)
	equal(t, "rounds", endings(w.journal("exec")), words("inner:budget_exceeded outer:budget_exceeded"))
}

func TestResetIntoAWaitAsksAgain(t *testing.T) {
	w := newWorld(t)
	w.hank(signOff(), shell("after", "test -e $WORLD/go"))
	w.run(3, line()...)
	w.run(0, "approve", "exec", "sign")
	w.run(1, line()...)

	// The task that follows the question schedules nothing: it only waits.
	f := w.temporal("exec")
	var ask, task int64
	heard := false
	for _, e := range f.history() {
		switch {
		case strings.HasPrefix(label(e), "Ask sign"):
			ask = e.GetEventId()
		case ask != 0 && e.GetActivityTaskCompletedEventAttributes().GetScheduledEventId() == ask:
			heard = true
		case heard && task == 0 && e.GetWorkflowTaskCompletedEventAttributes() != nil:
			task = e.GetEventId()
		}
	}
	f.cli("reset", "--reason", "a test", "--event-id", fmt.Sprint(task), "--reapply-exclude", "All")
	f.close()
	says(t, w.run(3, "resume", "exec"), "Go on?")
}

func TestBudgetTripDoesNotPassAFailingLoop(t *testing.T) {
	w := newWorld(t)
	w.serve(signing)
	w.hank(step("loop", "build", `"name": "build", "terminateOn": {"type": "commandSucceeds", "run": "false", "limit": 3}`,
		holding(codon("fix", `"budget": {"maxDollars": 0.1}`), signOff())), noting("publish"))
	says(t, w.run(1, line()...), "A budget has ended the loop build")
	says(t, w.run(3, line()...), "Go on?")
	equal(t, "what ran after the loop", w.read("ran"), "")
}

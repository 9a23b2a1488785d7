package activities

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/agent/replay"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	. "github.com/hankloom/hankloom/internal/testing/runtest"
)

func TestAnInterruptedRigStartsAgainFromItsSnapshot(t *testing.T) {
	t.Parallel()
	b := newBench(t, Codon("a", `"rigSetup": [
		{"type": "copy", "copy": {"from": "kit", "to": "tools"}},
		{"type": "command", "command": {"run": "cat note >> ../notes", "workingDirectory": "lastCopied"}},
		{"type": "command", "command": {"run": "exit 3"}, "allowFailure": true}]`),
		Setup{Files: map[string]string{"kit/note": "once"}})
	ref := b.Ref("a")
	do(b, protocol.Rig, ref)
	ref.WasInterrupted = true
	do(b, protocol.Rig, ref)
	Equal(t, b.Read("notes"), "once")
	Equal(t, b.Said("Rig operation"), 3)
	Equal(t, b.Said("1 of 3 operations failed, as they may"), 1)
	Equal(t, Only[event.RigFailed](b.Execution),
		event.RigFailed{CodonID: "a", FailureType: "command_failed", ExitCode: 3, CommandIndex: 2, Ignored: true})

	rigged := plan.State{At: ref.At, Stage: plan.Rigged}
	do(b, protocol.Seal, protocol.SealInput{StepRef: b.Ref("a"), Type: event.RigCheckpoint, Next: rigged})
	Equal(t, Only[event.RigCompleted](b.Execution).CommandCount, 3)
}

func TestAFailedRigRunsNoLaterItem(t *testing.T) {
	t.Parallel()
	b := newBench(t, Codon("a", `"rigSetup": [
		{"type": "copy", "copy": {"from": "note", "to": "no/such/note"}}, {"type": "command", "command": {"run": "touch later"}}]`),
		Setup{Files: map[string]string{"note": ""}})
	failure := details[protocol.Outcome](b, fails(b, protocol.Rig, b.Ref("a"), protocol.AttemptFailed)).Failure
	Contains(t, failure.Message, "Rig operation 1 of 2", "its folder no/such does not exist")
	Equal(t, failure.Retriable, true)
	Equal(t, b.Read("later"), Absent)
}

func TestAFailedCommandShowsItsEndButNoSecret(t *testing.T) {
	t.Parallel()
	b := newBench(t, command("c", "seq 100; echo $PASS; exit 4", `"env": {"PASS": "hunter22"}`)+","+
		command("slow", "sleep 600", `"timeoutSeconds": 0.05`), Setup{})
	message := fails(b, protocol.Command, b.Ref("c"), protocol.AttemptFailed).Message()
	Contains(t, message, "Its command exited with status 4", "c-command.log, and ends:\n87\n", "100\n[$PASS]")

	failure := details[protocol.Outcome](b, fails(b, protocol.Command, b.Ref("slow"), protocol.AttemptFailed)).Failure
	Equal(t, failure.Type, event.TimeoutFailure)
}

func TestNoCommandRunsAfterAFailedWrite(t *testing.T) {
	t.Parallel()
	b := newBench(t, command("c", "touch ran", `"once": true`), Setup{})
	Must(t, b.Handle.Record.Close())
	Contains(t, fails(b, protocol.Command, b.Ref("c"), protocol.Fault).Message(), "write the journal")
	Equal(t, b.Read("ran"), Absent)
	Equal(t, b.Handle.Record.Effects(), nil)
}

func TestAnEffectIsNotRepeatedEvenByAnotherRun(t *testing.T) {
	t.Parallel()
	outside := filepath.Join(t.TempDir(), "sent")
	b := newBench(t, command("c", "printf x >> '"+outside+"'", `"once": true`), Setup{})
	twice(b, protocol.Command, b.Ref("c"))
	b.reset(plan.State{})
	twice(b, protocol.Command, b.Ref("c"))
	Equal(t, ReadFile(t, outside), "x")
	Equal(t, b.Said("has had its effect already"), 1)
}

func TestAnEffectInDoubt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ recognize, uncertain, state, file string }{
		"is asked about":    {uncertain: "not known to have finished", state: record.Started, file: "evidence"},
		"is recognized":     {recognize: "test -f file", state: event.Completed, file: "evidence"},
		"is done again":     {recognize: "exit 1", state: event.Completed, file: "ran"},
		"is not guessed at": {recognize: "exit 2", uncertain: "must exit with 0 or 1", state: record.Started, file: "evidence"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			members := []string{`"once": true`}
			if c.recognize != "" {
				members = append(members, fmt.Sprintf(`"recognize": %q`, c.recognize))
			}
			b := newBench(t, command("c", "printf ran >> file", members...), Setup{})
			Must(t, b.Handle.Record.AddEffect(record.Effect{Step: "c", State: record.Started}))
			b.Write("file", "evidence")
			ref := b.Ref("c")
			ref.WasInterrupted = true

			outcome := do(b, protocol.Command, ref)
			Equal(t, outcome.Uncertain == "", c.uncertain == "")
			Contains(t, outcome.Uncertain, c.uncertain)
			Equal(t, b.Handle.Record.Effects()[0].State, c.state)
			Equal(t, b.Read("file"), c.file)
		})
	}
}

func TestAnEffectWaitsForItsIntentToBeShared(t *testing.T) {
	t.Parallel()
	b := newBench(t, command("c", "touch ran", `"once": true`), Setup{Pooled: true})
	b.Remote.AwaitErr = protocol.Abandonment()
	_ = fails(b, protocol.Command, b.Ref("c"), protocol.Abandoned)
	Equal(t, b.Handle.Record.Effects()[0].State, api.Absent)

	b.Remote.AwaitErr = nil
	b.Remote.PushErr = execution.ErrTakenOver
	_ = fails(b, protocol.Command, b.Ref("c"), protocol.Interrupted)
	Equal(t, b.Read("ran"), Absent)
}

func TestAcceptGivesEveryReasonAtOnce(t *testing.T) {
	t.Parallel()
	b := newBench(t, Codon("a", `"accept": {"files": ["*.md"], "schemas": {"a.json": "s.json", "b.json": "s.json"}, "run": "test -f ok"}`),
		Setup{Files: map[string]string{"s.json": `{"type": "object", "required": ["title"]}`}})
	b.Write("empty.md", "")
	b.Write("a.json", "{}")
	outcome := details[protocol.Outcome](b, fails(b, protocol.Accept, b.Ref("a"), protocol.AttemptFailed))
	Equal(t, outcome.NotAccepted, true)
	Contains(t, outcome.Failure.Message,
		"*.md matches no file that has content", "a.json: ", "b.json does not exist", "The check exited with status 1")

	for _, name := range []string{"full.md", "a.json", "b.json", "ok"} {
		b.Write(name, `{"title": 1}`)
	}
	twice(b, protocol.Accept, b.Ref("a"))
}

func TestWhenGoesByTheExitStatus(t *testing.T) {
	t.Parallel()
	b := newBench(t, command("c", "true", `"when": "exit $(cat status)"`), Setup{})
	in := protocol.StepInput{StepRef: b.Ref("c"), Next: plan.State{At: b.Ref("c").At, Stage: plan.Ready}}
	b.Write("status", "1")
	Equal(t, do(b, protocol.When, in).Passed, false)
	b.Write("status", "2")
	Contains(t, fails(b, protocol.When, in, protocol.AttemptFailed).Message(), "must exit with 0 or 1")
	Equal(t, b.now().Head.State.At, nil)

	b.Write("status", "0")
	outcome := twice(b, protocol.When, in)
	Equal(t, outcome.Passed, true)
	Equal(t, b.now().Head.State.Files, outcome.Files)
}

func loop(until, body string) string {
	return fmt.Sprintf(`{"type": "loop", "id": "l", "name": "L",
		"terminateOn": {"type": "commandSucceeds", "run": %q, "limit": 5}, "codons": [%s]}`, until, body)
}

func TestALoopIsTestedAndSummedOnce(t *testing.T) {
	t.Parallel()
	b := newBench(t, loop(`test -f ok -a -z "$OWN"`, Codon("a", `"env": {"OWN": "the codon's"}`)), Setup{})
	b.Agent.Next(Spend(2))
	do(b, protocol.Session, protocol.SessionInput{StepRef: b.Ref("l", "a")})
	do(b, protocol.Seal, completion(b.Ref("l", "a")))
	ref := b.Ref("l", "a")
	Equal(t, twice(b, protocol.Until, ref).Passed, false)
	Equal(t, b.Said("does not succeed yet"), 1)
	b.Write("ok", "")
	Equal(t, do(b, protocol.Until, ref).Passed, true)

	next := done(b.Ref("l"))
	sums := twice(b, protocol.Iteration, protocol.IterationInput{StepRef: ref, Final: "command_succeeded", Next: &next})
	Equal(t, sums.CostUSD, 2)
	Equal(t, Only[event.IterationCompleted](b.Execution), sums)
	Equal(t, b.now().Head.State.At, next.At)
}

func TestAReplayDecidesByItsRecordingAndRunsNothing(t *testing.T) {
	t.Parallel()
	recorded := func(b *bundle.Bundle) {
		b.Replay = &replay.Set{Codons: map[string][]replay.Attempt{"a#0": nil, "a#1": nil}}
	}
	b := newBench(t, loop("touch ran", Codon("a"))+","+Codon("b", `"when": "touch ran"`)+","+command("c", "touch ran"),
		Setup{Change: recorded})
	ref := b.Ref("l", "a")
	Equal(t, do(b, protocol.Until, ref).Passed, false)
	ref.At[0].Iteration = 1
	Equal(t, do(b, protocol.Until, ref).Passed, true)
	Equal(t, do(b, protocol.When, protocol.StepInput{StepRef: b.Ref("b")}).Passed, false)
	do(b, protocol.Command, b.Ref("c"))
	Equal(t, b.Read("ran"), Absent)
}

package activities

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/budget"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	. "github.com/hankloom/hankloom/internal/testing/runtest"
)

func TestASealThatIsRepeatedMakesOneCheckpoint(t *testing.T) {
	t.Parallel()
	b := newBench(t, Codon("a"), Setup{})
	b.Agent.Next(Spend(2), Write("work.txt", "work"))
	outcome := twice(b, protocol.Session, protocol.SessionInput{StepRef: b.Ref("a")})
	in := completion(b.Ref("a"))
	in.Outcome = outcome
	sealed := do(b, protocol.Seal, in)
	Equal(t, do(b, protocol.Seal, in).Files, sealed.Files)

	Equal(t, sealed.Spent["a"].Dollars, 2)
	Equal(t, b.now().Head.State.Files, sealed.Files)
	completed := Only[event.CodonCompleted](b.Execution)
	Equal(t, completed.Success, true)
	Equal(t, completed.Cost, 2)
	Only[event.StateSnapshot](b.Execution)
	Equal(t, do(b, protocol.Sentinels, protocol.StepInput{StepRef: b.Ref("a")}), sealed.Files)
}

func TestAFailedAttemptIsKeptButNotResumedFrom(t *testing.T) {
	t.Parallel()
	b := newBench(t, command("c", "true"), Setup{})
	wait := protocol.Wait{Until: time.Now().Add(time.Hour), Charged: time.Hour, Reason: "Trying again soon"}
	in := protocol.SealInput{StepRef: b.Ref("c"), Type: event.ErrorCheckpoint, Wait: wait}
	in.Outcome.Failure = &event.Failure{}
	Equal(t, do(b, protocol.Seal, in).Files, do(b, protocol.Seal, in).Files)
	Equal(t, b.now().Head.State.Files, b.now().Origin)
	Equal(t, Only[event.CodonCompleted](b.Execution).ExitStatus, event.ExitStatus{Type: "error", Code: 1})
	Equal(t, b.now().WaitUntil.Equal(wait.Until), true)
	Equal(t, b.Said("Trying again soon"), 1)
	Equal(t, int(b.Handle.Record.Total().Seconds/3600), 1)

	in.Attempt = 2
	do(b, protocol.Command, in.StepRef)
	Equal(t, b.now().WaitUntil.IsZero(), true)
}

func TestAStepWhoseWhenIsFalseIsSkippedAndNotCompleted(t *testing.T) {
	t.Parallel()
	b := newBench(t, Codon("a"), Setup{})
	in := completion(b.Ref("a"))
	in.Type = event.SkippedCheckpoint
	in.WhenFalse = true
	do(b, protocol.Seal, in)
	Equal(t, Only[event.StepSkipped](b.Execution).StepID, "a")
	Equal(t, Events[event.CodonCompleted](b.Execution), nil)
	Equal(t, b.Handle.Record.Codons()[0].Status, event.Skipped)
}

func TestASealWhoseNoteCannotBeWrittenGoesNoFurther(t *testing.T) {
	t.Parallel()
	b := newBench(t, Codon("a", `"sentinels": [{"sentinelConfig": {"id": "s", "name": "S", "model": "m", "userPromptText": "Well?",
		"trigger": {"type": "event", "on": ["info"]}, "execution": {"strategy": "immediate"}}}]`), Setup{})
	WriteFile(t, filepath.Join(b.Handle.Dir.Sessions(), "watch.json", "in-the-way"), "")
	in := completion(b.Ref("a"))
	in.Repaired = &budget.Limits{}
	_ = fails(b, protocol.Seal, in, protocol.Fault)
	Equal(t, Events[event.CodonCompleted](b.Execution), nil)
	Equal(t, b.now().Head.State.Files, b.now().Origin)
}

const gatedCodon = `"outputFiles": [{"copy": ["report.md", "*.pdf"],
	"beforeCopy": [{"type": "command", "command": {"run": "grep good report.md"}}]}]`

func TestWhatPassedTheGateIsExportedOnce(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	b := newBench(t, Codon("a", gatedCodon), Setup{Settings: bundle.Settings{Output: out}})
	b.Write("report.md", "bad")
	do(b, protocol.Seal, completion(b.Ref("a")))
	in := protocol.OutputInput{StepRef: b.Ref("a"), Next: plan.State{At: b.Ref("a").At, Stage: plan.ExportOwed}}
	Contains(t, fails(b, protocol.Gate, in, protocol.RunFailed).Message(), "Gate command 1 of 1 for a exited with status 1")
	Equal(t, b.now().Head.State.Stage, plan.Done)

	b.Write("report.md", "good")
	in.From = twice(b, protocol.Gate, in)
	Equal(t, b.Said("Gate command 1 of 1"), 1)
	b.Write("report.md", "changed since")
	in.Next = plan.State{At: in.At, Stage: plan.Done, Files: in.From}
	Equal(t, twice(b, protocol.Export, in), 1)
	entries, err := os.ReadDir(out)
	Must(t, err)
	Equal(t, len(entries), 1)
	Equal(t, ReadFile(t, filepath.Join(out, "report.md")), "good")

	result := do(b, protocol.Finish, protocol.FinishInput{StepRef: b.Ref()})
	Equal(t, result.Outputs, []string{"report.md"})
	Equal(t, result.Warnings, []string{`The output pattern "*.pdf" of a matched nothing`})
}

func TestAReplacedWorkerExportsNothing(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	b := newBench(t, Codon("a", gatedCodon), Setup{Pooled: true, Settings: bundle.Settings{Output: out}})
	b.Write("report.md", "good")
	do(b, protocol.Seal, completion(b.Ref("a")))
	b.Remote.PushErr = execution.ErrTakenOver
	_ = fails(b, protocol.Export, protocol.OutputInput{StepRef: b.Ref("a")}, protocol.Interrupted)
	Equal(t, ReadFile(t, filepath.Join(out, "report.md")), Absent)
}

func TestAnArchiveIsMadeOnceAndUndoneByARestore(t *testing.T) {
	t.Parallel()
	b := newBench(t, Codon("a", `"archiveOnSuccess": ["notes.md"]`)+","+command("c", "true"), Setup{})
	b.Write("notes.md", "notes")
	do(b, protocol.Seal, completion(b.Ref("a")))
	beforeArchive := b.Ref("c")
	in := protocol.StepInput{StepRef: b.Ref("a"), Next: done(b.Ref("a"))}
	in.WasInterrupted = true
	twice(b, protocol.Archive, in)
	manifest := filepath.Join(b.Handle.Dir.State(), "archive-manifest.json")
	Equal(t, b.Read("notes.md"), Absent)
	Equal(t, Only[event.ArchiveCompleted](b.Execution).ArchivedPaths, []string{"notes.md"})
	Equal(t, strings.Count(ReadFile(t, manifest), "sourcePath"), 1)

	beforeArchive.Restore = true
	do(b, protocol.Command, beforeArchive)
	Equal(t, b.Read("notes.md"), "notes")
	Equal(t, strings.Count(ReadFile(t, manifest), "sourcePath"), 0)
}

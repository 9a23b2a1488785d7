package activities

import (
	"path/filepath"
	"testing"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution/edits"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	. "github.com/hankloom/hankloom/internal/testing/runtest"
)

// sender has the effect "c", which counts its runs in a file outside, writes a receipt, and then runs last.
func sender(t *testing.T, last string, setup Setup, members ...string) (b *bench, sent string) {
	sent = filepath.Join(t.TempDir(), "sent")
	run := "printf x >> '" + sent + "'; printf 7 > receipt; printf y > other; " + last
	return newBench(t, command("c", run, append(members, `"once": true`)...), setup), sent
}

// rollBack goes back to the start, and returns the step "c" as the first of the new timeline.
func (b *bench) rollBack() protocol.StepRef {
	b.t.Helper()
	head := b.Handle.Record.Current().Head
	head.State.Files.Checkpoint = "later"
	Must(b.t, b.Handle.Record.Advance(head))
	b.reset(plan.State{})
	ref := b.Ref("c")
	ref.Restore = true
	return ref
}

func (b *bench) resolve(ref protocol.StepRef) {
	b.t.Helper()
	do(b, protocol.Answer, protocol.AnswerInput{StepRef: ref, Answer: api.Answer{Verb: api.Resolve, Outcome: event.Completed}})
}

func TestAPassedEffectKeepsItsFiles(t *testing.T) {
	t.Parallel()
	for _, pooled := range []bool{false, true} {
		b, sent := sender(t, "true", Setup{Pooled: pooled})
		do(b, protocol.Command, b.Ref("c"))
		for range 2 {
			b.Write("later", "")
			Equal(t, twice(b, protocol.Command, b.rollBack()).Uncertain, "")
			Equal(t, []string{b.Read("receipt"), b.Read("later"), ReadFile(t, sent)}, []string{"7", Absent, "x"})
		}
	}
}

func TestAnUnfinishedEffectKeepsItsFiles(t *testing.T) {
	t.Parallel()
	t.Run("when it is recognized after a rollback", func(t *testing.T) {
		t.Parallel()
		b, sent := sender(t, "false", Setup{}, `"recognize": "test -f receipt && printf z > found"`)
		_, _ = try(b, protocol.Command, b.Ref("c"))
		for range 2 {
			Equal(t, do(b, protocol.Command, b.rollBack()).Uncertain, "")
			Equal(t, []string{b.Read("receipt"), b.Read("found"), ReadFile(t, sent)}, []string{"7", "z", "x"})
		}
	})
	t.Run("when it was resolved", func(t *testing.T) {
		t.Parallel()
		b, sent := sender(t, "false", Setup{})
		_, _ = try(b, protocol.Command, b.Ref("c"))
		b.Write("receipt", "by hand")
		b.resolve(b.Ref("c"))
		do(b, protocol.Command, b.rollBack())
		Equal(t, []string{b.Read("receipt"), ReadFile(t, sent)}, []string{"by hand", "x"})
	})
	t.Run("when its process died", func(t *testing.T) {
		t.Parallel()
		b, sent := sender(t, "true", Setup{}, `"recognize": "test -f receipt"`)
		cut := record.Effect{Step: "c", State: record.Started, Run: b.now().Run, Before: b.now().Origin.Snapshot}
		Must(t, b.Handle.Record.AddEffect(cut))
		b.Write("receipt", "half")
		Must(t, edits.KeepCutEffects(t.Context(), b.Handle))
		do(b, protocol.Command, b.rollBack())
		Equal(t, []string{b.Read("receipt"), ReadFile(t, sent)}, []string{"half", Absent})
	})
}

func TestAnEffectsFilesThatConflictAreAskedAbout(t *testing.T) {
	t.Parallel()
	b, sent := sender(t, "true", Setup{})
	do(b, protocol.Command, b.Ref("c"))
	ref := b.rollBack()
	_, err := b.Handle.Repo.Restore(t.Context(), ref.From.Snapshot)
	Must(t, err)
	ref.Restore = false
	b.Write("receipt", "an earlier step's")
	Contains(t, twice(b, protocol.Command, ref).Uncertain, "what it wrote in receipt conflicts")
	Equal(t, b.Read("other"), Absent)

	b.resolve(ref)
	Equal(t, do(b, protocol.Command, ref).Uncertain, "")
	Equal(t, []string{b.Read("receipt"), b.Read("other"), ReadFile(t, sent)}, []string{"an earlier step's", "y", "x"})
}

func TestAnEffectThatNamesNoSnapshotTakesItsSeals(t *testing.T) {
	t.Parallel()
	b, sent := sender(t, "true", Setup{})
	b.Write("receipt", "old")
	Must(t, b.Handle.Record.AddEffect(record.Effect{Step: "c", State: event.Completed}))
	do(b, protocol.Seal, completion(b.Ref("c")))

	fork, _ := sender(t, "true", Setup{})
	Must(t, edits.InheritEffects(t.Context(), fork.Handle, b.Handle))
	do(fork, protocol.Command, fork.Ref("c"))
	do(b, protocol.Command, b.rollBack())
	Equal(t, []string{b.Read("receipt"), fork.Read("receipt"), ReadFile(t, sent)}, []string{"old", "old", Absent})
}

func TestAnEffectInABranchKeepsItsFiles(t *testing.T) {
	t.Parallel()
	b := newBench(t, forEach("cat list", command("c", "printf $HANK_ITEM > $HANK_ITEM.receipt", `"once": true`)), Setup{})
	for _, list := range []string{"x\ny\n", "y\nx\n"} {
		b.rollBack()
		_, err := b.Handle.Repo.Restore(t.Context(), b.now().Origin.Snapshot)
		Must(t, err)
		b.Write("list", list)
		for n := range do(b, protocol.StartBranches, b.fork()).Count {
			b.runBranch(n)
		}
		do(b, protocol.MergeBranches, b.Ref("each"))
		Equal(t, b.Read("x.receipt")+b.Read("y.receipt"), "xy")
	}
	Equal(t, b.Said("has had its effect already"), 2)
}

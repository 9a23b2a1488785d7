package activities

import (
	"context"
	"errors"
	"testing"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	. "github.com/hankloom/hankloom/internal/testing/runtest"
)

func TestLoadStartsOneRunForEachWorkflow(t *testing.T) {
	t.Parallel()
	b := newBench(t, Codon("a"), Setup{})
	first := twice(b, protocol.Load, protocol.LoadInput{Execution: "test"})
	Equal(t, first.Plan.Index("a"), 0)
	Equal(t, first.Head.Files, b.now().Origin)
	Equal(t, b.now().Start.Type, "fresh")
	Equal(t, len(Events[event.StateTransition](b.Execution)), 1)

	b.temporal.owner = "continued"
	Equal(t, do(b, protocol.Load, protocol.LoadInput{Execution: "test", Continues: "first"}).Run, first.Run)
	Equal(t, b.now().Owner, "continued")
}

func TestANewRunSaysWhyItStarts(t *testing.T) {
	t.Parallel()
	b := newBench(t, Codon("a")+","+Codon("b"), Setup{})
	do(b, protocol.Seal, completion(b.Ref("a")))
	afterA := b.now().Head.State
	b.reset(afterA)
	Equal(t, b.now().Start.Reason, "continue")
	Equal(t, b.now().Start.Source.AfterCodon, new("a"))

	do(b, protocol.Finish, protocol.FinishInput{StepRef: b.Ref(), Failure: &event.Error{Message: "no"}})
	b.reset(afterA)
	Equal(t, b.now().Start.Reason, "retry")
	Equal(t, b.now().Ended, "")

	do(b, protocol.Seal, completion(b.Ref("b")))
	rewind := event.RollbackStarted{ToCheckpoint: afterA.Files.Checkpoint}
	Must(t, b.Handle.Record.Rewind(record.Rewinding{Head: record.Head{State: afterA}, Started: rewind}))
	b.reset(afterA)
	Equal(t, b.now().Start.Reason, "rollback")
	Equal(t, b.now().Rewind, nil)
	Equal(t, Only[event.RollbackCompleted](b.Execution).CodonID, "a")
}

func TestStaleWorkDoesNothing(t *testing.T) {
	t.Parallel()
	b := newBench(t, command("c", "touch ran"), Setup{})
	old := b.Ref("c")
	b.reset(plan.State{})
	Contains(t, fails(b, protocol.Command, old, protocol.Stale).Message(), "was reset")

	old = b.Ref("c")
	b.Amend(command("c", "touch other"), Setup{})
	Contains(t, fails(b, protocol.Command, old, protocol.Stale).Message(), "were changed")
	_ = fails(b, protocol.Accept, old, protocol.Stale)
	_ = fails(b, protocol.Finish, protocol.FinishInput{StepRef: old}, protocol.Stale)
	Equal(t, b.Read("ran"), Absent)
	Equal(t, len(b.Handle.Record.Attempts(0)), 0)

	do(b, protocol.Seal, completion(old)) // it belongs to the work before the amendment
}

func TestOnlyALeaseOtherThanTheDefaultIsReported(t *testing.T) {
	t.Parallel()
	b := newBench(t, Codon("a"), Setup{})
	b.activities.Pool = fakePool{}
	for lease, want := range map[time.Duration]float64{0: 0, protocol.HeartbeatTimeout: 0, 3 * time.Second: 3} {
		b.activities.Lease = lease
		Equal(t, do(b, protocol.Load, protocol.LoadInput{Execution: "test"}).LeaseSeconds, want)
		Equal(t, do(b, protocol.Open, protocol.OpenInput{}).LeaseSeconds, want)
	}
}

func TestThePaceFollowsTheHeartbeatTimeout(t *testing.T) {
	every, lease := pace(0)
	Equal(t, []time.Duration{every, lease}, []time.Duration{time.Second, 13 * time.Second})
	every, lease = pace(3 * time.Second)
	Equal(t, []time.Duration{every, lease}, []time.Duration{200 * time.Millisecond, 2600 * time.Millisecond})
}

func TestAnAgentStopsWhenItsWorkerCannotReachTemporal(t *testing.T) {
	t.Parallel()
	b := newBench(t, Codon("a"), Setup{})
	b.temporal.heartbeatTimeout = 100 * time.Millisecond
	b.temporal.client.heartbeatErr = errors.New("unreachable")
	b.Agent.Next(Hang)
	err := fails(b, protocol.Session, protocol.SessionInput{StepRef: b.Ref("a")}, protocol.Interrupted)
	Equal(t, details[protocol.Heartbeat](b, err), protocol.Heartbeat{Worker: "worker", Orderly: true})
	Equal(t, b.faults, nil)
}

func TestAHeartbeatBringsTheWorkflowsCancellation(t *testing.T) {
	t.Parallel()
	b := newBench(t, Codon("a"), Setup{})
	b.temporal.heartbeatTimeout = 12 * time.Second
	b.temporal.client.heartbeatErr = temporal.NewCanceledError()
	// It succeeds only if it is cancelled. At the end of its lease it would be interrupted.
	Equal(t, do(b, protocol.WatchBranches, protocol.WatchBranchesInput{StepRef: b.Ref("a")}), true)
}

func TestADrainedSessionIsSavedAndLeaves(t *testing.T) {
	t.Parallel()
	b := newBench(t, Codon("a"), Setup{Pooled: true})
	close(b.drain)
	b.Agent.Next(Spend(1), Write("half.txt", "half"))
	err := fails(b, protocol.Session, protocol.SessionInput{StepRef: b.Ref("a")}, protocol.Interrupted)
	Equal(t, details[protocol.Heartbeat](b, err), protocol.Heartbeat{Worker: "worker", Calls: 1, Orderly: true, Leaving: true})
	saved, _, selectErr := b.Handle.Repo.Select(b.now().Saved, []string{"half.txt"})
	Must(t, selectErr)
	Equal(t, len(saved), 1)
}

func TestNoResultIsReportedUntilTheStoreHasIt(t *testing.T) {
	t.Parallel()
	b := newBench(t, command("c", "exit 1"), Setup{Pooled: true})
	b.Remote.PushErr = errors.New("the store refused " + Secret)
	Equal(t, fails(b, protocol.Command, b.Ref("c"), protocol.Fault).Message(), "the store refused [$TEST_API_KEY]")
	Equal(t, len(b.faults), 1)
}

func TestFilesLeftOnAnotherWorkerFailTheRunOnce(t *testing.T) {
	t.Parallel()
	b := newBench(t, command("c", "true"), Setup{Pooled: true})
	b.Handle.Missing = []string{"big.bin"}
	Contains(t, fails(b, protocol.Command, b.Ref("c"), protocol.RunFailed).Message(), "does not have big.bin")
	do(b, protocol.Command, b.Ref("c"))
}

func TestAPauseKeepsWhatAPersonEdits(t *testing.T) {
	t.Parallel()
	b := newBench(t, command("c", "cp edited.txt seen.txt"), Setup{})
	twice(b, protocol.SetPaused, protocol.SetPausedInput{StepRef: b.Ref(), Paused: true})
	Equal(t, b.now().Paused, true)
	b.Write("edited.txt", "mine")
	twice(b, protocol.SetPaused, protocol.SetPausedInput{StepRef: b.Ref()})
	Equal(t, b.now().Paused, false)
	Equal(t, b.Said("Paused")+b.Said("Going on after the pause"), 2)

	ref := b.Ref("c")
	ref.Restore = true
	do(b, protocol.Command, ref)
	Equal(t, b.Read("seen.txt"), "mine")
}

func TestFinishEndsTheRunOnce(t *testing.T) {
	t.Parallel()
	b := newBench(t, Codon("a"), Setup{Settings: bundle.Settings{MaxDollars: 9}})
	b.Agent.Next(Spend(2))
	do(b, protocol.Session, protocol.SessionInput{StepRef: b.Ref("a")})
	do(b, protocol.Seal, completion(b.Ref("a")))

	result := twice(b, protocol.Finish, protocol.FinishInput{StepRef: b.Ref()})
	verdict := &api.Verdict{Complete: true, Summary: "Finished."}
	Equal(t, result, api.Result{Status: event.Completed, CostUSD: 2, Outputs: []string{}, Verdict: verdict})
	Equal(t, b.Said("All codons completed successfully"), 1)
	summary := Only[event.BudgetSummary](b.Execution)
	Equal(t, summary.Ceiling.MaxDollars, new(9.0))
	Equal(t, summary.Rows[0].Actual.Dollars, 2)
}

type fakePool struct{ refusal error }

func (p fakePool) Open(context.Context, protocol.OpenInput) (protocol.Opened, error) {
	return protocol.Opened{}, p.refusal
}

func (fakePool) Place(context.Context, protocol.PlaceInput) (string, error) { return "own", nil }

func TestOnlyAPoolTakesHanksAndItsRefusalsHoldNoSecret(t *testing.T) {
	t.Parallel()
	b := newBench(t, Codon("a"), Setup{})
	_ = fails(b, protocol.Open, protocol.OpenInput{}, protocol.RunFailed)
	_ = fails(b, protocol.Place, protocol.PlaceInput{}, protocol.RunFailed)

	b.activities.Pool = fakePool{refusal: protocol.FailRun("bad " + Secret)}
	Equal(t, fails(b, protocol.Open, protocol.OpenInput{}, protocol.RunFailed).Message(), "bad [$TEST_API_KEY]")
	Equal(t, do(b, protocol.Place, protocol.PlaceInput{}), "own")
}

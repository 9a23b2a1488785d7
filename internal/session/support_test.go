package session

import (
	"errors"
	"testing"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/execution/step"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/testing/runtest"
)

var errStopped = errors.New("the worker stopped")

// bench is an execution whose run has started, with no Temporal around it.
type bench struct {
	*runtest.Execution
	t        *testing.T
	draining bool
}

func newBench(t *testing.T, steps string, opts runtest.Setup) *bench {
	t.Helper()
	b := &bench{Execution: runtest.New(t, steps, opts), t: t}
	b.startRun()
	return b
}

func (b *bench) startRun() {
	h := b.Handle
	origin, err := h.Repo.Snapshot(b.t.Context(), "origin", nil)
	runtest.Must(b.t, err)
	runtest.Must(b.t, h.Record.StartRun(record.NewRun{ID: record.NewID(5), Owner: "owner", Head: plan.State{Files: plan.Point{Snapshot: origin.ID}}}))
	runtest.Must(b.t, h.Record.Emit(event.Transition{Type: event.RunStarted, Data: event.Change{RunID: h.Record.Current().Run}}))
}

// input is the first attempt at a codon.
func (b *bench) input(path ...string) protocol.SessionInput {
	ref := b.Ref(path...)
	return protocol.SessionInput{StepRef: ref, Rigged: ref.From}
}

// task does some work on a step, as an activity would.
func (b *bench) task(ref protocol.StepRef, work func(*step.Task)) {
	b.t.Helper()
	t, err := step.Begin(b.t.Context(), b.Handle, ref, step.Caller{Owner: "owner", Environ: runtest.Environ})
	runtest.Must(b.t, err)
	work(t)
	_ = t.End() // some tests break the store
}

func (b *bench) try(in protocol.SessionInput) (outcome protocol.Outcome, err error) {
	b.t.Helper()
	options := Options{Harness: b.Agent.Harness, Draining: func() bool { return b.draining }}
	b.task(in.StepRef, func(t *step.Task) { outcome, err = Run(b.t.Context(), t, in, options) })
	return outcome, err
}

// run is a session that must come to an outcome.
func (b *bench) run(in protocol.SessionInput) protocol.Outcome {
	b.t.Helper()
	outcome, err := b.try(in)
	runtest.Must(b.t, err)
	return outcome
}

// interrupt is a session that is stopped after some moves.
func (b *bench) interrupt(in protocol.SessionInput, moves ...runtest.Move) {
	b.t.Helper()
	b.Agent.Next(append(moves, runtest.End(errStopped))...)
	b.stopsWith(in, errStopped)
}

func (b *bench) stopsWith(in protocol.SessionInput, want error) {
	b.t.Helper()
	if _, err := b.try(in); !errors.Is(err, want) {
		b.t.Fatalf("the session ended with %v, and should with %v", err, want)
	}
}

func (b *bench) lastRequest() agent.Request { return b.Agent.Requests[len(b.Agent.Requests)-1] }

func (b *bench) log(in protocol.SessionInput, kind string) string {
	return runtest.ReadFile(b.t, b.Handle.Dir.Log(in.Run, in.At.String(), in.Attempt, kind))
}

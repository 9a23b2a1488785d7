package activities

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/temporal/dial"
	"github.com/hankloom/hankloom/internal/testing/runtest"
)

// bench is one worker with one execution, whose run has been loaded. A test plays the workflow.
type bench struct {
	*runtest.Execution
	t          *testing.T
	activities *Activities
	temporal   *fakeTemporal
	host       *fakeHost
	drain      chan struct{}
	faults     []error
}

func newBench(t *testing.T, steps string, opts runtest.Setup) *bench {
	t.Helper()
	run := runtest.New(t, steps, opts)
	b := &bench{
		Execution: run,
		t:         t,
		temporal:  &fakeTemporal{owner: "first"},
		host:      &fakeHost{whole: run.Handle},
		drain:     make(chan struct{}),
	}
	b.activities = &Activities{
		Host:     b.host,
		Harness:  run.Agent.Harness,
		Environ:  runtest.Environ,
		Worker:   "worker",
		Draining: b.drain,
		OnFault:  func(err error) { b.faults = append(b.faults, err) },
	}
	do(b, protocol.Load, protocol.LoadInput{Execution: "test"})
	return b
}

// try runs an activity by its registered name, with its input and result passing through JSON.
func try[In, Out any](b *bench, name protocol.Activity[In, Out], in In) (Out, error) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(slog.New(slog.DiscardHandler))
	env := suite.NewTestActivityEnvironment()
	env.SetWorkerOptions(worker.Options{Interceptors: []interceptor.WorkerInterceptor{b.temporal}})
	b.activities.Register(env)
	var out Out
	value, err := env.ExecuteActivity(string(name), in)
	if err != nil {
		return out, err
	}
	err = value.Get(&out)
	return out, err
}

// do runs an activity that must succeed.
func do[In, Out any](b *bench, name protocol.Activity[In, Out], in In) Out {
	b.t.Helper()
	out, err := try(b, name, in)
	runtest.Must(b.t, err)
	return out
}

// twice is do, as when the worker died before Temporal had the first result. Both must be the same.
func twice[In, Out any](b *bench, name protocol.Activity[In, Out], in In) Out {
	b.t.Helper()
	first := do(b, name, in)
	runtest.Equal(b.t, do(b, name, in), first)
	return first
}

// fails runs an activity that must end with one of protocol's types of error.
func fails[In, Out any](b *bench, name protocol.Activity[In, Out], in In, errorType string) *temporal.ApplicationError {
	b.t.Helper()
	_, err := try(b, name, in)
	verdict, ok := errors.AsType[*temporal.ApplicationError](err)
	if !ok || verdict.Type() != errorType {
		b.t.Fatalf("%s ended with %v, and should with an error of the type %s", name, err, errorType)
	}
	return verdict
}

// details are those of an error that fails has returned.
func details[D any](b *bench, err *temporal.ApplicationError) D {
	b.t.Helper()
	var d D
	runtest.Must(b.t, err.Details(&d))
	return d
}

func (b *bench) now() record.Current { return b.Handle.Record.Current() }

// done is the state after a step.
func done(ref protocol.StepRef) plan.State { return plan.State{At: ref.At, Stage: plan.Done} }

// completion is the seal of a step that has succeeded.
func completion(ref protocol.StepRef) protocol.SealInput {
	return protocol.SealInput{StepRef: ref, Type: event.CompletedCheckpoint, Next: done(ref)}
}

// reset plays a new Temporal run, which starts from a state.
func (b *bench) reset(head plan.State) {
	b.t.Helper()
	b.temporal.owner += "+"
	do(b, protocol.Load, protocol.LoadInput{Execution: "test", Head: head})
}

// command is the JSON of a command step, with any more members.
func command(id, run string, members ...string) string {
	own := fmt.Sprintf(`"type": "command", "id": %q, "run": %q`, id, run)
	return "{" + strings.Join(append(members, own), ",") + "}"
}

// fakeHost runs one activity at a time, and opens a branch anew for each.
type fakeHost struct {
	whole *execution.Handle
	// stop is that of the newest activity.
	stop context.CancelCauseFunc
}

func (h *fakeHost) Enter(_ context.Context, claim protocol.Claim, stop context.CancelCauseFunc) (*execution.Handle, func(), error) {
	h.stop = stop
	if claim.Branch == nil {
		return h.whole, func() {}, nil
	}
	branch, err := h.whole.OpenBranch(claim.Branch)
	return branch, func() { _ = branch.Close() }, err
}

// fakeTemporal is an interceptor that decides what an activity learns of its workflow and its server.
type fakeTemporal struct {
	interceptor.WorkerInterceptorBase
	// owner is the id of the Temporal run.
	owner            string
	heartbeatTimeout time.Duration
	client           fakeClient
}

func (f *fakeTemporal) InterceptActivity(
	_ context.Context, next interceptor.ActivityInboundInterceptor,
) interceptor.ActivityInboundInterceptor {
	in := &inbound{temporal: *f}
	in.Next = next
	return in
}

type inbound struct {
	interceptor.ActivityInboundInterceptorBase
	// temporal is a copy, since a heartbeat may outlive its activity.
	temporal fakeTemporal
}

func (in *inbound) Init(next interceptor.ActivityOutboundInterceptor) error {
	out := newOutbound(next.GetClient, in.temporal)
	out.Next = next
	return in.Next.Init(out)
}

// outbound is generic because GetClient must return a type that the SDK does not export. newOutbound infers it.
type outbound[C any] struct {
	interceptor.ActivityOutboundInterceptorBase
	temporal fakeTemporal
}

func newOutbound[C any](_ func(context.Context) C, f fakeTemporal) *outbound[C] {
	return &outbound[C]{temporal: f}
}

func (out *outbound[C]) GetInfo(ctx context.Context) activity.Info {
	info := out.Next.GetInfo(ctx)
	info.WorkflowExecution.RunID = out.temporal.owner
	info.HeartbeatTimeout = out.temporal.heartbeatTimeout
	return info
}

func (out *outbound[C]) GetClient(context.Context) C { return any(out.temporal.client).(C) }

type fakeClient struct {
	client.Client
	heartbeatErr error
}

func (c fakeClient) RecordActivityHeartbeat(context.Context, []byte, ...any) error {
	return c.heartbeatErr
}

func (fakeClient) DescribeWorkflowExecution(context.Context, string, string) (*dial.Description, error) {
	return nil, serviceerror.NewNotFound("no such workflow")
}

package workflows_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/workflows"
)

// A rig runs the real workflow on Temporal's test suite, whose clock jumps over
// waits, against the fake activities of fakes_test.go. A test reads like this:
//
//	r := newRig(t, codon("a"))                       // the plan
//	script(r, protocol.Session, hang)                // what the next Session does
//	r.at(time.Minute, func() { r.signal(api.Skip) }) // what people do meanwhile
//	r.mustComplete()
//	r.wantCalls("Load", "Session a", "Seal a skipped", "Finish")
type rig struct {
	t   *testing.T
	env *testsuite.TestWorkflowEnvironment
	// input is the workflow's argument: a workflows.Input, or any other JSON.
	input any
	// record is what the fake activities know and change.
	record *record

	// calls are the activities that were scheduled, and columns the updates of the search attributes.
	calls   []call
	columns []columnUpdate
	// actionsLeft counts what people are yet to do.
	actionsLeft int
}

// start is the time at which each workflow starts.
var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

const workflowID = "test"

// newRig prepares a local run of a hank with the given steps.
func newRig(t *testing.T, steps ...plan.Step) *rig {
	t.Helper()
	r := &rig{t: t, input: workflows.Input{Execution: "execution", Local: true}, record: newRecord(steps)}
	r.newWorkflow()
	return r
}

// newPoolRig is newRig for a pool, whose workers are called worker-1, worker-2 and so on.
func newPoolRig(t *testing.T, steps ...plan.Step) *rig {
	t.Helper()
	r := newRig(t, steps...)
	r.input = api.Argument{Hank: "hank.json"}
	return r
}

// newWorkflow readies another workflow on the same record.
func (r *rig) newWorkflow() {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	r.env = suite.NewTestWorkflowEnvironment()
	r.env.SetStartTime(start)
	r.env.SetTestTimeout(time.Minute)
	r.env.SetStartWorkflowOptions(client.StartWorkflowOptions{ID: workflowID, TaskQueue: api.TaskQueue})
	r.env.SetWorkerOptions(worker.Options{
		Interceptors:                []interceptor.WorkerInterceptor{&workflows.Interceptor{}, &spy{rig: r}},
		DisableRegistrationAliasing: true,
		DeadlockDetectionTimeout:    time.Minute,
	})
	for _, name := range []string{api.WorkflowType, api.BranchWorkflowType} {
		r.env.RegisterWorkflowWithOptions(workflows.Hank, workflow.RegisterOptions{Name: name})
	}
	r.record.register(r.env)
	r.calls = nil
}

// startFrom has a local run resume from a state.
func (r *rig) startFrom(head plan.State) {
	r.input = workflows.Input{Execution: "execution", Local: true, Head: head}
}

// run runs the workflow to its end, and returns its error.
func (r *rig) run() error {
	r.t.Helper()
	r.env.ExecuteWorkflow(api.WorkflowType, r.input)
	if r.actionsLeft > 0 {
		r.t.Errorf("the workflow ended with %d of the test's actions to come: %v", r.actionsLeft, r.env.GetWorkflowError())
	}
	return r.env.GetWorkflowError()
}

func (r *rig) mustComplete() {
	r.t.Helper()
	if err := r.run(); err != nil {
		r.t.Fatalf("the run failed: %v\nafter %q", err, r.trace(""))
	}
}

// mustFail runs the workflow, which must fail the run with a message that has the given text.
func (r *rig) mustFail(text string) {
	r.t.Helper()
	err := r.run()
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	if !ok || failure.Type() != protocol.RunFailed || !strings.Contains(failure.Message(), text) {
		r.t.Fatalf("the run ended with %v, want a failure with %q\nafter %q", err, text, r.trace(""))
	}
}

// mustContinueAsNew runs the workflow, and readies the one that continues it.
func (r *rig) mustContinueAsNew() {
	r.t.Helper()
	err := r.run()
	next, ok := errors.AsType[*workflow.ContinueAsNewError](err)
	if !ok {
		r.t.Fatalf("the workflow ended with %v, want it to continue as new", err)
	}
	r.input = json.RawMessage(next.Input.GetPayloads()[0].GetData())
	r.newWorkflow()
}

// at does something when the workflow's clock is that far from its start.
func (r *rig) at(when time.Duration, action func()) {
	r.actionsLeft++
	r.env.RegisterDelayedCallback(func() {
		r.actionsLeft--
		action()
	}, when)
}

func (r *rig) signal(name string) { r.env.SignalWorkflow(name, nil) }

// answer signals an answer to a step.
func (r *rig) answer(verb, id string) { r.env.SignalWorkflow(verb, api.Answer{ID: id}) }

// amend changes the hank, and tells the workflow as the command does.
func (r *rig) amend(steps ...plan.Step) {
	r.record.amend(steps)
	r.signal(protocol.Amended)
}

// update sends an update at a time. Once the workflow has run, its reply must be
// an error with the given text or, if that is empty, a success.
func (r *rig) update(when time.Duration, name, wantError string, args ...any) {
	r.t.Helper()
	reply := errors.New("it got no reply")
	r.at(when, func() {
		r.env.UpdateWorkflow(name, "", &testsuite.TestUpdateCallback{
			OnAccept:   func() {},
			OnReject:   func(err error) { reply = err },
			OnComplete: func(_ any, err error) { reply = err },
		}, args...)
	})
	r.t.Cleanup(func() {
		if (reply != nil) != (wantError != "") || !strings.Contains(fmt.Sprint(reply), wantError) {
			r.t.Errorf("the update %s at %s: %v, want the error %q", name, when, reply, wantError)
		}
	})
}

func (r *rig) status() api.Status {
	r.t.Helper()
	var status api.Status
	value, err := r.env.QueryWorkflow(api.StatusQuery)
	if err != nil {
		r.t.Fatal(err)
	}
	if err := value.Get(&status); err != nil {
		r.t.Fatal(err)
	}
	return status
}

// wantStateAt checks the run's state, and what it waits for, at a time.
func (r *rig) wantStateAt(when time.Duration, state, waiting string) {
	r.at(when, func() {
		if got := r.status(); got.State != state || got.Waiting != waiting {
			r.t.Errorf("at %s the run is %s for %q, want %s for %q", when, got.State, got.Waiting, state, waiting)
		}
	})
}

// wantCalls checks all the activities of the execution's own workflow, in order.
func (r *rig) wantCalls(want ...string) {
	r.t.Helper()
	r.wantBranchCalls("", want...)
}

// wantBranchCalls is wantCalls for a branch, such as each#1.
func (r *rig) wantBranchCalls(branch string, want ...string) {
	r.t.Helper()
	if got := r.trace(branch); !slices.Equal(got, want) {
		r.t.Errorf("the activities of %s\n got %q\nwant %q", cmp.Or(branch, "the run"), got, want)
	}
}

func (r *rig) trace(branch string) []string {
	var lines []string
	for _, call := range r.calls {
		if call.branch() == branch {
			lines = append(lines, call.String())
		}
	}
	return lines
}

// callsOf lists the calls of one activity, in all workflows.
func callsOf[In, Out any](r *rig, activity protocol.Activity[In, Out]) []call {
	return slices.DeleteFunc(slices.Clone(r.calls), func(c call) bool { return c.name != string(activity) })
}

// inputsOf lists what one activity was sent.
func inputsOf[In, Out any](r *rig, activity protocol.Activity[In, Out]) []In {
	return each(callsOf(r, activity), func(c call) In { return c.input.(In) })
}

// timesOf lists when one activity was scheduled, to the second.
func timesOf[In, Out any](r *rig, activity protocol.Activity[In, Out]) []time.Duration {
	return each(callsOf(r, activity), func(c call) time.Duration { return c.time.Truncate(time.Second) })
}

// stepsOf lists the steps that one activity worked on.
func stepsOf[In, Out any](r *rig, activity protocol.Activity[In, Out]) []string {
	return each(callsOf(r, activity), func(c call) string { return refOf(c.input).At.String() })
}

func each[T, U any](items []T, pick func(T) U) []U {
	var picked []U
	for _, item := range items {
		picked = append(picked, pick(item))
	}
	return picked
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s\n got %+v\nwant %+v", what, got, want)
	}
}

func equalList[T any](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	equal(t, what, got, want)
}

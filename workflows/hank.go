// Package workflows holds the Hank workflow, which makes every decision of a
// run and does no I/O.
package workflows

import (
	"cmp"
	"errors"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/budget"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

type run struct {
	Input
	plan  plan.Step
	spent budget.Spent
	// now is Head, moved on to the next codon once Head's is done.
	now plan.State
	// held is set while the record says that the run is paused.
	held bool
	// steerable is set during an activity that a pause or a skip interrupts.
	steerable bool
	cancelled bool
	// fan is set while branches run, and tending during the activity that waits for them.
	fan     *fan
	tending bool
	// amendments counts the Amended signals, and loaded those that came before the last load.
	amendments, loaded int
	// told is what this branch's parent has heard from it.
	told news
	// verdicts counts the answers that were judged, and refusal is why the last was turned down.
	verdicts int
	refusal  string

	// For the Temporal UI.
	state string
	shown columns
}

// Hank runs a hank to its end.
func Hank(ctx workflow.Context, in Input) (api.Result, error) {
	if in.newer != nil {
		leaveToNewerWorker(in.newer)
	}
	r := &run{Input: in, spent: budget.Spent{}}
	err := cmp.Or(in.check(workflow.GetInfo(ctx)), r.listen(ctx))
	if err == nil && !r.Local && r.Carried.Run == "" {
		err = r.open(ctx)
	}
	if err != nil {
		r.show(ctx, event.Failed)
		return api.Result{}, err
	}
	for {
		result, err := r.play(ctx)
		// After a Reset or an amendment, the run goes on from its last seal.
		if errorType(err) != protocol.Stale {
			return result, err
		} else if ctx.Err() != nil {
			return result, ctx.Err()
		}
	}
}

func (r *run) play(ctx workflow.Context) (api.Result, error) {
	err := r.load(ctx)
	for more := true; more && (err == nil || errors.Is(err, errSteered)); {
		// A branch that is paused would forget it.
		if r.readSignals(ctx); workflow.GetInfo(ctx).GetContinueAsNewSuggested() && !r.held {
			return api.Result{}, workflow.NewContinueAsNewError(ctx, workflow.GetInfo(ctx).WorkflowType.Name, r.Input)
		}
		more, err = r.step(ctx)
	}
	if kind := errorType(err); kind == protocol.Stale || kind == protocol.Abandoned {
		return api.Result{}, err
	} else if r.Carried.Branch != nil {
		return api.Result{}, r.endBranch(ctx, err)
	}
	return r.finish(ctx, err)
}

// step does the next thing, and reports whether there is more to do.
func (r *run) step(ctx workflow.Context) (bool, error) {
	if r.mustLoad() {
		return true, r.load(ctx)
	} else if r.mustHold() {
		return true, r.hold(ctx)
	}
	r.Carried.Wishes.Hold = nil
	switch {
	case r.mustSkip():
		return true, r.skip(ctx)
	case r.held:
		r.show(ctx, "paused")
		return true, r.await(ctx, nil, r.woken)
	case r.now.Stage == plan.Done || len(r.now.At) == 0:
		return r.next(ctx)
	case r.now.Stage == plan.Due && r.Carried.Stepwise && r.Carried.Stepped:
		r.Carried.Stepped, r.Carried.Wishes.Hold = false, new(true)
		return true, nil
	case r.Carried.Try.Question != nil && r.Carried.Try.Codon == r.now.At.String():
		return true, r.awaitAnswer(ctx)
	}

	r.show(ctx, event.Running)
	switch r.now.Stage {
	case plan.Due:
		return true, r.choose(ctx)
	case plan.Ready:
		return true, r.begin(ctx)
	case plan.Rigged:
		return true, r.attempt(ctx)
	case plan.Forked:
		return true, r.branches(ctx)
	case plan.FlushOwed:
		return true, r.flush(ctx)
	case plan.GateOwed:
		return true, r.gate(ctx)
	case plan.ExportOwed:
		return true, r.export(ctx)
	default:
		return true, r.archive(ctx)
	}
}

// finish closes the run in the record. A run that failed fails in Temporal too.
func (r *run) finish(ctx workflow.Context, cause error) (result api.Result, err error) {
	report, state := r.report(cause), event.Completed
	if report != nil {
		state = event.Failed
	}
	defer func() {
		if errorType(err) != protocol.Stale {
			r.show(ctx, state)
		}
	}()
	if r.Carried.Run == "" {
		return api.Result{}, cause
	}
	r.cancelled = temporal.IsCanceledError(cause)
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	result, err = work(ctx, r, protocol.Finish, state, func(job protocol.StepRef) protocol.FinishInput {
		job.At, job.Attempt = nil, 0
		return protocol.FinishInput{StepRef: job, Failure: report}
	})
	r.spent[budget.Hank] = budget.Use{Dollars: max(result.CostUSD, r.spent[budget.Hank].Dollars)}
	switch {
	case err != nil:
		return result, err
	case temporal.IsCanceledError(cause):
		return result, cause
	case report != nil:
		return result, protocol.FailRun(report.Message)
	}
	return result, nil
}

// report is the error event for what ended the run; nil if nothing went wrong.
func (r *run) report(cause error) *event.Error {
	if cause == nil {
		return nil
	}
	e := &event.Error{Message: cause.Error(), Fatal: true, Severity: event.Fatal, Codon: r.now.At.String()}
	if known := applicationError(cause); known != nil {
		e.Message = known.Message()
		_ = known.Details(&e.Context) // only some failures have one
	} else if temporal.IsCanceledError(cause) {
		e.Message = "The run was cancelled"
	}
	return e
}

func (r *run) current() *plan.Step { return r.plan.At(r.now.At) }

// advance makes a state the one that a Reset, or a run that continues as new, goes on from.
func (r *run) advance(state plan.State, files plan.Point) {
	state.Files = files
	r.Head, r.now, r.Carried.Stepped = state, state, r.Carried.Stepped || state.Sealed()
	r.Carried.Try.Files, r.Carried.Try.Began = plan.Point{}, plan.Point{}
}

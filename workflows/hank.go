// Package workflows holds the Hank workflow, which makes every decision of a
// run and does no I/O.
package workflows

import (
	"cmp"
	"errors"
	"fmt"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/activities"
	"github.com/hankloom/hankloom/internal/budget"
	"github.com/hankloom/hankloom/internal/event"
	"github.com/hankloom/hankloom/internal/plan"
)

// Names in Temporal.
const (
	Name      = "Hank"
	TaskQueue = "hankloom"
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

	// For the Temporal UI.
	state string
	shown Status
}

// a is for naming activities only.
var a *activities.Activities

// Hank runs a hank to its end.
func Hank(ctx workflow.Context, in Input) (activities.Result, error) {
	r := &run{Input: in, spent: budget.Spent{}}
	err := cmp.Or(in.check(workflow.GetInfo(ctx)), r.listen(ctx))
	if err == nil && !r.Local && r.Carried.Run == "" {
		err = r.open(ctx)
	}
	if err != nil {
		r.show(ctx, event.Failed)
		return activities.Result{}, err
	}
	for {
		result, err := r.play(ctx)
		// After a Reset or an amendment, the run goes on from its last seal.
		if errorType(err) != activities.Stale {
			return result, err
		} else if ctx.Err() != nil {
			return result, ctx.Err()
		}
	}
}

func (r *run) play(ctx workflow.Context) (activities.Result, error) {
	err := r.load(ctx)
	for more := true; more && (err == nil || errors.Is(err, errSteered)); {
		if r.readSignals(ctx); workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			return activities.Result{}, workflow.NewContinueAsNewError(ctx, Name, r.Input)
		}
		more, err = r.step(ctx)
	}
	if errorType(err) == activities.Stale {
		return activities.Result{}, err
	}
	return r.finish(ctx, err)
}

// step does the next thing, and reports whether there is more to do.
func (r *run) step(ctx workflow.Context) (bool, error) {
	if r.mustHold() {
		return true, r.hold(ctx)
	}
	r.Carried.Wishes.Hold = nil
	switch {
	case r.mustSkip():
		return true, r.skip(ctx)
	case r.held:
		r.show(ctx, "paused")
		return true, r.await(ctx, nil, r.steered)
	case r.now.Stage == plan.Done || len(r.now.At) == 0:
		return r.next(ctx)
	}

	r.show(ctx, event.Running)
	switch r.now.Stage {
	case plan.Ready:
		return true, r.rig(ctx)
	case plan.Rigged:
		return true, r.session(ctx)
	case plan.GateOwed:
		return true, r.gate(ctx)
	default:
		return true, r.export(ctx)
	}
}

// load asks the record for what a workflow's memory cannot be trusted with:
// which run this is, the hank as amended, and all that has been spent.
func (r *run) load(ctx workflow.Context) error {
	loaded, err := call(ctx, r, a.Load, "the plan", func(activities.Job) activities.LoadInput {
		in := activities.LoadInput{Execution: r.Execution, Head: r.Head}
		if r.Carried.Run != "" {
			in.Continues = workflow.GetInfo(ctx).ContinuedExecutionRunID
		}
		return in
	})
	if err != nil {
		return err
	}
	for workflow.GetSignalChannel(ctx, Amended).ReceiveAsync(nil) {
		continue // this load has answered it
	}
	newRun := loaded.Run != r.Carried.Run
	if newRun {
		// A skip was meant for a codon of the old timeline.
		r.Carried = carried{Exact: true, Opened: r.Carried.Opened, Queue: r.Carried.Queue, Wishes: wishes{Hold: r.Carried.Wishes.Hold}}
	}
	if !loaded.Needs.Equal(r.Carried.Opened.Needs) {
		r.Carried.Queue = "" // its worker was chosen for other needs
	}
	r.Carried.Opened, r.held = loaded.Opened, loaded.Held
	r.Carried.Run, r.Carried.Bundle = loaded.Run, loaded.Bundle
	r.plan, r.spent = loaded.Plan, budget.Spent{}
	r.addSpent(loaded.Spent)
	if r.Head.Files.Snapshot == "" {
		r.Head.Files = loaded.Origin
	}
	r.now = r.Head
	if len(r.Head.At) == 0 {
		return nil
	}
	if r.plan.Path(r.Head.At) == nil {
		return activities.Refusal(fmt.Sprintf("The hank no longer has the codon %s, where this execution stands", r.Head.At))
	}

	switch codon := r.codon(); {
	case r.Head.Owes() && r.Head.Outputs != codon.Outputs:
		// The outputs have been edited, so every gate that they have now is owed.
		r.now = r.Head.Owing(codon, 0)
	case newRun && r.Head.Stage == plan.Rigged && r.Head.Rig != codon.Rig:
		// The rig has been edited since its seal, and no agent's work stands on it.
		r.now.Stage, r.now.Files = plan.Ready, r.Head.BeforeRig
	}
	r.Head = r.now
	return nil
}

// next moves on from a codon that is done, and reports whether there is another.
func (r *run) next(ctx workflow.Context) (bool, error) {
	overBudget := r.now.OverBudget
	if loop, ok := r.now.At.Loop(); ok {
		overBudget = overBudget || budget.For(&r.plan, r.now.At, r.spent).Drained(loop.ID, r.spent)
	}
	at, ended := r.plan.Next(r.now.At, overBudget)
	for _, round := range ended {
		label := fmt.Sprintf("%s: round %d done", round.Loop.ID, round.Loop.Iteration+1)
		_, err := work(ctx, r, a.Iteration, label, func(job activities.Job) activities.IterationInput {
			job.Attempt = 0
			return activities.IterationInput{Job: job, Round: round}
		})
		if err != nil {
			return false, err
		}
	}
	r.now = plan.State{At: at, Stage: plan.Ready, Files: r.now.Files, Starved: r.now.Starved}
	return at != nil, nil
}

// finish closes the run in the record. A run that failed fails in Temporal too.
func (r *run) finish(ctx workflow.Context, cause error) (result activities.Result, err error) {
	report, state := r.report(cause), event.Completed
	if report != nil {
		state = event.Failed
	}
	defer func() {
		if errorType(err) != activities.Stale {
			r.show(ctx, state)
		}
	}()
	if r.Carried.Run == "" {
		return activities.Result{}, cause
	}
	r.cancelled = temporal.IsCanceledError(cause)
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	result, err = work(ctx, r, a.Finish, state, func(job activities.Job) activities.FinishInput {
		job.At, job.Attempt = nil, 0
		return activities.FinishInput{Job: job, Failure: report}
	})
	r.spent[budget.Hank] = budget.Use{Dollars: max(result.CostUSD, r.spent[budget.Hank].Dollars)}
	switch {
	case err != nil:
		return result, err
	case temporal.IsCanceledError(cause):
		return result, cause
	case report != nil:
		return result, activities.Refusal(report.Message)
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

func (r *run) codon() *plan.Step { return r.plan.Codon(r.now.At) }

// advance makes a state the one that a Reset, or a run that continues as new, goes on from.
func (r *run) advance(state plan.State, files plan.Point) {
	state.Files = files
	r.Head, r.now = state, state
}

func (r *run) addSpent(spent budget.Spent) {
	for _, id := range workflow.DeterministicKeys(spent) {
		r.spent[id] = spent[id]
	}
}

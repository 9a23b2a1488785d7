package workflows

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/budget"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// load asks the record for what a workflow's memory cannot be trusted with:
// which run this is, the hank as amended, and all that has been spent.
func (r *run) load(ctx workflow.Context) error {
	c := &r.Carried
	r.readSignals(ctx)
	r.loaded = r.amendments
	if r.state == api.Asking {
		r.show(ctx, event.Running)
	}
	data, err := call(ctx, r, protocol.Activity[protocol.LoadInput, json.RawMessage](protocol.Load), "the plan", func(protocol.StepRef) protocol.LoadInput {
		in := protocol.LoadInput{Execution: r.Execution, Head: r.Head, Run: c.Run, Branch: c.Branch}
		if c.Run != "" {
			in.Continues = workflow.GetInfo(ctx).ContinuedExecutionRunID
		}
		return in
	})
	if err != nil {
		return err
	}
	loaded, err := decodeLoaded(data)
	if err != nil {
		leaveToNewerWorker(err)
	}
	if loaded.Bundle != c.Bundle {
		c.Try.NotBefore = time.Time{} // a new model or cap may make the wait pointless
	}
	anew := loaded.Run != c.Run || c.Bundle == ""
	if anew {
		// A skip or an answer was meant for a step of the old timeline.
		*c = carried{Exact: true, Opened: c.Opened, Queue: c.Queue, Branch: c.Branch, Stepwise: c.Stepwise, Wishes: wishes{Hold: c.Wishes.Hold}}
		r.Head = loaded.Head
	}
	if !loaded.Needs.Equal(c.Opened.Needs) {
		c.Queue = "" // its worker was chosen for other needs
	}
	if c.Branch == nil {
		r.held = loaded.Paused
	}
	c.Opened, c.Run, c.Bundle = loaded.Opened, loaded.Run, loaded.Bundle
	r.plan, r.spent, r.now = loaded.Plan, budget.Spent{}, r.Head
	r.addSpent(loaded.Spent)
	if len(r.Head.At) == 0 {
		return nil
	}
	if container := r.Head.At.Container(); c.Branch != nil && r.Head.Stage == plan.Due && slices.Equal(r.Head.At, c.Branch.Start) && r.plan.Path(container) != nil {
		// The branch has done nothing yet, and an amendment may have given it another first step.
		first := r.plan.Enter(container, r.Head.At.Iteration())
		r.Head.At = append(slices.Clone(r.Head.At[:len(first)-1]), first[len(first)-1])
		r.now = r.Head
	}
	if r.plan.Path(r.Head.At) == nil {
		return protocol.FailRun(fmt.Sprintf("The hank no longer has the codon %s, where this execution stands", r.Head.At))
	}

	switch step := r.current(); {
	case r.Head.Owes() && r.Head.Outputs != step.Outputs:
		// The outputs have been edited, so every gate that they have now is owed.
		r.now = r.Head.Owing(step, 0)
	case anew && r.Head.LoopEnd == plan.BudgetExceeded && r.plan.At(r.Head.At.Container()).FailAtLimit:
		r.now.LoopEnd = "" // the loop failed for lack of a budget that may have been raised
	case anew && r.Head.Stage == plan.Rigged && r.Head.Rig != step.Rig:
		// The rig has been edited since its seal, and no agent's work stands on it.
		r.now.Stage, r.now.Files = plan.Ready, r.Head.BeforeRig
	}
	r.Head = r.now
	return nil
}

func (r *run) addSpent(spent budget.Spent) {
	for _, id := range workflow.DeterministicKeys(spent) {
		r.spent[id] = spent[id]
	}
}

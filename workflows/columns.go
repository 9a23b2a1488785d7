package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/api"
)

// columnBurst is how many seconds' worth of updates may be sent at once.
const columnBurst = 20 * time.Second

// columns keeps the search attributes, which the Temporal UI lists as columns. An
// update costs the server about as much as an activity, so after a burst of quick
// steps there is one a second.
type columns struct {
	shown api.Status
	// paidUntil moves on a second with each update, from at most columnBurst ago.
	// While it is in the future, updates wait.
	paidUntil time.Time
	// delayed is set while an update waits.
	delayed bool
}

// update sends what has changed. A change of state never waits.
func (c *columns) update(ctx workflow.Context, status func() api.Status) {
	whole := status()
	wanted := api.Status{Hank: whole.Hank, State: whole.State, Step: whole.Step, CostUSD: whole.CostUSD}
	if wanted == c.shown {
		return
	}
	now := workflow.Now(ctx)
	if wanted.State == c.shown.State && c.paidUntil.After(now) {
		c.updateLater(ctx, status)
		return
	}
	c.pay(now)
	c.shown = wanted
	_ = workflow.UpsertTypedSearchAttributes(ctx, // fails only for a reserved name
		temporal.NewSearchAttributeKeyKeyword(api.HankAttribute).ValueSet(wanted.Hank),
		temporal.NewSearchAttributeKeyKeyword(api.StepAttribute).ValueSet(wanted.Step),
		temporal.NewSearchAttributeKeyKeyword(api.StateAttribute).ValueSet(wanted.State),
		temporal.NewSearchAttributeKeyFloat64(api.CostAttribute).ValueSet(wanted.CostUSD),
	)
}

// updateLater sends the status as it is in a second, unless that is arranged already.
func (c *columns) updateLater(ctx workflow.Context, status func() api.Status) {
	if c.delayed {
		return
	}
	c.delayed = true
	workflow.Go(ctx, func(ctx workflow.Context) {
		timer := workflow.NewTimerWithOptions(ctx, time.Second, workflow.TimerOptions{Summary: "Update the columns"})
		err := timer.Get(ctx, nil)
		c.delayed = false
		if err != nil {
			return
		}
		c.update(ctx, status)
	})
}

// pay counts an update against the burst. One that could not wait is free once that is used up.
func (c *columns) pay(now time.Time) {
	if earliest := now.Add(-columnBurst); c.paidUntil.Before(earliest) {
		c.paidUntil = earliest
	}
	if !c.paidUntil.After(now) {
		c.paidUntil = c.paidUntil.Add(time.Second)
	}
}

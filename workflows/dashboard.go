package workflows

import (
	"fmt"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/budget"
	"github.com/hankloom/hankloom/internal/plan/event"
)

func (r *run) status() (api.Status, error) {
	s := api.Status{Hank: r.Carried.Opened.Name, State: r.state, Step: short(r.now.At.String()), CostUSD: budget.Round(r.spent[budget.Hank].Dollars), Queue: r.Carried.Queue}
	if len(r.now.At) > 0 {
		s.Stage, s.Attempt = string(r.now.Stage), r.job().Attempt
	}
	var waiting []string
	for _, q := range r.questions() {
		waiting = append(waiting, q.ID+" ("+q.Kind+")")
	}
	if s.Waiting = strings.Join(waiting, ", "); s.State == api.Asking && (r.mustLoad() && r.fan == nil || len(r.Carried.Wishes.Answers) > 0 || (r.fan != nil && !r.fan.idle())) {
		s.State = event.Running
	}
	return s, nil
}

// show keeps the Temporal UI's columns and details up to date.
func (r *run) show(ctx workflow.Context, state string) {
	r.state = state
	r.tellParent(ctx)
	now, _ := r.status()
	workflow.SetCurrentDetails(ctx, r.details(now))
	if r.Carried.Opened.Searchable && r.Carried.Branch == nil {
		r.index(ctx)
	}
}

// columns is what the search attributes say. An update costs the server about
// as much as an activity, so after a burst of quick steps there is one a second.
type columns struct {
	api.Status
	// paidUntil moves on a second with each update, from at most columnBurst ago.
	paidUntil time.Time
	delayed   bool
}

const columnBurst = 20 * time.Second

// index sends what has changed. A change of state never waits.
func (r *run) index(ctx workflow.Context) {
	now, _ := r.status()
	shown, clock := &r.shown, workflow.Now(ctx)
	if now.Stage, now.Attempt, now.Queue, now.Waiting = "", 0, "", ""; now == shown.Status {
		return
	} else if now.State == shown.State && shown.paidUntil.After(clock) {
		if !shown.delayed {
			shown.delayed = true
			workflow.Go(ctx, func(ctx workflow.Context) {
				err := workflow.NewTimerWithOptions(ctx, time.Second, workflow.TimerOptions{Summary: "Update the columns"}).Get(ctx, nil)
				if shown.delayed = false; err == nil {
					r.index(ctx)
				}
			})
		}
		return
	}
	if earliest := clock.Add(-columnBurst); shown.paidUntil.Before(earliest) {
		shown.paidUntil = earliest
	}
	if shown.Status = now; !shown.paidUntil.After(clock) {
		shown.paidUntil = shown.paidUntil.Add(time.Second)
	}
	_ = workflow.UpsertTypedSearchAttributes(ctx, // fails only for a reserved name
		temporal.NewSearchAttributeKeyKeyword(api.HankAttribute).ValueSet(now.Hank),
		temporal.NewSearchAttributeKeyKeyword(api.StepAttribute).ValueSet(now.Step),
		temporal.NewSearchAttributeKeyKeyword(api.StateAttribute).ValueSet(now.State),
		temporal.NewSearchAttributeKeyFloat64(api.CostAttribute).ValueSet(now.CostUSD),
	)
}

// detailsReach is how many steps before and after the present one the details list.
const detailsReach = 25

func (r *run) details(s api.Status) string {
	text := fmt.Sprintf("**%s** is %s. It has spent %s", summary(s.Hank), s.State, summary(budget.Dollars(s.CostUSD)))
	if ceiling := r.plan.Budget.MaxDollars; ceiling > 0 {
		text += " of " + summary(budget.Dollars(ceiling))
	}
	if s.Waiting != "" {
		text += ". It waits for a person at " + summary(s.Waiting)
	}
	text += ".\n\n| Step | Progress | Spent |\n|---|---|--:|\n"

	present := -1
	if len(r.now.At) > 0 {
		present = r.plan.Index(r.now.At[0].ID)
	} else if s.State == event.Completed {
		present = len(r.plan.Steps)
	}
	for i := max(0, present-detailsReach); i < min(len(r.plan.Steps), present+detailsReach+1); i++ {
		step, progress := r.plan.Steps[i], ""
		switch {
		case i < present:
			progress = "done"
		case i == present && step.Iterations > 0 && len(r.now.At) > 1:
			progress = fmt.Sprintf("round %d of %d: **%s** %s", r.now.At[0].Iteration+1, step.Iterations, summary(s.Step), doing[plan.Stage(s.Stage)])
		case i == present && len(r.now.At) > 1:
			progress = fmt.Sprintf("**%s** %s", summary(s.Step), doing[plan.Stage(s.Stage)])
		case i == present:
			progress = "**" + doing[plan.Stage(s.Stage)] + "**"
		}
		text += fmt.Sprintf("| %s: %s | %s | %s |\n", summary(step.ID), summary(step.Name), progress, summary(budget.Dollars(r.spent[step.ID].Dollars)))
	}
	return text
}

var doing = map[plan.Stage]string{
	plan.Due: "due", plan.Ready: "starting", plan.Rigged: "at work", plan.Forked: "with its branches", plan.FlushOwed: "with its sentinels",
	plan.GateOwed: "at its gate", plan.ExportOwed: "exporting", plan.ArchiveOwed: "archiving", plan.Done: "done",
}

package activities

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/hank/policy"
	"github.com/hankloom/hankloom/internal/plan/budget"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

const maxListed = 100

// Finish ends the run in the record.
func (a *Activities) Finish(ctx context.Context, in protocol.FinishInput) (api.Result, error) {
	return perform(ctx, a, in.StepRef, func(ctx context.Context, t *task) (api.Result, error) {
		if err := t.checkAmended(); err != nil && in.Failure == nil {
			return api.Result{}, err // there may be more steps now
		}
		if err := cmp.Or(t.StopBranches(ctx), t.Remote.Refresh(ctx)); err != nil {
			return api.Result{}, err
		}
		status, failure := event.Completed, ""
		events := []event.Data{
			infof("All codons completed successfully"), t.budgetSummary(),
			event.Transition{Type: event.RunCompleted, Data: event.Change{RunID: t.Run}},
		}
		if in.Failure != nil {
			status, failure = event.Failed, in.Failure.Message
			events = []event.Data{*in.Failure, event.Transition{Type: event.RunFailed, Data: event.Change{RunID: t.Run}}}
		}
		if err := t.restoreIf(ctx, t.Restore && in.Failure == nil, t.From); err != nil {
			return api.Result{}, err
		}
		if err := t.Record.Once(t.Run+" "+status, events...); err != nil {
			return api.Result{}, err
		}
		err := t.Record.Update(func(timeline *record.Current) {
			timeline.Ended, timeline.Failure, timeline.WaitUntil, timeline.Paused = status, failure, time.Time{}, false
			timeline.Questions = nil
		})
		if err = errors.Join(err, t.StopBranches(ctx)); err == nil && in.Failure == nil {
			err = execution.RemoveAll(t.Dir.BranchDirs()) // those of abandoned timelines
		}
		t.ReleaseSlot()
		return t.result(status), err
	})
}

func (t *task) result(status string) api.Result {
	total := t.Record.Total()
	r := api.Result{
		Status: status, CostUSD: budget.Round(total.Dollars), CostUnknown: total.UnpricedCalls > 0, Rehearsal: t.bundle.Rehearsal != nil,
		Outputs: []string{}, NeverStarted: t.Record.Current().Head.State.NeverStarted,
	}
	for _, e := range t.Record.Exports() {
		r.OutputHost = cmp.Or(e.Host, r.OutputHost)
		for _, output := range e.Outputs[:min(len(e.Outputs), maxListed-len(r.Outputs))] {
			r.Outputs = append(r.Outputs, excerpt.Line(output.Name, 500))
		}
		for _, glob := range e.Unmatched[:min(len(e.Unmatched), maxListed-len(r.Warnings))] {
			r.Warnings = append(r.Warnings, excerpt.Line(e.Warning(glob), 500))
		}
	}
	return r
}

func (t *task) budgetSummary() event.BudgetSummary {
	ceiling, total := t.bundle.Plan().Budget, t.Record.Total()
	s := event.BudgetSummary{
		Allocation: cmp.Or(ceiling.Allocation, policy.Shared),
		Rows:       []event.BudgetRow{},
		Totals:     event.BudgetTotals{BudgetDollars: ceiling.MaxDollars, ActualDollars: total.Dollars, ActualTimeSeconds: total.Seconds},
	}
	if ceiling.MaxDollars > 0 {
		s.Ceiling.MaxDollars = &ceiling.MaxDollars
	}
	if ceiling.MaxTimeSeconds > 0 {
		s.Ceiling.MaxTimeSeconds = &ceiling.MaxTimeSeconds
	}
	for _, codon := range t.Record.Codons() {
		s.Rows = append(s.Rows, event.BudgetRow{
			CodonID: codon.ID, LoopContext: codon.Loop, Status: codon.Status, Budget: codon.Budget,
			Actual: event.BudgetActual{Dollars: codon.Dollars, TimeSeconds: codon.Seconds, OutputTokens: codon.Tokens.Output},
		})
	}
	return s
}

package activities

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hankloom/hankloom/internal/budget"
	"github.com/hankloom/hankloom/internal/event"
	"github.com/hankloom/hankloom/internal/excerpt"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/record"
)

// FinishInput says how a run ended.
type FinishInput struct {
	Job
	// Failure is nil when every step is done.
	Failure *event.Error `json:"failure,omitempty"`
}

// Result is the result of a Hank workflow. Its lists hold their first hundred entries.
type Result struct {
	Status  string  `json:"status"`
	CostUSD float64 `json:"costUsd"`
	// CostUnknown is set when CostUSD lacks calls to a model with no known price.
	CostUnknown bool `json:"costUnknown,omitempty"`
	// Rehearsal is set when no model ran, and the cost is simulated.
	Rehearsal bool     `json:"rehearsal,omitempty"`
	Outputs   []string `json:"outputs"`
	// OutputHost names the pool's worker that last copied outputs to the output folder.
	OutputHost string   `json:"outputHost,omitempty"`
	Warnings   []string `json:"warnings,omitempty"`
	// NeverStarted counts the codons that had no budget left to start with.
	NeverStarted int `json:"neverStarted,omitempty"`
}

const maxListed = 100

// Finish ends the run in the record.
func (a *Activities) Finish(ctx context.Context, in FinishInput) (Result, error) {
	return perform(ctx, a, in.Job, func(ctx context.Context, t *task) (Result, error) {
		if err := t.checkAmended(); err != nil && in.Failure == nil {
			return Result{}, err // there may be more steps now
		}
		if err := cmp.Or(t.StopBranches(ctx), t.refresh(ctx)); err != nil {
			return Result{}, err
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
		if err := t.restoreIf(ctx, t.Exact && in.Failure == nil, t.From); err != nil {
			return Result{}, err
		}
		if err := t.Record.Once(t.Run+" "+status, events...); err != nil {
			return Result{}, err
		}
		err := t.Record.Update(func(timeline *record.Timeline) {
			timeline.Ended, timeline.Failure, timeline.WaitUntil, timeline.Held = status, failure, time.Time{}, false
			timeline.Questions = nil
		})
		if err = errors.Join(err, t.StopBranches(ctx)); err == nil && in.Failure == nil {
			err = execution.RemoveAll(t.Dir.Lanes()) // those of abandoned timelines
		}
		t.vacate()
		return t.result(status), err
	})
}

func (t *task) result(status string) Result {
	total := t.Record.Total()
	r := Result{
		Status: status, CostUSD: budget.Round(total.Dollars), CostUnknown: total.UnpricedCalls > 0, Rehearsal: t.bundle.Rehearsal != nil,
		Outputs: []string{}, NeverStarted: t.Record.Timeline().Head.State.Starved,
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
		Allocation: cmp.Or(ceiling.Allocation, hank.Shared),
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

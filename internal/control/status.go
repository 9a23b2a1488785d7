package control

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/hankloom/hankloom/internal/event"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/record"
)

// States of an execution, beside event.Running, event.Completed, event.Failed and event.Crashed.
const (
	Waiting = "waiting"
	Stopped = "stopped"
)

// Summary is the part of a Status that is quick to read.
type Summary struct {
	ID         string     `json:"id"`
	Dir        string     `json:"dir"`
	Name       string     `json:"name"`
	Hank       string     `json:"hank"`
	Rehearsal  bool       `json:"rehearsal"`
	ForkedFrom string     `json:"forkedFrom,omitempty"`
	CreatedAt  event.Time `json:"createdAt"`
	State      string     `json:"state"`
	// Sealed is the codon of the last seal, and Stage how far it has come.
	Sealed    string     `json:"sealed,omitempty"`
	Stage     plan.Stage `json:"stage,omitempty"`
	WaitUntil event.Time `json:"waitUntil,omitzero"`
	Failure   string     `json:"failure,omitempty"`
	// NeverStarted counts the codons that had no budget left to start with.
	NeverStarted int `json:"neverStarted,omitempty"`
	// Total is all that the execution has used, on every timeline.
	Total  record.Total      `json:"total"`
	Holder *execution.Holder `json:"holder,omitempty"`
}

// Status is where an execution stands, and why.
type Status struct {
	Summary
	Codons []record.Codon `json:"codons"`
	// Outputs are absolute where they were copied out, and else paths in the workspace.
	Outputs  []string `json:"outputs"`
	Warnings []string `json:"warnings"`
}

func summarize(found execution.Found, t record.Timeline, total record.Total) Summary {
	m := found.Meta
	s := Summary{
		ID: m.ID, Dir: string(found.Dir), Name: m.Name, Hank: m.HankPath, Rehearsal: m.Options.Rehearse,
		ForkedFrom: m.ForkedFrom, CreatedAt: m.CreatedAt, State: Stopped, Total: total,
		Sealed: t.Head.State.At.String(), Stage: t.Head.State.Stage, Failure: t.Failure, NeverStarted: t.Head.State.Starved,
	}
	if t.Ended != "" {
		s.State = t.Ended
	} else if time.Until(t.WaitUntil) > 0 {
		s.WaitUntil = event.Time{Time: t.WaitUntil}
	}
	return s
}

// addHolder looks from outside at who has the execution.
func (s *Summary) addHolder() {
	dir := execution.Dir(s.Dir)
	holder, live := dir.Holder()
	if live {
		s.Holder = &holder
	}
	switch {
	case s.State != Stopped || holder.Verb == uiVerb:
	case live && !s.WaitUntil.IsZero():
		s.State = Waiting
	case live:
		s.State = event.Running
	case dir.Crashed():
		s.State = event.Crashed
	}
}

func newStatus(found execution.Found, r *record.Record) Status {
	s := Status{Summary: summarize(found, r.Timeline(), r.Total()), Codons: r.Codons(), Outputs: []string{}, Warnings: []string{}}
	for _, e := range r.Exports() {
		for _, output := range e.Outputs {
			s.Outputs = append(s.Outputs, filepath.Join(e.Dir, output.Name))
		}
		for _, glob := range e.Unmatched {
			s.Warnings = append(s.Warnings, e.Warning(glob))
		}
	}
	return s
}

func (h *held) status() Status { return newStatus(h.Found, h.record) }

// Status reads where an execution stands. It needs no worker.
func (c *Control) Status(ctx context.Context, found execution.Found) (Status, error) {
	r, err := record.Read(found.Dir.State())
	if err != nil {
		return Status{}, err
	}
	s := newStatus(found, r)
	s.addHolder()
	s.Warnings = append(s.Warnings, r.Damage()...)
	if s.Holder != nil && s.Holder.Temporal != "" {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		// The server may be on its way up or down, and the record has said the rest.
		if client, err := dial(ctx, s.Holder.Temporal, slog.New(slog.DiscardHandler)); err == nil {
			defer client.Close()
			if problem := stuck(ctx, client, found); problem != "" {
				s.Warnings = append(s.Warnings, problem)
			}
		}
	}
	return s, nil
}

// stuck describes a workflow task that keeps failing, which Temporal retries for ever.
func stuck(ctx context.Context, c client.Client, found execution.Found) string {
	d, _ := describe(ctx, c, found.Meta.ID, "")
	if attempt := d.GetPendingWorkflowTask().GetAttempt(); attempt > 2 {
		return fmt.Sprintf("The workflow task keeps failing (attempt %d); %s says why. Resume with the Hankloom that started the run, "+
			"or stop it and delete %s to go on from the last seal", attempt, found.Dir.ServerLog(), found.Dir.Temporal())
	}
	return ""
}

// List summarizes this person's executions, newest first.
func (c *Control) List() ([]Summary, error) {
	home, err := c.home()
	if err != nil {
		return nil, err
	}
	all := []Summary{}
	for _, found := range home.List() {
		var total record.Total
		t, err := record.ReadTimeline(found.Dir.State())
		if err == nil {
			err = record.Entries(found.Dir.State(), func(e record.Entry) { total = total.With(e) })
		}
		if err != nil {
			c.noticef("Warning: %v", err)
			continue
		}
		s := summarize(found, t, total)
		s.addHolder()
		all = append(all, s)
	}
	return all, nil
}

// Cost is an execution's ledger, summed in three ways.
type Cost struct {
	Rehearsal bool         `json:"rehearsal"`
	Total     record.Total `json:"total"`
	Codons    []CostRow    `json:"codons"`
	Models    []CostRow    `json:"models"`
	Runs      []CostRow    `json:"runs"`
}

// CostRow is the sum for one codon, model or run.
type CostRow struct {
	Name string `json:"name"`
	record.Total
}

// Cost sums all that an execution has spent, killed and rolled-back work included.
func (c *Control) Cost(found execution.Found) (Cost, error) {
	cost := Cost{Rehearsal: found.Meta.Options.Rehearse}
	addCodon, addModel, addRun := summer(&cost.Codons), summer(&cost.Models), summer(&cost.Runs)
	err := record.Entries(found.Dir.State(), func(e record.Entry) {
		cost.Total = cost.Total.With(e)
		addCodon(e.Codon, e)
		addModel(e.Model, e)
		addRun(e.Run, e)
	})
	return cost, err
}

// summer returns a function that adds an entry to the row of a name, in order of first use.
func summer(rows *[]CostRow) func(string, record.Entry) {
	*rows = []CostRow{}
	index := map[string]int{}
	return func(name string, e record.Entry) {
		if name == "" {
			return
		}
		if _, ok := index[name]; !ok {
			index[name] = len(*rows)
			*rows = append(*rows, CostRow{Name: name})
		}
		row := &(*rows)[index[name]]
		row.Total = row.With(e)
	}
}

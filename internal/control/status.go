package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/temporal/dial"
)

// States of an execution, beside event.Running, event.Completed, event.Failed and event.Crashed.
const (
	Waiting = "waiting"
	Stopped = "stopped"
	Paused  = "paused"
	Queued  = "queued"
	// Asking is an execution with a step that waits for a person. Other branches may be running.
	Asking = api.Asking
	// Unknown is an unfinished execution of a pool whose Temporal cannot be reached.
	Unknown = "unknown"
)

// Summary is the part of a Status that is quick to read.
type Summary struct {
	ID string `json:"id"`
	// Dir is set for a local execution, and Key for one in a pool's store.
	Dir        string     `json:"dir,omitempty"`
	Key        string     `json:"key,omitempty"`
	Name       string     `json:"name"`
	Hank       string     `json:"hank"`
	Rehearsal  bool       `json:"rehearsal"`
	Replay     bool       `json:"replay,omitempty"`
	ForkedFrom string     `json:"forkedFrom,omitempty"`
	CreatedAt  event.Time `json:"createdAt"`
	State      string     `json:"state"`
	// Sealed is the codon of the last seal, and Stage how far it has come.
	Sealed    string           `json:"sealed,omitempty"`
	Stage     plan.Stage       `json:"stage,omitempty"`
	WaitUntil event.Time       `json:"waitUntil,omitzero"`
	Failure   string           `json:"failure,omitempty"`
	Questions []event.Question `json:"waiting,omitempty"`
	// NeverStarted counts the codons that had no budget left to start with.
	NeverStarted int `json:"neverStarted,omitempty"`
	// Total is all that the execution has used, on every timeline.
	Total  record.Total      `json:"total"`
	Holder *execution.Holder `json:"holder,omitempty"`
	// Worker is the pool's worker that last had the execution.
	Worker        string `json:"worker,omitempty"`
	QueuedBecause string `json:"queuedBecause,omitempty"`
}

// Status is where an execution stands, and why.
type Status struct {
	Summary
	Page   string         `json:"uiUrl,omitempty"`
	Codons []record.Codon `json:"codons"`
	// Outputs are absolute where they were copied out, after the worker's name on a
	// pool, and else paths in the workspace.
	Outputs  []string `json:"outputs"`
	Warnings []string `json:"warnings"`
}

func summarize(found execution.Found, t record.Current, total record.Total) Summary {
	m := found.Meta
	s := Summary{
		ID: m.ID, Key: m.Key, Name: m.Name, Hank: m.HankPath, Rehearsal: m.Options.Rehearse, Replay: m.Options.Replay != "",
		ForkedFrom: m.ForkedFrom, CreatedAt: m.CreatedAt, State: Stopped, Total: total,
		Sealed: t.Head.State.At.String(), Stage: t.Head.State.Stage, Failure: t.Failure, NeverStarted: t.Head.State.NeverStarted,
	}
	if !m.Pooled() {
		s.Dir = string(found.Dir)
	}
	if t.Ended != "" {
		s.State = t.Ended
	} else if s.Questions = openQuestions(found, t); len(s.Questions) > 0 {
		s.State = Asking
	} else if time.Until(t.WaitUntil) > 0 {
		s.WaitUntil = event.Time{Time: t.WaitUntil}
	}
	return s
}

// observe adds what only a look at the lock, or at Temporal, can tell.
func (c *Control) observe(ctx context.Context, s *Summary, found execution.Found, t record.Current) (d *dial.Description) {
	live := false
	if found.Meta.Pooled() {
		var err error
		if d, _, err = c.pool.describe(ctx, found.Meta); err != nil && s.State == Stopped {
			s.State = Unknown
		}
		live, s.Worker, s.QueuedBecause = dial.IsRunning(d), t.Worker, whyQueued(d)
		// A workflow can close without a word in the record, and one can be open again before it has said so.
		if live && s.State != Asking {
			s.State, s.Failure = Stopped, ""
		} else if !live && d != nil && (s.State == Stopped || s.State == Asking) && t.Rewind == nil {
			s.State, s.Failure, s.Questions = event.Failed, closedBecause(ctx, c.pool.client, d), nil
		}
	} else if holder, held := found.Dir.Holder(); held {
		s.Holder, live = &holder, holder.Verb != uiVerb
	} else if s.State == Stopped && found.Dir.Crashed() {
		s.State = event.Crashed
	}
	switch {
	case !live || s.State != Stopped:
	case s.QueuedBecause != "":
		s.State = Queued
	case t.Paused:
		s.State = Paused
	case !s.WaitUntil.IsZero():
		s.State = Waiting
	default:
		s.State = event.Running
	}
	return d
}

// whyQueued says what a pool's workflow is waiting for, if that is a worker.
func whyQueued(d *dial.Description) string {
	const nobody = "no worker has answered yet"
	for _, pending := range d.GetPendingActivities() {
		if name := pending.GetActivityType().GetName(); name == "Open" || name == "Place" {
			return cmp.Or(pending.GetLastFailure().GetMessage(), nobody)
		}
	}
	task := d.GetPendingWorkflowTask()
	if dial.IsRunning(d) && d.GetWorkflowExecutionInfo().GetHistoryLength() <= 2 ||
		task.GetState() == enumspb.PENDING_WORKFLOW_TASK_STATE_SCHEDULED && task.GetAttempt() <= 2 && time.Since(task.GetScheduledTime().AsTime()) > 5*time.Second {
		return nobody
	}
	return ""
}

func closedBecause(ctx context.Context, c client.Client, d *dial.Description) string {
	run := d.GetWorkflowExecutionInfo().GetExecution()
	if known, ok := errors.AsType[*temporal.ApplicationError](c.GetWorkflow(ctx, run.GetWorkflowId(), run.GetRunId()).Get(ctx, nil)); ok {
		return known.Message()
	}
	return "The workflow was " + strings.ToLower(d.GetWorkflowExecutionInfo().GetStatus().String())
}

func newStatus(found execution.Found, r *record.Record) Status {
	s := Status{Summary: summarize(found, r.Current(), r.Total()), Codons: r.Codons(), Outputs: []string{}, Warnings: []string{}}
	listed := map[string]bool{}
	for _, e := range r.Exports() {
		for _, output := range e.Outputs {
			path := filepath.Join(e.Dir, output.Name)
			if e.Host != "" {
				path = e.Host + ":" + path
			}
			if !listed[path] { // a loop exports the same file again
				s.Outputs, listed[path] = append(s.Outputs, path), true
			}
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
	if err := c.pull(ctx, found, mirror.Record); err != nil {
		return Status{}, err
	}
	r, err := record.Read(found.Dir.State())
	if err != nil {
		return Status{}, err
	}
	if meta, err := found.Dir.Meta(); err == nil { // a worker may have opened it since it was found
		found.Meta = meta
	}
	s := newStatus(found, r)
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	d := c.observe(ctx, &s.Summary, found, r.Current())
	if s.Page = c.page(found); s.Holder != nil {
		// The server may be on its way up or down, and the record has said the rest.
		_ = c.tell(ctx, found, func(t client.Client) (err error) {
			d, err = dial.Describe(ctx, t, found.Meta.ID, "")
			return err
		})
	}
	s.Warnings = append(s.Warnings, r.Damage()...)
	if problem := stuck(d, found); problem != "" {
		s.Warnings = append(s.Warnings, problem)
	}
	return s, nil
}

// stuck describes a workflow task that keeps failing, which Temporal retries for ever.
func stuck(d *dial.Description, found execution.Found) string {
	attempt := d.GetPendingWorkflowTask().GetAttempt()
	switch {
	case attempt <= 2:
		return ""
	case found.Meta.Pooled():
		return fmt.Sprintf("The workflow task keeps failing (attempt %d); the workers' logs say why. Bring back the workers' earlier version, "+
			"or terminate the workflow and resume it from its last seal", attempt)
	}
	return fmt.Sprintf("The workflow task keeps failing (attempt %d); %s says why. Resume with the Hankloom that started the run, "+
		"or stop it and delete %s to go on from the last seal", attempt, found.Dir.ServerLog(), found.Dir.Temporal())
}

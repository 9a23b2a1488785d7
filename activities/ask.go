package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/durable"
	"github.com/hankloom/hankloom/internal/edits"
	"github.com/hankloom/hankloom/internal/event"
	"github.com/hankloom/hankloom/internal/excerpt"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/record"
)

// Question is the workflow's part of an event.Question.
type Question struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// Number counts the step's questions in this run.
	Number int `json:"number"`
	// Message is, for a job, why its last attempt was refused.
	Message  string `json:"message,omitempty"`
	StopOnly bool   `json:"stopOnly,omitempty"`
}

// AskInput is a step that waits for a person.
type AskInput struct {
	Job
	Question Question `json:"question"`
}

// Asked is a question that has been put.
type Asked struct {
	Deadline time.Time `json:"deadline,omitzero"`
	// Snapshot is what a repair is measured against.
	Snapshot string `json:"snapshot"`
	// Refusals counts the answers that were turned down.
	Refusals int `json:"refusals,omitempty"`
}

// ShortNote keeps a person's note within what history can hold.
func ShortNote(note string) string { return excerpt.Ends(note, maxMessage) }

// Ask puts a question in the record, where status and the verbs that answer find it.
func (a *Activities) Ask(ctx context.Context, in AskInput) (Asked, error) {
	return perform(ctx, a, in.Job, func(ctx context.Context, t *task) (Asked, error) {
		key := t.key(fmt.Sprint("question ", in.Question.Number))
		q, open := t.Record.Timeline().Question(t.At.String())
		if !open {
			var err error
			if q, err = t.pose(ctx, in.Question); err != nil {
				return Asked{}, err
			}
			if err := t.Record.Update(func(timeline *record.Timeline) { timeline.Ask(q) }); err != nil {
				return Asked{}, err
			}
		}
		// A repair needs the workspace, and so keeps its worker.
		if q.Kind != event.Blocked {
			t.vacate()
		}
		return Asked{Deadline: q.Deadline.Time, Snapshot: q.Snapshot}, t.Record.Once(key, q.Question)
	})
}

func (t *task) pose(ctx context.Context, in Question) (q record.Question, err error) {
	q.At, q.Lane, q.Question = t.At, t.Lane, event.Question{
		StepID: t.At.String(), Kind: in.Kind, Message: in.Message, Workspace: t.work().Workspace(), Worker: t.Record.Timeline().Worker,
	}
	if in.Kind == event.Approval || in.Kind == event.Job {
		if err := t.beginAt(ctx); err != nil {
			return q, err
		}
		if err := t.journalStart(); err != nil {
			return q, err
		}
	}
	switch in.Kind {
	case event.Approval:
		q.Message, q.Files = t.values.Render(t.codon.Message), t.codon.Files
		if t.codon.TimeoutSeconds > 0 {
			q.Deadline.Time = event.Now().Add(seconds(t.codon.TimeoutSeconds))
		}
	case event.Blocked:
		q.Scope, q.StopOnly = t.codon.Repair.Scope, in.StopOnly
	case event.Job:
		q.Message, q.AttemptID, q.PromptFile = t.codon.Name, in.ID, t.work().JobPrompt()
		q.Launch = event.Launch{Model: t.codon.Model, Effort: t.codon.Effort, Tools: t.codon.Tools}
		if err := t.writeJob(ctx, in.Message); err != nil {
			return q, err
		}
	}
	files, err := t.snapshot(ctx, "question")
	q.Snapshot = files.Snapshot
	return q, err
}

func (t *task) writeJob(ctx context.Context, feedback string) error {
	prompt, err := t.fullPrompt(ctx, feedback)
	if err != nil {
		return err
	}
	text := fmt.Sprintf("Do this job in the folder %s. Its paths start there.\n\n%s", t.work().Workspace(), joined(prompt))
	return errors.Join(t.clearProblem(), t.logPrompt(prompt), durable.WriteFile(t.work().JobPrompt(), []byte(text), 0o644))
}

// AnswerInput is a question and its answer.
type AnswerInput struct {
	Job
	Question Question     `json:"question"`
	Asked    Asked        `json:"asked"`
	Answer   event.Answer `json:"answer"`
}

// Reply is what an answer has led to.
type Reply struct {
	// Refused says why the question is still open, if it is.
	Refused string `json:"refused,omitempty"`
	// Outcome is that of an approval or a job, and Files the workspace after a repair.
	Outcome Outcome    `json:"outcome,omitzero"`
	Files   plan.Point `json:"files,omitzero"`
}

// Answer closes a question, unless the answer must be turned down.
func (a *Activities) Answer(ctx context.Context, in AnswerInput) (Reply, error) {
	return perform(ctx, a, in.Job, func(ctx context.Context, t *task) (Reply, error) {
		if err := t.checkAmended(); err != nil {
			return Reply{}, err
		}
		// In a branch, a timer can be quicker than an answer that was given in time.
		if q, _ := t.Record.Timeline().Question(t.At.String()); q.Given != nil && in.Answer.Verb == event.Expire {
			in.Answer = *q.Given
			in.Answer.Note = ShortNote(in.Answer.Note)
		}
		reply, err := t.reply(ctx, in)
		if err != nil {
			return reply, err
		}
		err = t.Record.Update(func(timeline *record.Timeline) {
			if q, open := timeline.Question(t.At.String()); open && reply.Refused != "" {
				q.Given = nil
				timeline.Ask(q)
			} else {
				timeline.Settle(t.At.String())
			}
		})
		if err != nil {
			return reply, err
		}
		key := t.key(fmt.Sprint("answer ", in.Question.Number, in.Asked.Refusals))
		return reply, t.Record.Once(key, event.Answered{StepID: t.At.String(), Answer: in.Answer, Refused: reply.Refused})
	})
}

func (t *task) reply(ctx context.Context, in AnswerInput) (r Reply, err error) {
	fail := func(what string, retriable bool) *agent.Failure {
		return &agent.Failure{Type: agent.Unknown, Retriable: retriable, Message: what + ": " + cmp.Or(in.Answer.Note, "no reason was given")}
	}
	switch in.Answer.Verb {
	case event.Reject:
		r.Outcome.Failure = fail("It was rejected", false)
	case event.Expire:
		r.Outcome.Failure = &agent.Failure{Type: agent.Timeout, Message: fmt.Sprintf("Nobody approved it within its timeoutSeconds of %g", t.codon.TimeoutSeconds)}
	case event.Close:
		r.Outcome = Outcome{AgentStarted: true, Failure: t.problem()}
		if r.Outcome.Failure == nil && in.Answer.Outcome == event.Failed {
			r.Outcome.Failure = fail("Its job was closed as failed", true)
		}
	case event.Resolve:
		effect, err := t.effect()
		if err != nil {
			return r, err
		}
		return r, t.setEffect(effect, in.Answer.Outcome)
	case event.Release:
		t.touched = true
		if r.Files, err = t.snapshot(ctx, "repair"); err == nil {
			q := event.Question{StepID: t.At.String(), Snapshot: in.Asked.Snapshot, Scope: t.codon.Repair.Scope, StopOnly: in.Question.StopOnly}
			r.Refused, err = edits.CheckRepair(t.Repo, q, r.Files.Snapshot, in.Answer.Force)
		}
	}
	return r, err
}

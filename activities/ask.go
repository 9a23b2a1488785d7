package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution/edits"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/sys/durable"
)

// Ask puts a question in the record, where status and the verbs that answer find it.
func (a *Activities) Ask(ctx context.Context, in protocol.AskInput) (protocol.Asked, error) {
	return perform(ctx, a, in.StepRef, func(ctx context.Context, t *task) (protocol.Asked, error) {
		key := t.key(fmt.Sprint("question ", in.Question.Number))
		q, open := t.Record.Current().Question(t.At.String())
		if !open {
			var err error
			if q, err = t.pose(ctx, in.Question); err != nil {
				return protocol.Asked{}, err
			}
			if err := t.Record.Update(func(timeline *record.Current) { timeline.Ask(q) }); err != nil {
				return protocol.Asked{}, err
			}
		}
		// A repair needs the workspace, and so keeps its worker.
		if q.Kind != event.Blocked {
			t.ReleaseSlot()
		}
		return protocol.Asked{Deadline: q.Deadline.Time, Snapshot: q.Snapshot}, t.Record.Once(key, q.Question)
	})
}

func (t *task) pose(ctx context.Context, in protocol.Question) (q record.Question, err error) {
	q.At, q.BranchDir, q.Question = t.At, t.BranchDir, event.Question{
		StepID: t.At.String(), Kind: in.Kind, Message: in.Message, Workspace: t.WorkDir().Workspace(), Worker: t.Record.Current().Worker,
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
		q.Message, q.AttemptID, q.PromptFile = t.codon.Name, in.ID, t.WorkDir().JobPrompt()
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
	text := fmt.Sprintf("Do this job in the folder %s. Its paths start there.\n\n%s", t.WorkDir().Workspace(), joined(prompt))
	return errors.Join(t.clearProblem(), t.logPrompt(prompt), durable.WriteFile(t.WorkDir().JobPrompt(), []byte(text), 0o644))
}

// Answer closes a question, unless the answer must be turned down.
func (a *Activities) Answer(ctx context.Context, in protocol.AnswerInput) (protocol.Reply, error) {
	return perform(ctx, a, in.StepRef, func(ctx context.Context, t *task) (protocol.Reply, error) {
		if err := t.checkAmended(); err != nil {
			return protocol.Reply{}, err
		}
		// In a branch, a timer can be quicker than an answer that was given in time.
		if q, _ := t.Record.Current().Question(t.At.String()); q.Given != nil && in.Answer.Verb == event.Expire {
			in.Answer = *q.Given
			in.Answer.Note = protocol.ShortNote(in.Answer.Note)
		}
		reply, err := t.reply(ctx, in)
		if err != nil {
			return reply, err
		}
		err = t.Record.Update(func(timeline *record.Current) {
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

func (t *task) reply(ctx context.Context, in protocol.AnswerInput) (r protocol.Reply, err error) {
	fail := func(what string, retriable bool) *event.Failure {
		return &event.Failure{Type: event.UnknownFailure, Retriable: retriable, Message: what + ": " + cmp.Or(in.Answer.Note, "no reason was given")}
	}
	switch in.Answer.Verb {
	case api.Reject:
		r.Outcome.Failure = fail("It was rejected", false)
	case event.Expire:
		r.Outcome.Failure = &event.Failure{Type: event.TimeoutFailure, Message: fmt.Sprintf("Nobody approved it within its timeoutSeconds of %g", t.codon.TimeoutSeconds)}
	case event.Close:
		r.Outcome = protocol.Outcome{AgentStarted: true, Failure: t.problem()}
		if r.Outcome.Failure == nil && in.Answer.Outcome == event.Failed {
			r.Outcome.Failure = fail("Its job was closed as failed", true)
		}
	case api.Resolve:
		effect, err := t.effect()
		if err != nil {
			return r, err
		}
		return r, t.setEffect(effect, in.Answer.Outcome)
	case api.Release:
		t.touched = true
		if r.Files, err = t.snapshot(ctx, "repair"); err == nil {
			q := event.Question{StepID: t.At.String(), Snapshot: in.Asked.Snapshot, Scope: t.codon.Repair.Scope, StopOnly: in.Question.StopOnly}
			r.Refused, err = edits.CheckRepair(t.Repo, q, r.Files.Snapshot, in.Answer.Force)
		}
	}
	return r, err
}

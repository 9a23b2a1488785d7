package activities

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution/edits"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/execution/step"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/session"
)

// Answer closes a question, unless the answer must be turned down.
func (a *Activities) Answer(ctx context.Context, in protocol.AnswerInput) (protocol.Reply, error) {
	return withStep(ctx, a, in.StepRef, func(ctx context.Context, t *step.Task) (protocol.Reply, error) {
		if err := t.CheckAmended(); err != nil {
			return protocol.Reply{}, err
		}
		// Whoever gave the record an answer was told that it counts. A timer, or a signal
		// that was left for the stopped run, can reach the workflow before it.
		q, _ := t.Record.Current().Question(t.ID())
		overruled := q.Given != nil && !protocol.SameAnswer(*q.Given, in.Answer)
		if overruled {
			in.Answer = *q.Given
			in.Answer.Note = protocol.ShortNote(in.Answer.Note)
		}
		reply, err := applyAnswer(ctx, t, in)
		if err != nil {
			return protocol.Reply{}, err
		}
		if overruled {
			reply.Instead = &in.Answer
		}
		if err := settle(t, q, reply); err != nil {
			return protocol.Reply{}, err
		}
		answered := event.Answered{StepID: t.ID(), Answer: in.Answer, Refused: reply.Refused}
		return reply, t.Once(fmt.Sprintf("answer %d %d", in.Question.Number, in.Asked.Refusals), answered)
	})
}

// settle closes a question, or leaves it open for another answer.
func settle(t *step.Task, q record.Question, reply protocol.Reply) error {
	if reply.Refused != "" {
		return t.Record.RefuseAnswer(t.ID())
	}
	sealFollows := q.Kind == event.Approval || q.Kind == event.Job
	if reply.Instead != nil && sealFollows {
		return nil // the seal closes it, so that a repeat of this activity finds the same answer
	}
	return t.Record.CloseQuestion(t.ID())
}

// applyAnswer does what an answer asks for, and says what that leads to. An approval needs nothing done.
func applyAnswer(ctx context.Context, t *step.Task, in protocol.AnswerInput) (protocol.Reply, error) {
	var reply protocol.Reply
	reason := cmp.Or(in.Answer.Note, "no reason was given")
	switch in.Answer.Verb {
	case api.Reject:
		reply.Outcome.Failure = &event.Failure{Type: event.UnknownFailure, Message: "It was rejected: " + reason}
	case event.Expire:
		message := fmt.Sprintf("Nobody approved it within its timeoutSeconds of %g", t.Step.TimeoutSeconds)
		reply.Outcome.Failure = &event.Failure{Type: event.TimeoutFailure, Message: message}
	case event.Close:
		reply.Outcome = protocol.Outcome{AgentStarted: true, Failure: session.Problem(t)}
		if reply.Outcome.Failure == nil && in.Answer.Outcome == event.Failed {
			message := "Its job was closed as failed: " + reason
			reply.Outcome.Failure = &event.Failure{Type: event.UnknownFailure, Retriable: true, Message: message}
		}
	case api.Resolve:
		return reply, resolveEffect(t, in.Answer.Outcome)
	case api.Release:
		return checkRepair(ctx, t, in)
	}
	return reply, nil
}

// checkRepair takes the workspace as a person has left it, unless they went beyond what the step allows.
func checkRepair(ctx context.Context, t *step.Task, in protocol.AnswerInput) (protocol.Reply, error) {
	t.Touched = true
	files, err := t.Snapshot(ctx, "repair")
	if err != nil {
		return protocol.Reply{}, err
	}
	q := event.Question{StepID: t.ID(), Snapshot: in.Asked.Snapshot, Scope: t.Step.Repair.Scope, StopOnly: in.Question.StopOnly}
	refusal, err := edits.CheckRepair(t.Handle.Repo, q, files.Snapshot, in.Answer.Force)
	return protocol.Reply{Files: files, Refused: refusal}, err
}

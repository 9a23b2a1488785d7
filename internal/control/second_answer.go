package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// ErrRepeated is no failure: the question has this very answer already.
var ErrRepeated = errors.New("this answer has been given already, so nothing has changed")

// unreadEvents bounds how far back a history is searched for answers that no worker has seen.
const unreadEvents = 200

// replyToSecond is what the sender of an answer is told when the question has had one.
func replyToSecond(first, second api.Answer) error {
	second.ID = first.ID // it may have been given without its numbers
	if protocol.SameAnswer(first, second) {
		return ErrRepeated
	}
	return protocol.AnsweredAlready(first)
}

// checkFirst refuses an answer to a question that the record has an answer to, whether it is still open or not.
func checkFirst(dir execution.Dir, current record.Current, answer api.Answer) error {
	answer = withFullID(current, answer)
	for _, q := range current.Questions {
		if q.ID() == answer.ID && q.Given != nil {
			return replyToSecond(*q.Given, answer)
		}
	}
	if slices.ContainsFunc(current.Questions, func(q record.Question) bool { return isNamed(q.ID(), answer) }) {
		return nil
	}
	taken, err := takenAnswers(dir)
	if err != nil {
		return err
	}
	for _, first := range slices.Backward(taken) {
		if isNamed(first.ID, answer) {
			return replyToSecond(first, answer)
		}
	}
	return nil
}

// isNamed reports whether an answer names a question, in full or without the numbers of its rounds and branches.
func isNamed(id string, answer api.Answer) bool {
	return id == answer.ID || (answer.Verb != event.Close && strings.HasPrefix(id, answer.ID+"#"))
}

// takenAnswers lists the answers that have settled a question since the last rollback, oldest first.
func takenAnswers(dir execution.Dir) ([]api.Answer, error) {
	var taken []api.Answer
	asked := map[string]bool{}
	err := record.NewTail(dir.State()).Next(func(e event.Event) {
		if isRollback(e) {
			taken = nil
			clear(asked)
		}
		if q, ok := event.As[event.Question](e); ok {
			asked[q.ID()] = true
			taken = slices.DeleteFunc(taken, func(old api.Answer) bool { return old.ID == q.ID() })
		}
		if answered, ok := event.As[event.Answered](e); ok && answered.Refused == "" && asked[answered.ID] {
			delete(asked, answered.ID)
			taken = append(taken, answered.Answer)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("look for an earlier answer: %w", err)
	}
	return taken, nil
}

// isRollback is true too of the start of a run after a Reset, which nobody has announced.
func isRollback(e event.Event) bool {
	change, _ := event.As[event.StateTransition](e)
	return event.Is[event.RollbackStarted](e) || change.Transition.Data.StartingConditions.Reason == "rollback"
}

// firstUnread returns the oldest answer to a question among the signals that no worker has seen.
func (w workflow) firstUnread(ctx context.Context, q record.Question) (first api.Answer, found bool) {
	if ctx.Err() != nil {
		return first, false
	}
	request := &workflowservice.GetWorkflowExecutionHistoryReverseRequest{
		Namespace:       w.namespace,
		Execution:       &commonpb.WorkflowExecution{WorkflowId: w.id},
		MaximumPageSize: unreadEvents,
	}
	// Without the history, the sender is only told that the answer has not been taken yet.
	reply, _ := w.client.WorkflowService().GetWorkflowExecutionHistoryReverse(ctx, request)
	for _, e := range reply.GetHistory().GetEvents() {
		if e.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
			break
		}
		signal := e.GetWorkflowExecutionSignaledEventAttributes()
		var answer api.Answer
		if err := converter.GetDefaultDataConverter().FromPayloads(signal.GetInput(), &answer); err != nil {
			_ = converter.GetDefaultDataConverter().FromPayloads(signal.GetInput(), &answer.ID) // a step's id alone will do
		}
		answer.Verb = signal.GetSignalName()
		if answer.ID == q.ID() && event.CheckAnswer(answer, q.Kind) == nil {
			first = answer
			found = true
		}
	}
	return first, found
}

// lockToAnswer waits while the lock is held only to keep another answer, which this one must then be compared with.
func (e *attached) lockToAnswer(ctx context.Context, verb string) (*locked, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	for {
		l, err := e.control.lock(e.found, verb)
		busy, isBusy := errors.AsType[*execution.BusyError](err)
		if !isBusy || !mayBeAnswering(busy.Holder.Verb) || !sleep(ctx, followEvery) {
			return l, err
		}
	}
}

// mayBeAnswering is true too of a holder that has yet to say what it does.
func mayBeAnswering(verb string) bool {
	return slices.Contains([]string{"", api.Approve, api.Reject, api.Release, api.Resolve, event.Close}, verb)
}

package workflows

import (
	"errors"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// answerVerbs name the signals, and the updates, that carry an answer.
var answerVerbs = []string{api.Approve, api.Reject, api.Release, api.Resolve, event.Close}

// openQuestion is a question that an answer can be given to.
type openQuestion struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
}

// openQuestions lists those of this workflow, or of its branches.
func (r *run) openQuestions() []openQuestion {
	if r.children != nil {
		return r.children.openQuestions()
	}
	if question := r.carried.Attempts.Question; question != nil {
		return []openQuestion{{ID: question.ID, Kind: question.Kind}}
	}
	return nil
}

func (r *run) hasAnswer() bool { return len(r.carried.Pending.Answers) > 0 }

// checkAnswer refuses an answer that nothing is waiting for. That is also what
// keeps one that a Reset has applied again from passing the same step twice.
func (r *run) checkAnswer(answer api.Answer) error {
	for _, question := range r.openQuestions() {
		if question.ID == answer.ID {
			return event.CheckAnswer(answer, question.Kind)
		}
	}
	return fmt.Errorf("no step %q is waiting for an answer; the status query lists those that are", short(answer.ID))
}

// takeAnswer queues an answer for the step, or the branch, that waits for it.
func (r *run) takeAnswer(answer api.Answer) error {
	if err := r.checkAnswer(answer); err != nil {
		return err
	}
	answer.Note = protocol.ShortNote(answer.Note)
	if r.children != nil {
		r.children.passAnswer(answer)
		return nil
	}
	r.carried.Pending.Answers = append(r.carried.Pending.Answers, answer)
	return nil
}

// setAnswerHandler makes a verb an update, which unlike a signal tells its sender of a refusal.
func (r *run) setAnswerHandler(ctx workflow.Context, verb string) error {
	validate := func(answer api.Answer) error {
		answer.Verb = verb
		return r.checkAnswer(answer)
	}
	handle := func(ctx workflow.Context, answer api.Answer) error {
		answer.Verb = verb
		return r.answerAndAwaitVerdict(ctx, answer)
	}
	return workflow.SetUpdateHandlerWithOptions(ctx, verb, handle, workflow.UpdateHandlerOptions{Validator: validate})
}

// answerAndAwaitVerdict returns once an answer has been judged or, for a branch, passed on.
func (r *run) answerAndAwaitVerdict(ctx workflow.Context, answer api.Answer) error {
	before := r.verdicts.count
	if err := r.takeAnswer(answer); err != nil {
		return err
	}
	if r.children != nil {
		return nil
	}
	if err := workflow.Await(ctx, func() bool { return !r.hasAnswer() }); err != nil {
		return err
	}
	return r.verdicts.since(before)
}

// verdicts is how an update learns what became of its answer.
type verdicts struct {
	// count is how many answers have been judged.
	count int
	// refusal is why the last was turned down; empty if it was taken.
	refusal string
}

func (v *verdicts) add(reply protocol.Reply) {
	v.count++
	v.refusal = reply.Refused
}

// since is the verdict on an answer that came when the count was as given, and is pending no more.
func (v *verdicts) since(count int) error {
	if v.count == count {
		return errors.New("the question has been withdrawn")
	}
	if v.refusal != "" {
		return errors.New(v.refusal)
	}
	return nil
}

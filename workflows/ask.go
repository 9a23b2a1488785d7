package workflows

import (
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// ask has the present step wait for a person.
func (r *run) ask(q protocol.Question) {
	t := r.try()
	t.Asks++
	if q.ID, q.Number = r.now.At.String(), t.Asks; q.Kind == event.Job {
		q.ID += fmt.Sprintf("@%08x", crc32.ChecksumIEEE(fmt.Append(nil, r.Carried.Run, t.Asks)))
	}
	t.Question, t.Asked, r.Carried.Wishes.Answers = &q, nil, nil
}

// awaitAnswer puts the step's question, waits, and acts on the answer.
func (r *run) awaitAnswer(ctx workflow.Context) error {
	t := r.try()
	q := *t.Question
	if t.Asked == nil {
		r.show(ctx, event.Running)
		asked, err := work(ctx, r, protocol.Ask, r.label(q.Kind), func(job protocol.StepRef) protocol.AskInput { return protocol.AskInput{StepRef: job, Question: q} })
		if err != nil {
			return err
		}
		t.Asked = &asked
	}
	if err := r.awaitPerson(ctx, *t.Asked); err != nil {
		return err
	}
	answer := api.Answer{ID: q.ID, Verb: event.Expire}
	if given := r.Carried.Wishes.Answers; len(given) > 0 {
		answer = given[0]
	}
	r.show(ctx, event.Running)
	r.confirmPlace(ctx)
	reply, err := work(ctx, r, protocol.Answer, r.label(answer.Verb), func(job protocol.StepRef) protocol.AnswerInput {
		return protocol.AnswerInput{StepRef: job, Question: q, Asked: *t.Asked, Answer: answer}
	})
	if err != nil {
		return err
	}
	r.Carried.Wishes.Answers, r.refusal = nil, reply.Refused
	if r.verdicts++; reply.Refused != "" {
		t.Asked.Refusals++
		return nil
	}
	t.Question, t.Asked = nil, nil
	switch q.Kind {
	case event.Blocked:
		r.release(reply.Files, q.StopOnly)
	case event.Approval, event.Job:
		return r.conclude(ctx, reply.Outcome)
	}
	return nil
}

// awaitPerson returns when there is an answer, or the time for one is up.
func (r *run) awaitPerson(ctx workflow.Context, asked protocol.Asked) error {
	answered := func() bool { return len(r.Carried.Wishes.Answers) > 0 }
	if answered() {
		return nil
	}
	var timer workflow.Future
	if !asked.Deadline.IsZero() {
		ticking, cancel := workflow.WithCancel(ctx)
		defer cancel()
		timer = workflow.NewTimerWithOptions(ticking, max(0, asked.Deadline.Sub(workflow.Now(ctx))), workflow.TimerOptions{Summary: summary(r.label("timeout"))})
	}
	r.show(ctx, api.Asking)
	if err := r.await(ctx, timer, func() bool { return answered() || r.woken() }); err != nil {
		return err
	} else if r.woken() {
		return errSteered
	}
	return nil
}

// release starts a blocked step afresh, over the files as a person has left them.
func (r *run) release(files plan.Point, stopOnly bool) {
	t := r.try()
	worked := t.Worked
	*t = try{
		Codon: t.Codon, Attempt: t.Attempt + 1, Conversation: t.Conversation + 1, Asks: t.Asks, Blocks: t.Blocks,
		Files: files, Began: files,
	}
	if stopOnly {
		t.Blocks = 0
	}
	if worked && r.current().Accept != nil {
		t.Done, t.Repaired = &protocol.Outcome{}, true
	}
}

// open is a question that an answer can be given to.
type open struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
}

// questions lists the open questions of this workflow, or of its branches.
func (r *run) questions() []open {
	if r.fan != nil {
		return r.fan.questions()
	} else if q := r.Carried.Try.Question; q != nil {
		return []open{{q.ID, q.Kind}}
	}
	return nil
}

// checkAnswer refuses an answer that nothing is waiting for. That is also what
// keeps one that a Reset has applied again from passing the same step twice.
func (r *run) checkAnswer(answer api.Answer) error {
	questions := r.questions()
	if i := slices.IndexFunc(questions, func(q open) bool { return q.ID == answer.ID }); i >= 0 {
		return event.CheckAnswer(answer, questions[i].Kind)
	}
	return fmt.Errorf("no step %q is waiting for an answer; the status query lists those that are", short(answer.ID))
}

func (r *run) takeAnswer(answer api.Answer) error {
	if err := r.checkAnswer(answer); err != nil {
		return err
	}
	if answer.Note = protocol.ShortNote(answer.Note); r.fan != nil {
		r.fan.pass(answer)
	} else {
		r.Carried.Wishes.Answers = append(r.Carried.Wishes.Answers, answer)
	}
	return nil
}

// listenForAnswers makes each verb an update too. One for a branch returns once it is passed on.
func (r *run) listenForAnswers(ctx workflow.Context) (err error) {
	for _, verb := range answerVerbs {
		handler := func(ctx workflow.Context, answer api.Answer) error {
			answer.Verb = verb
			before := r.verdicts
			if err := r.takeAnswer(answer); err != nil || r.fan != nil {
				return err
			}
			if err := workflow.Await(ctx, func() bool { return len(r.Carried.Wishes.Answers) == 0 }); err != nil {
				return err
			} else if r.verdicts == before {
				return errors.New("the question has been withdrawn")
			} else if r.refusal != "" {
				return errors.New(r.refusal)
			}
			return nil
		}
		err = errors.Join(err, workflow.SetUpdateHandlerWithOptions(ctx, verb, handler, workflow.UpdateHandlerOptions{
			Validator: func(answer api.Answer) error {
				answer.Verb = verb
				return r.checkAnswer(answer)
			},
		}))
	}
	return err
}

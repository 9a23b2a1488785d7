package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/edits"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/pool/mirror"
)

// Answer settles what an execution is asking, and reports whether it goes on by
// itself. One that is stopped takes the answer when it is resumed.
func (c *Control) Answer(ctx context.Context, found execution.Found, answer api.Answer) (goesOn bool, err error) {
	if err := c.pull(ctx, found, mirror.Record); err != nil {
		return false, err
	}
	temporal, done, err := c.live(ctx, found)
	if err != nil {
		return false, c.answerStopped(ctx, found, answer)
	}
	defer done()
	t, err := record.ReadCurrent(found.Dir.State())
	if err != nil {
		return false, err
	}
	q, err := questionFor(t, &answer)
	if err != nil {
		return false, err
	}
	tail := record.NewTail(found.Dir.State())
	if err := tail.Next(func(event.Event) {}); err != nil {
		return false, err
	}
	if err := temporal.SignalWorkflow(ctx, found.Meta.ID, "", answer.Verb, answer); err != nil {
		return false, err
	}
	return true, c.awaitVerdict(ctx, found, tail, q.StepID)
}

func (c *Control) awaitVerdict(ctx context.Context, found execution.Found, tail *record.Tail, step string) error {
	var verdict *event.Answered
	for deadline := time.Now().Add(answerTime); verdict == nil; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(followEvery):
		}
		if time.Now().After(deadline) {
			return errors.New("the answer has been sent, but not taken yet: the run is paused, or no worker has it; \"hankloom status\" shows which")
		}
		err := errors.Join(c.pull(ctx, found, mirror.Record), tail.Next(func(e event.Event) {
			if answered, ok := event.As[event.Answered](e); ok && answered.StepID == step {
				verdict = &answered
			}
		}))
		if err != nil {
			return err
		}
	}
	if verdict.Refused != "" {
		return errors.New(verdict.Refused)
	}
	return nil
}

func (c *Control) answerStopped(ctx context.Context, found execution.Found, answer api.Answer) (err error) {
	if found.Meta.Pooled() {
		// Only a closed workflow may have its execution taken from it.
		if open, _, err := c.pooledState(ctx, found); err != nil {
			return err
		} else if open != nil {
			return errors.New("the execution has just started again; give the answer once more")
		}
	}
	h, err := c.holdAny(ctx, found, answer.Verb)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.close()) }()
	q, err := questionFor(h.record.Current(), &answer)
	if answer.Verb == api.Resolve && err != nil {
		return h.resolveEffect(ctx, answer, err)
	} else if err != nil {
		return err
	} else if found.Meta.Pooled() {
		return fmt.Errorf("the execution is not running; \"hankloom resume %s\" has it ask again", found.Meta.ID)
	}
	if q.Kind == event.Blocked {
		if err := h.checkRepair(ctx, q, answer.Force); err != nil {
			return err
		}
	}
	q.Given = &answer
	return h.record.Update(func(t *record.Current) { t.Ask(q) })
}

// checkRepair refuses now what the run would refuse later.
func (h *held) checkRepair(ctx context.Context, q record.Question, force bool) (err error) {
	repo := h.repo
	if q.BranchDir != "" {
		if repo, err = repo.At(h.Dir.BranchShadow(q.BranchDir)); err != nil {
			return err
		}
	}
	now, err := repo.Snapshot(ctx, "repair", nil)
	if err != nil {
		return err
	}
	refusal, err := edits.CheckRepair(repo, q.Question, now.ID, force)
	if refusal != "" {
		return errors.New(refusal)
	}
	return err
}

// resolveEffect sets the state of an effect that nobody is asking about, as after a rollback past it.
func (h *held) resolveEffect(ctx context.Context, answer api.Answer, unasked error) error {
	for _, effect := range slices.Backward(h.record.Effects()) {
		if effect.Step != answer.ID {
			continue
		}
		effect.State = answer.Outcome
		err := errors.Join(h.record.AddEffect(effect), h.record.Emit(event.Answered{StepID: effect.Step, Answer: answer}))
		if err == nil && h.Meta.Pooled() {
			err = h.mirror.Push(ctx)
		}
		return err
	}
	return unasked
}

// questionFor finds the question that an answer is for, and gives the answer its full id.
func questionFor(t record.Current, answer *api.Answer) (record.Question, error) {
	var open []string
	var matches []record.Question
	for _, q := range t.Questions {
		open = append(open, q.ID())
		if q.ID() == answer.ID {
			matches = []record.Question{q}
			break
		} else if q.Kind != event.Job && strings.HasPrefix(q.StepID, answer.ID+"#") {
			matches = append(matches, q)
		}
	}
	switch {
	case len(open) == 0:
		return record.Question{}, errors.New("the execution is not waiting for an answer; \"hankloom status\" shows where it stands")
	case len(matches) != 1:
		return record.Question{}, fmt.Errorf("%q is not one of the steps that are waiting, which are: %s", answer.ID, strings.Join(open, ", "))
	}
	q := matches[0]
	if answer.ID = q.ID(); !q.Deadline.IsZero() && time.Now().After(q.Deadline.Time) {
		return q, fmt.Errorf("the approval %s timed out at %s; resume the execution to have that take effect", q.StepID, q.Deadline.Local().Format(time.DateTime))
	}
	return q, event.CheckAnswer(*answer, q.Kind)
}

// sendAnswers gives a workflow the answers from while it was stopped.
func (h *held) sendAnswers(ctx context.Context) error {
	for _, q := range h.record.Current().Questions {
		if q.Given != nil {
			if err := h.client.SignalWorkflow(ctx, h.Meta.ID, "", q.Given.Verb, *q.Given); err != nil {
				return err
			}
		}
	}
	return nil
}

// waitsForPerson reports whether a live run can do nothing more until it is
// answered. Only the workflow knows that, so it is asked once the record has a question.
func waitsForPerson(ctx context.Context, temporal client.Client, id string, t record.Current) bool {
	dueNow := func(q record.Question) bool {
		return q.Given != nil || (!q.Deadline.IsZero() && time.Now().After(q.Deadline.Time))
	}
	if len(t.Questions) == 0 || slices.ContainsFunc(t.Questions, dueNow) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var status api.Status
	reply, err := temporal.QueryWorkflow(ctx, id, "", api.StatusQuery)
	return err == nil && reply.Get(&status) == nil && status.State == api.Asking
}

// openQuestions lists what has no answer yet, with paths as they are now.
func openQuestions(found execution.Found, t record.Current) []event.Question {
	var open []event.Question
	for _, q := range t.Questions {
		if dir := found.Dir.BranchDir(q.BranchDir); !found.Meta.Pooled() {
			if q.Workspace = dir.Workspace(); q.PromptFile != "" {
				q.PromptFile = dir.JobPrompt()
			}
		}
		if q.Given == nil {
			open = append(open, q.Question)
		}
	}
	// Branches ask in any order. Of two ids the shorter has the lower number.
	slices.SortFunc(open, func(a, b event.Question) int {
		return cmp.Or(len(a.StepID)-len(b.StepID), strings.Compare(a.StepID, b.StepID))
	})
	return open
}

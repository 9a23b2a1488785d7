package control

import (
	"errors"
	"testing"
	"time"

	workflowpb "go.temporal.io/api/workflow/v1"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/temporal/dial"
)

func asks(step, kind string) record.Question {
	return record.Question{Question: event.Question{StepID: step, Kind: kind}}
}

func TestStatusOfALocalExecution(t *testing.T) {
	t.Parallel()
	answered := asks("sign", event.Approval)
	answered.Given = &api.Answer{Verb: api.Approve, ID: "sign"}
	later := time.Now().Add(time.Hour)
	for name, c := range map[string]struct {
		timeline record.Current
		// holder is the verb of the process that has the execution, if one does.
		holder, want string
	}{
		"stopped":            {want: Stopped},
		"running":            {holder: "run", want: event.Running},
		"only shown":         {holder: uiVerb, want: Stopped},
		"paused":             {timeline: record.Current{Paused: true}, holder: "run", want: Paused},
		"stopped in a pause": {timeline: record.Current{Paused: true}, want: Stopped},
		"waiting":            {timeline: record.Current{WaitUntil: later}, holder: "run", want: Waiting},
		"due again":          {timeline: record.Current{WaitUntil: time.Unix(1, 0)}, holder: "run", want: event.Running},
		"asking":             {timeline: record.Current{Questions: []record.Question{asks("sign", event.Approval)}}, want: Asking},
		"answered":           {timeline: record.Current{Questions: []record.Question{answered}}, want: Stopped},
		"failed":             {timeline: record.Current{Ended: event.Failed}, holder: "run", want: event.Failed},
		"completed":          {timeline: record.Current{Ended: event.Completed}, want: event.Completed},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.hank(signOff())
			e := w.create(usual(), func(current *record.Current) { *current = c.timeline })
			if c.holder != "" {
				l, err := w.control.lock(e.Info().Found, c.holder)
				must(t, err)
				defer closing(l, &err)
			}
			s := w.status(e)
			equal(t, "the state", s.State, c.want)
			equal(t, "the folder", s.Dir, w.path("exec"))
			equal(t, "it names a holder", s.Holder != nil, c.holder != "")
		})
	}
}

func TestAHolderThatLeftNoWordHasCrashed(t *testing.T) {
	w := newWorld(t)
	w.hank(signOff())
	e := w.create(usual(), untouched)
	w.write("exec/.hankweave/runtime.lock", `{"pid": 1, "verb": "run"}`)
	equal(t, "the state", w.status(e).State, event.Crashed)
}

func TestQuestionsAreListedInOrderWithTheirWorkspaces(t *testing.T) {
	w := newWorld(t)
	w.hank(signOff())
	inBranch := asks("sign#10", event.Approval)
	inBranch.BranchDir = "abc-10"
	e := w.create(usual(), func(c *record.Current) { c.Questions = []record.Question{inBranch, asks("sign#9", event.Approval)} })
	s := w.status(e)
	equal(t, "the waiting steps", waiting(s), "sign#9 sign#10")
	equal(t, "the branch's workspace", s.Questions[1].Workspace, w.path("exec/.hankweave/branches/abc-10/agentRoot"))
	equal(t, "suggestions for approve", len(w.control.SuggestQuestions(s.ID, api.Approve)), 2)
	equal(t, "suggestions for release", len(w.control.SuggestQuestions(s.ID, api.Release)), 0)
}

func TestAStoppedExecutionRefusesOrders(t *testing.T) {
	w := newWorld(t)
	w.hank(signOff())
	e := w.create(usual(), untouched)
	refused(t, e.Pause(w.ctx), "is not running")
	refused(t, e.Cancel(w.ctx), "is not running")
	refused(t, errorOf(e.Skip(w.ctx)), "is not running")
	refused(t, e.Redo(w.ctx), "only the process that runs")
	refused(t, errorOf(e.Rollback(w.ctx, Rollback{Point: "last", GoOn: true})), "only the process that runs", "--to last")
	equal(t, "Next asks for a run", errors.Is(e.Next(w.ctx), ErrNotPaused), true)
	refused(t, e.ShowUI(w.ctx, func(string, bool) { t.Error("a page was shown") }), "has no history")
}

func TestOnlyATaskThatKeepsFailingIsStuck(t *testing.T) {
	at := func(attempt int32) *dial.Description {
		return &dial.Description{PendingWorkflowTask: &workflowpb.PendingWorkflowTaskInfo{Attempt: attempt}}
	}
	equal(t, "with no workflow", stuckWarning(nil, "advice"), "")
	equal(t, "at the second attempt", stuckWarning(at(2), "advice"), "")
	equal(t, "at the third", stuckWarning(at(3), "advice"), "The workflow task keeps failing (attempt 3); advice")
}

package workflows

import (
	"cmp"
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// branchNews is the signal with which a branch tells its parent what it waits for.
const branchNews = "hankloom-branch"

type news struct {
	From      string `json:"from"`
	Questions []open `json:"questions,omitempty"`
	// Idle is set while the branch can do nothing without an answer.
	Idle bool `json:"idle,omitempty"`
}

// fan is the branches of one step, as their parent sees them.
type fan struct {
	run *run
	protocol.Branches
	container   plan.State
	concurrency int

	next    int
	running []*child
	failure error
	over    bool
}

type child struct {
	news
	// answers are yet to be passed on.
	answers []api.Answer
}

// launchAll starts no more branches after one has failed, and lets the running ones finish.
func (f *fan) launchAll(ctx workflow.Context) {
	for ; f.next < f.Count; f.next++ {
		if f.Finished(f.next) {
			continue
		}
		if workflow.Await(ctx, func() bool { return f.failure != nil || (len(f.running) < f.concurrency && !f.run.held) }) != nil {
			return
		} else if f.failure != nil || workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			break
		}
		f.launch(ctx, f.next)
	}
	f.over = workflow.Await(ctx, func() bool { return len(f.running) == 0 }) == nil
}

func (f *fan) launch(ctx workflow.Context, n int) {
	r, info := f.run, workflow.GetInfo(ctx)
	at := r.plan.Enter(f.container.At, n)
	at[len(at)-2].Fork = f.container.Files.Snapshot
	branch := &protocol.Branch{Start: at, Owner: info.WorkflowExecution.RunID, Workflow: info.WorkflowExecution.ID}
	if outer := r.Carried.Branch; outer != nil {
		branch.Owner, branch.Workflow = outer.Owner, outer.Workflow
	}
	head := f.container.To(at, plan.Due)
	head.NeverStarted = 0 // the merge adds them up

	c := &child{news: news{From: fmt.Sprintf("%s/%s/%s", protocol.KeyPrefix(branch.Workflow), r.Carried.Run, branch.DirName())}}
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: c.From, StaticSummary: summary(branch.Name()), WorkflowTaskTimeout: info.WorkflowTaskTimeout,
	})
	future := workflow.ExecuteChildWorkflow(ctx, api.BranchWorkflowType, Input{
		Execution: r.Execution, Local: r.Local, Head: head, Carried: carried{Run: r.Carried.Run, Opened: r.Carried.Opened, Branch: branch},
	})
	f.running = append(f.running, c)
	workflow.Go(ctx, func(ctx workflow.Context) {
		f.relay(ctx, c, future)
		err := future.Get(ctx, nil)
		if known := applicationError(err); known != nil {
			err = protocol.FailRun(known.Message())
		} else if err != nil {
			err = protocol.FailRun(fmt.Sprintf("The branch %s was ended from outside", branch.Name()))
		}
		f.failure = cmp.Or(f.failure, err)
		f.running = slices.DeleteFunc(f.running, func(other *child) bool { return other == c })
	})
}

// relay passes on to a branch what people tell the run, until the branch ends.
func (f *fan) relay(ctx workflow.Context, c *child, future workflow.ChildWorkflowFuture) {
	held, heard := false, f.run.amendments
	for workflow.Await(ctx, func() bool {
		return future.IsReady() || held != f.run.held || len(c.answers) > 0 || heard != f.run.amendments
	}) == nil && !future.IsReady() {
		var answer api.Answer
		name := protocol.Amended
		switch {
		case held && !f.run.held:
			held, name = false, api.Resume
		case held != f.run.held:
			held, name = true, api.Pause
		case len(c.answers) > 0:
			answer, c.answers = c.answers[0], c.answers[1:]
			name = answer.Verb
		default:
			heard = f.run.amendments
		}
		_ = future.SignalChildWorkflow(ctx, name, answer).Get(ctx, nil) // a branch that has ended needs nothing
	}
}

func (f *fan) hear(n news) {
	for _, c := range f.running {
		if c.From == n.From {
			c.news = n
		}
	}
}

func (f *fan) pass(answer api.Answer) {
	for _, c := range f.running {
		if slices.ContainsFunc(c.Questions, func(q open) bool { return q.ID == answer.ID }) {
			c.answers, c.Idle = append(c.answers, answer), false
		}
	}
}

func (f *fan) questions() []open {
	var all []open
	for _, c := range f.running {
		all = append(all, c.Questions...)
	}
	return all
}

// idle reports whether every running branch waits for a person.
func (f *fan) idle() bool {
	return len(f.running) > 0 && !slices.ContainsFunc(f.running, func(c *child) bool { return !c.Idle })
}

// hasNews reports whether a branch's questions are not the ones that its parent knows.
func (r *run) hasNews() bool {
	return r.Carried.Branch != nil && !slices.Equal(r.questions(), r.told.Questions)
}

// tellParent returns once the parent has the news, so that it takes an answer that comes at once.
func (r *run) tellParent(ctx workflow.Context) {
	info, idle := workflow.GetInfo(ctx), r.state == api.Asking
	if r.Carried.Branch == nil || (!r.hasNews() && idle == r.told.Idle) {
		return
	}
	r.told = news{From: info.WorkflowExecution.ID, Questions: r.questions(), Idle: idle}
	_ = workflow.SignalExternalWorkflow(ctx, info.ParentWorkflowExecution.ID, "", branchNews, r.told).Get(ctx, nil) // a parent that is gone needs none
}

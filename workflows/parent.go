package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"
)

// branchStatusSignal carries a branchStatus from a branch to its parent.
const branchStatusSignal = "hankloom-branch"

// branchStatus is what a branch waits for. People ask and answer only the
// execution's own workflow, so that must know the questions of all its branches.
type branchStatus struct {
	WorkflowID string         `json:"from"`
	Questions  []openQuestion `json:"questions,omitempty"`
	// Idle is set while the branch can do nothing without an answer.
	Idle bool `json:"idle,omitempty"`
	// Judged is what has become of answers since the last status.
	Judged []judgement `json:"judged,omitempty"`
}

// parentLink is how a branch keeps its parent informed.
type parentLink struct {
	told   branchStatus
	untold []judgement
}

func (p *parentLink) knows(questions []openQuestion) bool {
	return slices.Equal(questions, p.told.Questions) && len(p.untold) == 0
}

// tell sends the branch's status if it has changed. It returns once the parent
// has it, so that the parent takes an answer that comes at once.
func (p *parentLink) tell(ctx workflow.Context, questions []openQuestion, idle bool) {
	if p.knows(questions) && idle == p.told.Idle {
		return
	}
	info := workflow.GetInfo(ctx)
	p.told = branchStatus{WorkflowID: info.WorkflowExecution.ID, Questions: questions, Idle: idle, Judged: p.untold}
	p.untold = nil
	sent := workflow.SignalExternalWorkflow(ctx, info.ParentWorkflowExecution.ID, "", branchStatusSignal, p.told)
	_ = sent.Get(ctx, nil) // a parent that is gone needs nothing
}

// hasNewsForParent reports whether a branch's questions are not the ones that its parent knows.
func (r *run) hasNewsForParent() bool { return r.isBranch() && !r.parent.knows(r.openQuestions()) }

package workflows

import (
	"errors"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// judgement is what became of an answer.
type judgement struct {
	Answer api.Answer `json:"answer"`
	// Refusal is why it was turned down; empty if it was taken.
	Refusal string `json:"refusal,omitempty"`
	// number is its place among those that this workflow knows of, from 1.
	number int
}

func (j judgement) wasTaken() bool { return j.number > 0 && j.Refusal == "" }

// replyTo is what the sender of an answer to the same question is told. It is nil if theirs counts.
func (j judgement) replyTo(answer api.Answer) error {
	isTheirs := protocol.SameAnswer(j.Answer, answer)
	switch {
	case isTheirs && j.Refusal == "":
		return nil
	case isTheirs:
		return errors.New(j.Refusal)
	case j.Refusal == "":
		return protocol.AnsweredAlready(j.Answer)
	default:
		return fmt.Errorf("this answer does not count, since another came first: %s. That was turned down, so answer again",
			protocol.DescribeAnswer(j.Answer))
	}
}

// judgements is how an update learns what became of its answer.
type judgements struct {
	count int
	// last has the newest for each question of this workflow and of its branches, by the question's id.
	last map[string]judgement
}

// noteJudgement remembers a judgement, and reports whether a branch now has it to tell its parent.
func (r *run) noteJudgement(ctx workflow.Context, j judgement) bool {
	if r.judgements.last == nil {
		r.judgements.last = map[string]judgement{}
	}
	r.judgements.count++
	j.number = r.judgements.count
	r.judgements.last[j.Answer.ID] = j
	if !r.isBranch() || !reportsJudgements(ctx) {
		return false
	}
	r.parent.untold = append(r.parent.untold, j)
	return true
}

// reportsJudgements is false for a history in which branches kept their judgements to themselves.
func reportsJudgements(ctx workflow.Context) bool {
	return workflow.GetVersion(ctx, "report-judgements", workflow.DefaultVersion, 1) != workflow.DefaultVersion
}

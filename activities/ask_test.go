package activities

import (
	"os"
	"testing"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	. "github.com/hankloom/hankloom/internal/testing/runtest"
)

// ask puts a step's question, and returns the input that answers it.
func (b *bench) ask(id, kind string, answer api.Answer) protocol.AnswerInput {
	b.t.Helper()
	in := protocol.AskInput{StepRef: b.Ref(id), Question: protocol.Question{ID: "q", Kind: kind, Number: 1}}
	asked := do(b, protocol.Ask, in)
	again := do(b, protocol.Ask, in)
	Equal(b.t, again.Deadline.Equal(asked.Deadline), true)
	return protocol.AnswerInput{StepRef: in.StepRef, Question: in.Question, Asked: asked, Answer: answer}
}

const approval = `{"type": "approval", "id": "ok", "message": "Publish?", "timeoutSeconds": 60}`

func TestAnApprovalIsAskedAndAnsweredOnce(t *testing.T) {
	t.Parallel()
	for verb, failure := range map[string]*event.Failure{
		api.Approve:  nil,
		api.Reject:   {Type: event.UnknownFailure, Message: "It was rejected: no reason was given"},
		event.Expire: {Type: event.TimeoutFailure, Message: "Nobody approved it within its timeoutSeconds of 60"},
	} {
		t.Run(verb, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, approval, Setup{Pooled: true})
			in := b.ask("ok", event.Approval, api.Answer{Verb: verb})
			Equal(t, in.Asked.Deadline.IsZero(), false)
			Equal(t, Only[event.Question](b.Execution).Message, "Publish?")
			Equal(t, b.Remote.Releases.Load() > 0, true)

			Equal(t, twice(b, protocol.Answer, in).Outcome.Failure, failure)
			Equal(t, Only[event.Answered](b.Execution).Verb, verb)
			Equal(t, len(b.now().Questions), 0)
		})
	}
}

func TestAnAnswerGivenInTimeBeatsTheTimer(t *testing.T) {
	t.Parallel()
	b := newBench(t, approval, Setup{})
	in := b.ask("ok", event.Approval, api.Answer{Verb: event.Expire})
	q := b.now().Questions[0]
	q.Given = &api.Answer{Verb: api.Approve}
	Must(t, b.Handle.Record.OpenQuestion(q))
	Equal(t, do(b, protocol.Answer, in).Outcome.Failure, nil)
}

func TestARepairKeepsItsWorkerAndItsScope(t *testing.T) {
	t.Parallel()
	b := newBench(t, Codon("a", `"onFailure": "block"`, `"repair": {"scope": ["inputs/**"]}`), Setup{Pooled: true})
	in := b.ask("a", event.Blocked, api.Answer{Verb: api.Release})
	do(b, protocol.SetPaused, protocol.SetPausedInput{StepRef: b.Ref(), Paused: true})
	Equal(t, b.Remote.Releases.Load(), 0)

	b.Write("inputs/fixed", "")
	b.Write("result", "forged")
	Contains(t, do(b, protocol.Answer, in).Refused, "changes result, outside the scope")
	Equal(t, len(b.now().Questions), 1)

	Must(t, os.Remove(b.Path("result")))
	in.Asked.Refusals = 1
	Equal(t, do(b, protocol.Answer, in).Refused, "")
	Equal(t, len(b.now().Questions), 0)
	Equal(t, len(Events[event.Answered](b.Execution)), 2)
}

func TestAJobIsWrittenOutAndClosed(t *testing.T) {
	t.Parallel()
	b := newBench(t, Codon("a", `"harness": "external"`), Setup{})
	in := b.ask("a", event.Job, api.Answer{Verb: event.Close, Outcome: event.Failed, Note: "too hard"})
	Contains(t, ReadFile(t, Only[event.Question](b.Execution).PromptFile), b.Handle.Dir.Workspace(), "Do a.")
	Equal(t, do(b, protocol.Answer, in).Outcome.Failure.Message, "Its job was closed as failed: too hard")
}

func TestAResolvedEffectIsNotRun(t *testing.T) {
	t.Parallel()
	b := newBench(t, command("c", "touch ran", `"once": true`), Setup{})
	do(b, protocol.Answer, protocol.AnswerInput{StepRef: b.Ref("c"), Answer: api.Answer{Verb: api.Resolve, Outcome: event.Completed}})
	do(b, protocol.Command, b.Ref("c"))
	Equal(t, b.Read("ran"), Absent)
}

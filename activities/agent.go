package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/hank/steptype"
	"github.com/hankloom/hankloom/internal/plan/budget"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// resumeNotice is what an agent is told when its conversation goes on.
const resumeNotice = "This session was interrupted and has been resumed. Your files are as you left them, in %s, " +
	"but processes that ran in the background, those of the set-up included, may be gone. " +
	"If the outcome of your last tool call is unknown, check before you repeat it. Go on with the task."

// converse gives the agent its prompt, and then exhaustWithPrompt for as long as
// there is room. It returns how the agent ended, as agent.Harness does.
func (o *observer) converse(ctx context.Context, allowance budget.Allowance) error {
	if limit := allowance.Seconds; limit != nil {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		o.clock.setAlarm(seconds(*limit-o.usage().Seconds), func() { cancel(&budget.Exceeded{Currency: budget.Duration, Limit: *limit, Used: *limit}) })
	}
	harness, err := o.harness()
	if err != nil {
		return err
	}
	c, scratch := o.conversation, o.WorkDir().Scratch()
	defer func() { _ = execution.RemoveAll(scratch) }() // the next launch clears what is left
	for {
		if err := errors.Join(execution.RemoveAll(scratch), os.MkdirAll(scratch, 0o700), os.MkdirAll(c.agentDir(), 0o700)); err != nil {
			return err
		}
		ended := harness.Run(ctx, o.request(c), o)
		if ended != nil || o.codon.ExhaustWithPrompt == "" || c.Full || c.Extensions >= o.codon.MaxExtensions || o.problem() != nil {
			return ended
		}
		if err := o.extend(); err != nil {
			return err
		}
	}
}

func (o *observer) extend() error {
	c := o.conversation
	c.Extensions++
	used, _ := o.Record.Totals(o.account())
	o.resumed = false
	return errors.Join(o.log.result(protocol.Outcome{}, used), o.Record.Once(o.key(fmt.Sprint("extension ", c.Extensions)),
		o.transition(event.ExtensionCountSet, event.Change{ExtensionCount: c.Extensions}),
		event.CodonExtended{
			CodonID: o.At.String(), CodonName: o.codon.Name, ExtensionNumber: c.Extensions,
			ExhaustWithPrompt: o.codon.ExhaustWithPrompt, CumulativeTokens: used.Tokens, CumulativeCost: used.Dollars,
		}), c.keepFacts())
}

func (s *session) harness() (agent.Harness, error) {
	if s.bundle.Replay != nil {
		return s.bundle.Replay.Harness(s.Objects), nil
	} else if script := s.bundle.Rehearsal; script != nil {
		return script.Harness(), nil
	}
	return s.Harness(s.bundle.Harnesses[s.codon.ID])
}

func (s *session) request(c *conversation) agent.Request {
	env, workspace := s.env(), s.WorkDir().Workspace()
	if url := s.bundle.Settings.AnthropicBaseURL; url != "" && s.codon.Env["ANTHROPIC_BASE_URL"] == "" {
		env.Codon["ANTHROPIC_BASE_URL"] = url
	}
	req := agent.Request{
		Model: s.codon.Resolved, Workspace: workspace, Env: env, Tools: s.codon.Tools, AutoCompact: s.codon.AutoCompact,
		SessionID: c.ID, Dir: c.agentDir(), Scratch: s.WorkDir().Scratch(), Runner: s.Runner,
		Resume: c.resume || c.turn() != "", Notice: fmt.Sprintf(resumeNotice, workspace),
		Prompt: s.prompt.User, Turn: c.turn(), System: s.prompt.System,
		IdleTimeout: time.Duration(cmp.Or(s.codon.ShimIdleTimeout, s.bundle.Settings.IdleSeconds)) * time.Second,
		Step:        agent.Step{ID: s.codon.ID, Attempt: s.Attempt, RunTimeID: s.At.String(), Extension: c.Extensions},
	}
	if c.Extensions > 0 {
		req.Prompt = s.values.Render(s.codon.ExhaustWithPrompt)
	}
	for _, frame := range s.At[:len(s.At)-1] {
		if s.bundle.Hank.Step(frame.ID).Type != steptype.Parallel {
			req.Step.Iteration = frame.Iteration
		}
	}
	return req
}

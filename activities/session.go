package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/budget"
	"github.com/hankloom/hankloom/internal/event"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/record"
)

// SessionInput is one attempt of a codon's agent.
type SessionInput struct {
	Job
	// Conversation numbers the codon's conversations. An attempt with the same
	// number as the last one continues it.
	Conversation int `json:"conversation,omitempty"`
	// Rigged is the workspace before the codon's first agent, for starting over.
	Rigged plan.Point    `json:"rigged"`
	Limits budget.Limits `json:"limits"`
}

// resumeNotice is what an agent is told when its conversation goes on.
const resumeNotice = "This session was interrupted and has been resumed. Your files are as you left them, in %s, " +
	"but processes that ran in the background, those of the set-up included, may be gone. " +
	"If the outcome of your last tool call is unknown, check before you repeat it. Go on with the task."

type session struct {
	*task
	in     SessionInput
	prompt hank.Prompt
}

// Session runs a codon's agent until it is done, fails or reaches a limit.
// After an interruption it continues the conversation over the files as they lie.
func (a *Activities) Session(ctx context.Context, in SessionInput) (Outcome, error) {
	return perform(ctx, a, in.Job, func(ctx context.Context, t *task) (Outcome, error) {
		if err := t.beginWork(); err != nil {
			return Outcome{}, err
		}
		outcome, err := (&session{task: t, in: in}).run(ctx)
		if err != nil {
			return Outcome{}, err
		}
		return outcome, outcome.err()
	})
}

func (s *session) run(ctx context.Context) (Outcome, error) {
	err := errors.Join(s.openAttempt(), s.markStarting(), s.endWait())
	if err != nil {
		return Outcome{}, err
	}
	if s.prompt, err = s.bundle.Prompt(ctx, s.Store, s.codon, s.Dir.Workspace()); err != nil {
		return Outcome{}, err
	}
	c, err := s.findConversation(ctx)
	if err != nil {
		return Outcome{}, err
	}
	if outcome, ok := c.outcome(s.Attempt); ok {
		return outcome, nil
	}

	outcome, err := s.launch(ctx, c)
	if errors.Is(err, agent.ErrUnusable) && c.resume {
		if err := s.startOver(ctx, c, "its saved conversation cannot be continued"); err != nil {
			return Outcome{}, err
		}
		outcome, err = s.launch(ctx, c)
	}
	if err != nil {
		return Outcome{}, err
	}
	return outcome, c.keepOutcome(s.Attempt, outcome)
}

func (s *session) endWait() error {
	if s.Record.Timeline().WaitUntil.IsZero() {
		return nil
	}
	return s.Record.Update(func(t *record.Timeline) { t.WaitUntil = time.Time{} })
}

// usage is what the codon has used so far, by the ledger.
func (s *session) usage() budget.Usage {
	attempt, codon := s.Record.Totals(s.account())
	return budget.Usage{
		Use:          budget.Use{Dollars: codon.Dollars, Seconds: attempt.AgentSeconds},
		OutputTokens: attempt.Tokens.Output, ContextTokens: attempt.PeakContext,
		Spent: s.Record.SpentBy(s.account()),
	}
}

func (s *session) launch(ctx context.Context, c *conversation) (Outcome, error) {
	if err := s.clock.without(func() error { return s.refresh(ctx) }); err != nil {
		return Outcome{}, err
	}
	s.clock.setAgent()
	used := s.usage()
	allowance := s.in.Limits.Allowance(used)
	files, err := s.initialize(allowance)
	if err != nil {
		return Outcome{}, err
	}
	if exceeded := s.in.Limits.Check(used); exceeded != nil {
		_, codon := s.Record.Totals(s.account())
		return s.judge(exceeded, Outcome{AgentStarted: codon.Calls > 0})
	}
	if limit := allowance.Seconds; limit != nil {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		s.clock.setAlarm(seconds(*limit-used.Seconds), func() { cancel(&budget.Exceeded{Currency: budget.Duration, Limit: *limit, Used: *limit}) })
	}

	harness, err := s.harness()
	if err != nil {
		return Outcome{}, err
	}
	log, err := s.openTranscript(c.id)
	if err != nil {
		return Outcome{}, err
	}
	defer log.file.Close()
	if err := errors.Join(execution.RemoveAll(s.Dir.Scratch()), os.MkdirAll(s.Dir.Scratch(), 0o700), os.MkdirAll(c.agentDir(), 0o700)); err != nil {
		return Outcome{}, err
	}
	defer func() { _ = execution.RemoveAll(s.Dir.Scratch()) }() // the next launch clears what is left

	o := &observer{session: s, id: c.id, resumed: c.resume, log: log, files: files}
	ended := harness.Run(ctx, s.request(c), o)
	outcome, err := s.judge(ended, Outcome{AgentStarted: true, Progress: o.replied})
	if err != nil {
		return Outcome{}, err
	}
	total, _ := s.Record.Totals(s.account())
	return outcome, log.result(outcome, total)
}

// initialize journals the launch, and returns the watch on the codon's files.
func (s *session) initialize(allowance budget.Allowance) (*fileWatch, error) {
	logPath, err := filepath.Rel(string(s.Dir), s.Dir.Log(s.Run, s.At.String(), s.Attempt, transcriptKind))
	if err != nil {
		return nil, err
	}
	key := s.key(event.Initializing)
	first := !s.Record.Has(key)
	err = s.Record.Once(key, s.status(event.Initializing, event.Metadata{
		Agent:  event.Agent{ClaudeLogPath: logPath},
		Budget: event.BudgetCaps{MaxDollars: allowance.Dollars, MaxTimeSeconds: allowance.Seconds, MaxOutputTokens: s.in.Limits.OutputTokens},
	}))
	if err != nil {
		return nil, err
	}
	return s.watchFiles(first)
}

func (s *session) harness() (agent.Harness, error) {
	if script := s.bundle.Rehearsal; script != nil {
		return script.Harness(), nil
	}
	return s.Harness(s.bundle.Harnesses[s.codon.ID])
}

func (s *session) request(c *conversation) agent.Request {
	env := map[string]string{}
	if url := s.bundle.Settings.AnthropicBaseURL; url != "" {
		env["ANTHROPIC_BASE_URL"] = url
	}
	maps.Copy(env, s.codon.Env)
	loop, _ := s.At.Loop()
	return agent.Request{
		Model: s.codon.Resolved, Workspace: s.Dir.Workspace(),
		SessionID: c.id, Dir: c.agentDir(), Scratch: s.Dir.Scratch(), Resume: c.resume, Notice: fmt.Sprintf(resumeNotice, s.Dir.Workspace()),
		Prompt: s.prompt.User, System: s.prompt.System,
		Env:         agent.Env{Host: s.Environ, Codon: env},
		IdleTimeout: time.Duration(cmp.Or(s.codon.ShimIdleTimeout, s.bundle.Settings.IdleSeconds)) * time.Second,
		Hold:        s.Processes,
		Step:        agent.Step{ID: s.codon.ID, Iteration: loop.Iteration, Attempt: s.Attempt},
	}
}

// judge completes an outcome from how the agent ended. What is no verdict on
// the agent, such as an interruption, comes back as the error.
func (s *session) judge(ended error, o Outcome) (Outcome, error) {
	var failure *agent.Failure
	switch {
	case errors.As(ended, &o.Exceeded):
		if s.in.Limits.Fail {
			o.Failure = &agent.Failure{Type: agent.Unknown, Message: fmt.Sprintf("%v, and onExceeded is \"fail\"", o.Exceeded)}
		}
	case errors.As(ended, &failure):
		o.Failure = new(*failure)
		o.Failure.Message = s.conceal(failure.Message)
	default:
		return o, ended
	}
	return o, nil
}

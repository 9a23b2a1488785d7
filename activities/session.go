package activities

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/plan/budget"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

type session struct {
	*task
	in     protocol.SessionInput
	prompt hank.Prompt
}

// Session runs a codon's agent until it is done, fails or reaches a limit.
// After an interruption it continues the conversation over the files as they lie.
func (a *Activities) Session(ctx context.Context, in protocol.SessionInput) (protocol.Outcome, error) {
	return perform(ctx, a, in.StepRef, func(ctx context.Context, t *task) (protocol.Outcome, error) {
		if err := t.beginWork(); err != nil {
			return protocol.Outcome{}, err
		}
		outcome, err := (&session{task: t, in: in}).run(ctx)
		if err != nil {
			return protocol.Outcome{}, err
		}
		return outcome, outcome.Err()
	})
}

func (s *session) run(ctx context.Context) (protocol.Outcome, error) {
	err := errors.Join(s.openAttempt(), s.markStarting(), s.endWait())
	if err != nil {
		return protocol.Outcome{}, err
	}
	if s.prompt, err = s.fullPrompt(ctx, s.in.Feedback); err != nil {
		return protocol.Outcome{}, err
	}
	c, err := s.findConversation(ctx)
	if err != nil {
		return protocol.Outcome{}, err
	}
	if outcome, ok := c.outcome(s.Attempt); ok {
		return outcome, nil
	}

	outcome, err := s.launch(ctx, c)
	if errors.Is(err, agent.ErrUnusable) && (c.resume || c.Extensions > 0) {
		if err := s.startOver(ctx, c, "its saved conversation cannot be continued"); err != nil {
			return protocol.Outcome{}, err
		}
		outcome, err = s.launch(ctx, c)
	}
	if errors.Is(err, agent.ErrUnusable) {
		outcome, err = protocol.Outcome{Failure: &event.Failure{Type: event.UnknownFailure, Message: fmt.Sprintf(
			"The conversation of %s is damaged, or is another harness's; roll back to before that codon, or make this one \"fresh\"", s.in.Previous)}}, nil
	}
	if err != nil {
		return protocol.Outcome{}, err
	}
	return outcome, c.keepOutcome(s.Attempt, outcome)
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

func (s *session) launch(ctx context.Context, c *conversation) (protocol.Outcome, error) {
	if err := s.clock.without(func() error { return s.Remote.Refresh(ctx) }); err != nil {
		return protocol.Outcome{}, err
	}
	s.clock.setAgent()
	used := s.usage()
	allowance := s.in.Limits.Allowance(used)
	files, err := s.initialize(allowance)
	if err != nil {
		return protocol.Outcome{}, err
	}
	if exceeded := s.in.Limits.Check(used); exceeded != nil {
		outcome := protocol.Outcome{NeverStarted: 1}
		if _, codon := s.Record.Totals(s.account()); codon.Calls > 0 {
			outcome = protocol.Outcome{AgentStarted: true}
		}
		return s.judge(exceeded, outcome)
	} else if c.Orphan {
		return protocol.Outcome{Failure: &event.Failure{Type: event.UnknownFailure,
			Message: "There is no conversation to continue: the codon before this one must have completed, or have been skipped after a reply. Roll back to before it, or make this one \"fresh\""}}, nil
	}

	log, err := s.openTranscript(c.ID)
	if err != nil {
		return protocol.Outcome{}, err
	}
	defer log.file.Close()
	o := &observer{session: s, live: ctx, conversation: c, resumed: c.resume, log: log, files: files}
	ended := s.watched(ctx, func() error { return o.converse(ctx, allowance) })
	outcome, err := s.judge(ended, protocol.Outcome{AgentStarted: true, Progress: o.replied, ContextFull: c.Full})
	if err != nil {
		return protocol.Outcome{}, err
	}
	total, _ := s.Record.Totals(s.account())
	logged := outcome
	if failure, ok := errors.AsType[*event.Failure](ended); ok && failure.ContextExceeded {
		logged.Failure = failure // a replay ends its loop by this
	}
	return outcome, log.result(logged, total)
}

// initialize journals the launch, and returns the watch on the codon's files.
func (s *session) initialize(allowance budget.Allowance) (*fileWatch, error) {
	logPath, err := filepath.Rel(string(s.Dir), s.Dir.Log(s.Run, s.At.String(), s.Attempt, transcriptKind))
	if err != nil {
		return nil, err
	}
	key := s.key(event.Initializing)
	first := !s.Record.Has(key)
	if first {
		if err := errors.Join(s.clearProblem(), s.logPrompt(s.prompt)); err != nil {
			return nil, err
		}
	}
	err = s.Record.Once(key, s.status(event.Initializing, event.Metadata{
		Agent:  event.Agent{ClaudeLogPath: logPath},
		Budget: event.BudgetCaps{MaxDollars: allowance.Dollars, MaxTimeSeconds: allowance.Seconds, MaxOutputTokens: s.in.Limits.OutputTokens},
	}))
	if err != nil {
		return nil, err
	}
	return s.watchFiles(first)
}

// isVerdict reports whether an agent ended by itself or at a limit, and was not interrupted.
func isVerdict(ended error) bool {
	_, failed := errors.AsType[*event.Failure](ended)
	_, exceeded := errors.AsType[*budget.Exceeded](ended)
	return ended == nil || failed || exceeded
}

// judge completes an outcome from how the agent ended. What is no verdict on
// the agent comes back as the error.
func (s *session) judge(ended error, o protocol.Outcome) (protocol.Outcome, error) {
	var failure *event.Failure
	switch {
	case !isVerdict(ended):
		return o, ended
	case errors.As(ended, &o.Exceeded):
		if s.in.Limits.Fail {
			o.Failure = &event.Failure{Type: event.UnknownFailure, Message: fmt.Sprintf("%v, and onExceeded is \"fail\"", o.Exceeded)}
		}
	case !errors.As(ended, &failure):
	case failure.ContextExceeded && (s.in.UntilContextFull || s.codon.ExhaustWithPrompt != ""):
		o.ContextFull = true
	default:
		o.Failure = new(*failure)
		o.Failure.Message = s.conceal(failure.Message)
	}
	if problem := s.problem(); problem != nil {
		o.Failure = problem
	}
	return o, nil
}

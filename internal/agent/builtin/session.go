package builtin

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/agent/builtin/llm"
	"github.com/hankloom/hankloom/internal/agent/builtin/tools"
)

// maxStumbles is how many empty or truncated replies in a row fail the attempt.
const maxStumbles = 3

// session is one launch. Its next move follows from the transcript alone.
type session struct {
	model       llm.Model
	obs         agent.Observer
	transcript  *transcript
	box         *tools.Box
	system      string
	idle        time.Duration
	window      int64 // in tokens
	autoCompact bool

	overflows   int // in a row
	stumbles    int
	warnedUsage bool
}

func (s *session) run(ctx context.Context, notice string) error {
	t := s.transcript
	for !t.ended() {
		var err error
		switch {
		case ctx.Err() != nil:
			err = context.Cause(ctx)
		case len(t.pending) > 0:
			err = s.useTool(ctx, t.pending[0])
		case notice != "":
			if !t.unanswered(notice) {
				err = t.append(entry{Message: llm.Message{User: new(notice)}})
			}
			notice = ""
		case s.canCompact() && s.nearlyFull():
			err = s.compact(ctx)
		default:
			err = s.takeTurn(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// takeTurn gets one reply into the transcript.
func (s *session) takeTurn(ctx context.Context) error {
	t := s.transcript
	reply, err := s.ask(ctx, llm.Prompt{System: s.system, Tools: s.box.Offered(), Messages: t.messages, Mark: t.mark})
	if overflowed(err) && s.canCompact() && s.overflows < maxOverflows {
		s.overflows++
		return s.compact(ctx)
	}
	if err != nil {
		return err
	}
	s.overflows = 0
	// Charged first, so that no reply is ever free; kept even if the observer
	// wants to stop, so that none is paid for twice.
	stop := s.charge(reply)
	if reply.Usage == nil && !s.warnedUsage {
		s.warnedUsage = true
		stop = s.obs.Noted("the provider reported no usage, so this call's tokens and cost are not counted")
	}
	e, problem := s.admit(reply)
	if err := t.append(e); err != nil {
		return err
	}
	if err := cmp.Or(stop, s.reportWords(reply)); err != nil {
		return err
	}
	if problem == "" {
		s.stumbles = 0
		return nil
	}
	if s.stumbles++; s.stumbles == maxStumbles {
		return agent.Classify(agent.Evidence{Text: fmt.Sprintf("%s, %d times in a row", problem, maxStumbles)})
	}
	return s.obs.Noted(problem + "; asking it to go on")
}

// admit says what to keep of a reply, and what was wrong with it if anything.
func (s *session) admit(reply llm.Reply) (e entry, problem string) {
	switch {
	case reply.Stop == llm.Truncated:
		// Any of its tool calls may be cut short, even one that parses.
		if reply.Blocks = reply.Only(agent.Message); len(reply.Blocks) > 0 {
			e.Reply = &reply
		}
		e.User = new(afterTruncation)
		return e, "the model's reply was cut off at its output limit"
	case reply.Stop == llm.Complete && len(reply.Only(agent.Message))+len(reply.Only(agent.ToolUse)) == 0:
		e.User = new(afterEmpty)
		return e, "the model's reply was empty"
	}
	s.transcript.nameTools(reply.Blocks)
	e.Reply = &reply
	return e, ""
}

// reportWords leaves out tool calls, which are reported as each one starts.
func (s *session) reportWords(reply llm.Reply) error {
	for _, b := range reply.Blocks {
		if b.Kind == agent.ToolUse || strings.TrimSpace(b.Text) == "" {
			continue
		}
		if err := s.obs.Acted(agent.Action{CallID: reply.CallID, Kind: b.Kind, Text: b.Text}); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) useTool(ctx context.Context, call llm.Block) error {
	t, title := s.transcript, tools.Title(call.Tool)
	result := llm.Result{ToolID: call.ToolID, Text: interrupted, IsError: true, Interrupted: true}
	inDoubt := t.started && !tools.Repeatable(call.Tool)
	if !t.started {
		action := agent.Action{CallID: t.callID, Kind: agent.ToolUse, ToolUseID: call.ToolID, ToolName: title, ToolInput: call.Arguments()}
		if err := cmp.Or(s.obs.Acted(action), context.Cause(ctx)); err != nil {
			return err
		}
		if err := t.append(entry{Started: call.ToolID}); err != nil {
			return err
		}
	}
	began := time.Now()
	if !inDoubt {
		var err error
		if result, err = s.box.Run(ctx, call); err != nil {
			return err
		}
	}
	took := time.Since(began)
	// Written first, so that a save point taken by the observer includes it.
	if err := t.append(entry{Message: llm.Message{Result: &result}}); err != nil {
		return err
	}
	return s.obs.ToolReturned(agent.ToolResult{ToolUseID: call.ToolID, ToolName: title, Text: result.Text, IsError: result.IsError, Took: took})
}

package replay

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/agent/content"
	"github.com/hankloom/hankloom/internal/plan/event"
)

// player plays one prompt of a transcript: the lines up to a result.
type player struct {
	obs     agent.Observer
	step    agent.Step
	attempt Attempt
	pace    *pace
	meter   meter

	tools    map[string]toolUse // those that have not returned
	apiError string             // what Claude Code reported as a message, unless the model spoke after it
}

type toolUse struct {
	name string
	at   time.Time
}

func (p *player) play(ctx context.Context, transcript io.Reader) error {
	lines := bufio.NewReader(transcript)
	prompt := 0
	played := false
	for last := false; !last; {
		data, err := lines.ReadBytes('\n')
		last = errors.Is(err, io.EOF)
		if err != nil && !last {
			return fmt.Errorf("read the transcript to replay: %w", err)
		}
		var l line
		if !content.Decode(data, &l) || l.Type == "" { // a crash tears lines
			continue
		}
		calls := p.meter.read(l)
		if prompt < p.step.Extension {
			if l.Type == "result" {
				prompt++
			}
			continue
		}
		played = true
		if err := p.pace.wait(ctx, l.time()); err != nil {
			return err
		}
		if err := p.charge(calls); err != nil {
			return err
		}
		if l.Type == "result" {
			return p.result(l)
		}
		if err := p.tell(l); err != nil {
			return err
		}
	}
	return p.endWithNoResult(played)
}

// endWithNoResult says how a prompt went whose transcript just stops.
func (p *player) endWithNoResult(played bool) error {
	if !played && p.step.Extension > 0 {
		// The conversation went no further, which for a codon that ended well is as good as full.
		f := refusal("the transcript of %s that is replayed ends before extension %d", p.name(), p.step.Extension)
		f.ContextExceeded = p.attempt.Ended
		return f
	}
	if err := p.charge(p.meter.close()); err != nil {
		return err
	}
	if p.attempt.Ended {
		return p.exhaustion()
	}
	if p.apiError == "" && (p.attempt.Failure == nil || p.attempt.Failure.Message == "") {
		return refusal("the transcript of %s that is replayed ends with no result, since its agent was stopped; "+
			"resume that execution first", p.name())
	}
	return p.failure(agent.Evidence{Text: p.apiError})
}

func (p *player) name() string { return cmp.Or(p.step.RunTimeID, p.step.ID) }

func (p *player) charge(calls []agent.Call) error {
	for _, call := range calls {
		if err := p.obs.Called(call); err != nil {
			return err
		}
	}
	return nil
}

func (p *player) tell(l line) error {
	if l.Type == "system" && l.Subtype == "compact_boundary" && l.Compaction.Trigger != "manual" {
		return p.obs.Compacted()
	}
	if l.Type == "assistant" && len(l.Message.Content) > 0 {
		p.apiError = ""
		if l.Message.Model == content.Synthetic {
			p.apiError = l.Message.Content.Text()
		}
	}
	for _, b := range l.Message.Content {
		if err := p.tellBlock(l, b); err != nil {
			return err
		}
	}
	return nil
}

func (p *player) tellBlock(l line, b content.Block) error {
	if l.Type == "user" && b.Type == "tool_result" {
		return p.tellResult(l, b)
	}
	action, ok := b.Action(l.Message.ID)
	if l.Type != "assistant" || !ok {
		return nil
	}
	if action.Kind == agent.ToolUse {
		p.tools[b.ID] = toolUse{name: b.Name, at: l.time()}
	}
	return p.obs.Acted(action)
}

func (p *player) tellResult(l line, b content.Block) error {
	use := p.tools[b.ToolUseID]
	delete(p.tools, b.ToolUseID)
	result := agent.ToolResult{ToolUseID: b.ToolUseID, ToolName: use.name, Text: b.Content.Text(), IsError: b.IsError}
	if !use.at.IsZero() {
		result.Took = max(l.time().Sub(use.at), 0)
	}
	return p.obs.ToolReturned(result)
}

func (p *player) result(l line) error {
	if !l.IsError && cmp.Or(l.Subtype, "success") == "success" {
		return p.exhaustion()
	}
	// Unless it is flagged as an error, the text is the agent's own prose.
	text := strings.Join(l.Errors, "; ")
	if l.IsError {
		text = cmp.Or(text, l.Result)
	}
	return p.failure(agent.Evidence{Text: cmp.Or(text, p.apiError, "the agent stopped early: "+l.Subtype), Status: l.Status})
}

// exhaustion finds the full conversation that Claude Code reports only as a message.
func (p *player) exhaustion() error {
	if f := agent.Classify(agent.Evidence{Text: p.apiError}); f.ContextExceeded {
		return f
	}
	return nil
}

func (p *player) failure(e agent.Evidence) *event.Failure {
	f := agent.Classify(e)
	f.ResetAt = time.Time{}
	if recorded := p.attempt.Failure; recorded != nil && recorded.Message != "" {
		full := f.ContextExceeded
		f = new(*recorded)
		f.ContextExceeded = f.ContextExceeded || full
	}
	if f.RetryAfterMs != nil {
		f.RetryAfterMs = new(min(*f.RetryAfterMs, p.pace.longest.Milliseconds()))
	}
	return f
}

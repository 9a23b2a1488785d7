package tui

import (
	"cmp"
	"strings"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/ui/console"
)

// Marks of those who speak.
const (
	stepMark     = "▶"
	agentMark    = "●"
	toolMark     = "›"
	sentinelMark = "◆"
)

// word gives more room than a log does to what agents, commands and sentinels say.
func word(e event.Event) entry {
	if d, ok := event.As[event.AssistantAction](e); ok && d.Action == agent.ToolUse {
		return entry{mark: toolMark, speaker: d.ToolName, text: console.ToolSubject(d), brief: true}
	} else if ok && d.Action == agent.Thinking {
		return entry{mark: "~", tone: console.Quiet, text: d.Content, brief: true}
	} else if ok {
		return entry{mark: agentMark, text: d.Content}
	} else if d, ok := event.As[event.ToolResult](e); ok && d.IsError {
		return entry{mark: "└", tone: console.Bad, text: "Failed: " + d.Result, brief: true}
	} else if ok {
		return entry{mark: "└", tone: console.Quiet, text: d.Result, brief: true}
	} else if d, ok := event.As[event.RigOutput](e); ok {
		return entry{mark: "│", text: d.Line}
	} else if d, ok := event.As[event.SentinelOutput](e); ok {
		return entry{mark: sentinelMark, speaker: d.SentinelID + ":", text: console.SentinelText(d)}
	} else if e.Type == (event.CodonStarted{}).EventType() { // the step's heading has its name
		return entry{}
	} else if d, ok := event.As[event.Idle](e); ok {
		return entry{mark: " ", tone: console.Quiet, text: d.Message}
	} else if d, ok := event.As[event.Error](e); ok && d.Fatal {
		return entry{mark: "✗", tone: console.Bad, text: d.Message}
	}
	tone, text := console.Describe(e)
	mark, text, _ := strings.Cut(text, " ")
	if mark == "" && tone == console.Plain {
		tone = console.Quiet
	}
	return entry{mark: cmp.Or(mark, " "), tone: tone, text: strings.TrimSpace(text)}
}

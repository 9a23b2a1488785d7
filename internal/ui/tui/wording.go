package tui

import (
	"cmp"
	"strings"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/execution/progress"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/ui/console"
)

// Marks of those who speak.
const (
	stepMark     = "▶"
	agentMark    = "●"
	thinkingMark = "~"
	toolMark     = "›"
	resultMark   = "└"
	commandMark  = "│"
	sentinelMark = "◆"
	noMark       = " "
)

// entryFor gives more room than a log does to what agents, commands and sentinels say.
func entryFor(e event.Event) entry {
	if d, ok := event.As[event.AssistantAction](e); ok {
		return actionEntry(d)
	}
	if d, ok := event.As[event.ToolResult](e); ok {
		return resultEntry(d)
	}
	if d, ok := event.As[event.RigOutput](e); ok {
		return entry{mark: commandMark, text: d.Line}
	}
	if d, ok := event.As[event.SentinelOutput](e); ok {
		return entry{mark: sentinelMark, speaker: d.SentinelID + ":", text: console.SentinelText(d)}
	}
	if event.Is[event.CodonStarted](e) {
		return entry{} // the step's heading has its name
	}
	if d, ok := event.As[event.Idle](e); ok {
		return entry{mark: noMark, tone: console.Quiet, text: d.Message}
	}
	if d, ok := event.As[event.Error](e); ok && d.Fatal {
		return entry{mark: "✗", tone: console.Bad, text: d.Message}
	}
	tone, line := console.Describe(e)
	mark, text, _ := strings.Cut(line, " ")
	if mark == "" && tone == console.Plain {
		tone = console.Quiet
	}
	return entry{mark: cmp.Or(mark, noMark), tone: tone, text: strings.TrimSpace(text)}
}

func actionEntry(d event.AssistantAction) entry {
	switch d.Action {
	case agent.ToolUse:
		return entry{mark: toolMark, speaker: d.ToolName, text: progress.ToolSubject(d), brief: true}
	case agent.Thinking:
		return entry{mark: thinkingMark, tone: console.Quiet, text: d.Content, brief: true}
	}
	return entry{mark: agentMark, text: d.Content}
}

func resultEntry(d event.ToolResult) entry {
	if d.IsError {
		return entry{mark: resultMark, tone: console.Bad, text: "Failed: " + d.Result, brief: true}
	}
	return entry{mark: resultMark, tone: console.Quiet, text: d.Result, brief: true}
}

// stepEntry is the heading of a step's attempt. A container's attempt is its merge.
func stepEntry(heading entry, n *progress.Node) entry {
	if !n.IsLeaf() {
		return entry{mark: noMark, tone: console.Quiet, text: "Merging the branches of " + n.ID}
	}
	if n.Step.Name != "" && n.Step.Name != n.Step.ID {
		heading.text += " · " + n.Step.Name
	}
	return heading
}

package progress

import (
	"cmp"
	"encoding/json"
	"regexp"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

// activity is what an event shows a running step to be doing, or "".
func activity(e event.Event) string {
	if d, ok := event.As[event.AssistantAction](e); ok {
		if d.Action == agent.ToolUse {
			return d.ToolName + " " + excerpt.Line(ToolSubject(d), noteLength)
		}
		return excerpt.Line(d.Content, noteLength)
	}
	if d, ok := event.As[event.RigOutput](e); ok {
		return excerpt.Line(d.Line, noteLength)
	}
	if event.Is[event.ToolResult](e) || event.Is[event.CodonStarted](e) {
		return "thinking"
	}
	return ""
}

// workspace matches the long start of a path in a workspace, on whichever machine.
var workspace = regexp.MustCompile(`/\S*/agentRoot/`)

// ToolSubject is what a tool call runs or works on.
func ToolSubject(a event.AssistantAction) string {
	var input struct {
		Command, Pattern, Path, Description string
		File                                string `json:"file_path"`
	}
	_ = json.Unmarshal(a.ToolInput, &input) // a tool with other inputs shows only its name
	return workspace.ReplaceAllString(cmp.Or(input.Command, input.File, input.Pattern, input.Path, input.Description), "")
}

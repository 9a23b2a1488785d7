package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/event"
	"github.com/hankloom/hankloom/internal/excerpt"
)

const (
	rehearsalNote = "This is a rehearsal: no model runs, and costs are simulated."
	lineLength    = 160
)

// Progress prints a run as it happens.
type Progress struct{ *Console }

// workspace matches the long start of a path in a workspace, on whichever machine.
var workspace = regexp.MustCompile(`/\S*/agentRoot/`)

// Started implements control.Watcher.
func (p *Progress) Started(s control.Start) {
	p.print(bold, "%s", s.Meta.Name)
	p.Printf("Execution    %s", s.Meta.ID)
	if !s.Meta.Pooled() {
		p.Printf("Folder       %s", s.Dir)
	}
	if s.Page != "" {
		p.Printf("Temporal UI  %s", s.Page)
	}
	if s.Meta.Options.Rehearse {
		p.Notice(rehearsalNote)
	}
	p.Printf("")
}

// Event implements control.Watcher.
func (p *Progress) Event(e event.Event) {
	if s, text := describe(e); text != "" {
		stamp := e.Timestamp.Local().Format(time.TimeOnly)
		p.print(s, "%s  %s", stamp, strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", len(stamp)+6)))
	}
}

func describe(e event.Event) (style, string) {
	if d, ok := event.As[event.StateTransition](e); ok && d.TransitionType == event.CodonOpened {
		return bold, "▶ " + d.CodonID
	} else if d, ok := event.As[event.CodonStarted](e); ok {
		return plain, "  Agent started: " + excerpt.Line(d.CodonName, lineLength)
	} else if d, ok := event.As[event.AssistantAction](e); ok {
		return dim, action(d)
	} else if d, ok := event.As[event.ToolResult](e); ok && d.IsError {
		return dim, fmt.Sprintf("    %s failed: %s", d.ToolName, excerpt.Line(d.Result, lineLength))
	} else if d, ok := event.As[event.RigOutput](e); ok {
		return dim, "    " + excerpt.Line(d.Line, lineLength)
	} else if d, ok := event.As[event.Info](e); ok {
		return plain, "  " + d.Message
	} else if d, ok := event.As[event.Error](e); ok && !d.Fatal {
		return yellow, "  Warning: " + d.Message
	} else if d, ok := event.As[event.CodonCompleted](e); ok {
		return completed(d)
	} else if d, ok := event.As[event.IterationCompleted](e); ok {
		return plain, fmt.Sprintf("↻ %s: round %d done%s", d.LoopID, d.Iteration+1, loopEndings[d.TerminationReason])
	} else if d, ok := event.As[event.RollbackCompleted](e); ok {
		return plain, fmt.Sprintf("↩ Going on from the %s seal of %s", d.CheckpointType, d.CodonID)
	}
	return plain, ""
}

var loopEndings = map[string]string{"iteration_limit": ", the last", "budget_exceeded": "; the budget ends the loop"}

func action(a event.AssistantAction) string {
	switch a.Action {
	case agent.Message:
		return "    " + excerpt.Line(a.Content, lineLength)
	case agent.ToolUse:
		var input struct {
			Command, Pattern, Path, Description string
			File                                string `json:"file_path"`
		}
		_ = json.Unmarshal(a.ToolInput, &input) // a tool with other inputs shows only its name
		what := cmp.Or(input.Command, input.File, input.Pattern, input.Path, input.Description)
		return "    " + a.ToolName + " " + excerpt.Line(workspace.ReplaceAllString(what, ""), lineLength)
	}
	return ""
}

func completed(d event.CodonCompleted) (style, string) {
	took := fmt.Sprintf("(%s, %s)", duration(float64(d.Duration)/1000), money(d.Cost, d.CostUnknown))
	switch {
	case d.FailureIgnored:
		return yellow, fmt.Sprintf("✗ %s failed, which is ignored %s: %s", d.CodonID, took, excerpt.Line(d.FailureReason.Message, 2*lineLength))
	case d.FailureReason != nil:
		return red, fmt.Sprintf("✗ %s failed %s: %s", d.CodonID, took, excerpt.Line(d.FailureReason.Message, 2*lineLength))
	case !d.Success:
		return yellow, fmt.Sprintf("– %s was skipped %s", d.CodonID, took)
	case d.BudgetExceeded != nil && !d.AgentStarted:
		return yellow, fmt.Sprintf("✓ %s ended without its agent, for which no budget was left", d.CodonID)
	case d.BudgetExceeded != nil:
		return yellow, fmt.Sprintf("✓ %s was stopped %s: %v", d.CodonID, took, d.BudgetExceeded)
	}
	return green, fmt.Sprintf("✓ %s completed %s", d.CodonID, took)
}

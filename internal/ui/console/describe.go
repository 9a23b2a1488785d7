package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

// Tone is how much a line matters, and whether it is good news.
type Tone int

// The tones.
const (
	Plain Tone = iota
	Heading
	Quiet
	Good
	Doubtful
	Bad
)

var styles = [...]style{Plain: plain, Heading: bold, Quiet: dim, Good: green, Doubtful: yellow, Bad: red}

// Describe puts an event in words, if people need to hear of it. They have not been through Text.
func Describe(e event.Event) (Tone, string) {
	if d, ok := event.As[event.StateTransition](e); ok && d.TransitionType == event.CodonOpened {
		return Heading, "▶ " + d.CodonID
	} else if d, ok := event.As[event.CodonStarted](e); ok && d.SessionID != "" { // a command or an approval has no agent
		return Plain, "  Agent started: " + excerpt.Line(d.CodonName, lineLength)
	} else if d, ok := event.As[event.AssistantAction](e); ok {
		return Quiet, action(d)
	} else if d, ok := event.As[event.ToolResult](e); ok && d.IsError {
		return Quiet, fmt.Sprintf("    %s failed: %s", d.ToolName, excerpt.Line(d.Result, lineLength))
	} else if d, ok := event.As[event.RigOutput](e); ok {
		return Quiet, "    " + excerpt.Line(d.Line, lineLength)
	} else if d, ok := event.As[event.Info](e); ok {
		return Plain, "  " + d.Message
	} else if d, ok := event.As[event.Error](e); ok && !d.Fatal {
		return Doubtful, "  Warning: " + d.Message
	} else if d, ok := event.As[event.CodonExtended](e); ok {
		return Plain, fmt.Sprintf("  Extension %d of %s (%s so far)", d.ExtensionNumber, d.CodonID, money(d.CumulativeCost, false))
	} else if d, ok := event.As[event.CodonCompleted](e); ok {
		return completed(d)
	} else if d, ok := event.As[event.ArchiveCompleted](e); ok {
		return Plain, archived(d)
	} else if d, ok := event.As[event.ArchivePartial](e); ok {
		return Doubtful, archived(d.ArchiveCompleted) + notArchived(d.FailedPaths)
	} else if d, ok := event.As[event.SentinelOutput](e); ok {
		return Plain, fmt.Sprintf("  ◆ %s: %s", d.SentinelID, excerpt.Line(SentinelText(d), 2*lineLength))
	} else if d, ok := event.As[event.SentinelError](e); ok {
		return Doubtful, fmt.Sprintf("  ◆ %s failed: %s", d.SentinelID, excerpt.Line(d.Message, 2*lineLength))
	}
	return flow(e)
}

// flow describes what happens between steps.
func flow(e event.Event) (Tone, string) {
	if d, ok := event.As[event.IterationCompleted](e); ok {
		return Plain, fmt.Sprintf("↻ %s: round %d done%s", d.LoopID, d.Iteration+1, loopEndings[d.TerminationReason])
	} else if d, ok := event.As[event.RollbackCompleted](e); ok {
		return Plain, fmt.Sprintf("↩ Going on from the %s seal of %s", d.CheckpointType, d.CodonID)
	} else if d, ok := event.As[event.StepSkipped](e); ok {
		return Plain, fmt.Sprintf(`– %s was skipped: its "when" is false`, d.StepID)
	} else if d, ok := event.As[event.BranchesStarted](e); ok && d.Count == 1 {
		return Heading, fmt.Sprintf("⇉ %s: 1 branch", d.StepID)
	} else if ok {
		return Heading, fmt.Sprintf("⇉ %s: %d branches", d.StepID, d.Count)
	} else if d, ok := event.As[event.BranchStarted](e); ok {
		return Plain, strings.TrimSuffix("  Branch started: "+excerpt.Line(d.Item, lineLength), ": ")
	} else if d, ok := event.As[event.BranchCompleted](e); ok && d.Success {
		return Plain, "  Branch done"
	} else if ok {
		return Bad, "✗ Branch failed: " + excerpt.Line(d.Failure, 2*lineLength)
	} else if d, ok := event.As[event.Question](e); ok {
		return Doubtful, "? " + Question(d, "")[0]
	} else if d, ok := event.As[event.Answered](e); ok {
		return answered(d)
	}
	return Plain, ""
}

var loopEndings = map[string]string{
	"iteration_limit":   ", the last",
	"budget_exceeded":   "; the budget ends the loop",
	"context_exceeded":  "; the full context ends the loop",
	"command_succeeded": "; its test passes, which ends the loop",
}

var answers = map[string]string{
	api.Approve: "was approved", api.Reject: "was rejected", api.Release: "was released",
	api.Resolve: "was resolved as ", event.Close: "was closed as ", event.Expire: "got no answer in time",
}

func answered(d event.Answered) (Tone, string) {
	if d.Refused != "" {
		return Doubtful, fmt.Sprintf("  The %s of %s was refused: %s", d.Verb, d.StepID, d.Refused)
	}
	text := fmt.Sprintf("  %s %s%s", d.StepID, answers[d.Verb], d.Outcome)
	if d.Force {
		text += ", by force"
	}
	if d.Note != "" {
		text += ": " + excerpt.Line(d.Note, 2*lineLength)
	}
	return Plain, text
}

func archived(d event.ArchiveCompleted) string {
	return fmt.Sprintf("  Archived %s of %s", count(len(d.ArchivedPaths), "path"), d.CodonID)
}

func notArchived(failed []event.FailedPath) (text string) {
	for i, f := range failed {
		if i == 5 {
			return text + fmt.Sprintf("\nand %d more", len(failed)-i)
		}
		text += fmt.Sprintf("\nbut not %s: %s", f.Path, f.Error)
	}
	return text
}

// SentinelText is a sentinel's answer: its text, or the JSON of a structured one.
func SentinelText(d event.SentinelOutput) string {
	var text string
	if json.Unmarshal(d.Content, &text) != nil {
		return string(d.Content)
	}
	return text
}

func action(a event.AssistantAction) string {
	switch a.Action {
	case agent.Message:
		return "    " + excerpt.Line(a.Content, lineLength)
	case agent.ToolUse:
		return "    " + a.ToolName + " " + excerpt.Line(ToolSubject(a), lineLength)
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

func completed(d event.CodonCompleted) (Tone, string) {
	took := fmt.Sprintf("(%s, %s)", duration(float64(d.Duration)/1000), money(d.Cost, d.CostUnknown))
	switch {
	case d.FailureIgnored:
		return Doubtful, fmt.Sprintf("✗ %s failed, which is ignored %s: %s", d.CodonID, took, excerpt.Line(d.FailureReason.Message, 2*lineLength))
	case d.FailureReason != nil:
		return Bad, fmt.Sprintf("✗ %s failed %s: %s", d.CodonID, took, excerpt.Line(d.FailureReason.Message, 2*lineLength))
	case !d.Success:
		return Doubtful, fmt.Sprintf("– %s was skipped %s", d.CodonID, took)
	case d.BudgetExceeded != nil && !d.AgentStarted:
		return Doubtful, fmt.Sprintf("✓ %s ended without its agent, for which no budget was left", d.CodonID)
	case d.BudgetExceeded != nil:
		return Doubtful, fmt.Sprintf("✓ %s was stopped %s: %v", d.CodonID, took, d.BudgetExceeded)
	}
	return Good, fmt.Sprintf("✓ %s completed %s", d.CodonID, took)
}

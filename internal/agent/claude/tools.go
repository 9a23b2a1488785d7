package claude

import (
	"cmp"
	"maps"
	"strconv"
	"time"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/agent/content"
)

const (
	defaultBashTimeout = 2 * time.Minute
	// otherToolTimeout covers subagents and MCP tools, whose limits we cannot see.
	otherToolTimeout = 10 * time.Minute
	longestTimeout   = 24 * time.Hour
)

// tools is the tool calls that have no result yet.
type tools struct {
	bashTimeout time.Duration
	running     map[string]tool
}

type tool struct {
	name, speaker string
	began         time.Time
	timeout       time.Duration
}

func newTools(env agent.Env) *tools {
	ms, _ := strconv.ParseFloat(env.Get("BASH_DEFAULT_TIMEOUT_MS"), 64)
	return &tools{bashTimeout: cmp.Or(milliseconds(ms), defaultBashTimeout), running: map[string]tool{}}
}

func milliseconds(ms float64) time.Duration {
	return time.Duration(min(max(ms, 0)*float64(time.Millisecond), float64(longestTimeout)))
}

func (t *tools) start(speaker string, use content.Block) {
	timeout := otherToolTimeout
	if use.Name == "Bash" {
		var input struct {
			Timeout float64 `json:"timeout"`
		}
		content.Decode(use.Input, &input)
		timeout = cmp.Or(milliseconds(input.Timeout), t.bashTimeout)
	}
	t.running[use.ID] = tool{name: use.Name, speaker: speaker, began: time.Now(), timeout: timeout}
}

func (t *tools) finish(result content.Block) agent.ToolResult {
	done := agent.ToolResult{ToolUseID: result.ToolUseID, Text: result.Content.Text(), IsError: result.IsError}
	if call, ok := t.running[result.ToolUseID]; ok {
		done.ToolName = call.name
		done.Took = time.Since(call.began)
	}
	delete(t.running, result.ToolUseID)
	return done
}

// forget drops calls that a speaker has moved on from, as after a broken stream.
func (t *tools) forget(speaker string) {
	maps.DeleteFunc(t.running, func(_ string, call tool) bool { return speaker == "" || call.speaker == speaker })
}

// allowance is how long the running tools may keep the program silent.
func (t *tools) allowance() (longest time.Duration) {
	for _, call := range t.running {
		longest = max(longest, call.timeout)
	}
	return longest
}

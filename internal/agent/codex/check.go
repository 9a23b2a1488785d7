package codex

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/hank/model"
)

var (
	efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}
	// Codex reads and searches with its shell, and writes and edits with one patch tool.
	toolNames = []string{"Bash", "Read", "Grep", "Glob", "LS", "Write", "Edit"}
)

// CheckLaunch says why Codex cannot run a model with its effort and these
// tools. Nil tools are all of them.
func CheckLaunch(m model.Spec, tools []string) error {
	if m.Wire != model.WireOpenAI {
		return fmt.Errorf("the codex harness cannot run %s: it speaks only OpenAI's Responses API; "+
			"choose a model of OpenAI or of a provider with that API, or another harness", m)
	}
	if m.Effort != "" && !slices.Contains(efforts, m.Effort) {
		return fmt.Errorf("the codex harness has no effort %q; use one of %s", m.Effort, strings.Join(efforts, ", "))
	}
	for _, name := range tools {
		if !slices.Contains(toolNames, name) {
			return fmt.Errorf("the codex harness has no tool %q; use some of %s", name, strings.Join(toolNames, ", "))
		}
	}
	if len(tools) > 0 && !slices.Contains(tools, "Bash") {
		return errors.New(`the codex harness reaches files through its shell; add "Bash" to tools, or use another harness`)
	}
	if slices.Contains(tools, "Write") != slices.Contains(tools, "Edit") {
		return errors.New(`the codex harness has one tool for "Write" and "Edit"; list both or neither, or use another harness`)
	}
	return nil
}

func allows(tools []string, name string) bool { return tools == nil || slices.Contains(tools, name) }

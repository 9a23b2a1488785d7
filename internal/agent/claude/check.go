package claude

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/hank/model"
)

// toolNames are the tools that work with nobody watching. The program silently
// ignores a name that it does not know.
var toolNames = []string{
	"Agent", "Bash", "Edit", "Glob", "Grep", "NotebookEdit", "Read", "Skill",
	"TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "WebFetch", "WebSearch", "Workflow", "Write",
}

var beforeEfforts = regexp.MustCompile(`claude-(3|[a-z]+-4(-[01]\b|-\d{8}|$)|(sonnet|haiku)-4-5)`)

// CheckLaunch says why the harness cannot run the model at its effort with the
// named tools, or returns nil.
func CheckLaunch(m model.Spec, tools []string) error {
	if !Runs(m) {
		return fmt.Errorf("the claude harness runs only Anthropic's models, and not %s", m)
	}
	return errors.Join(m.CheckEffort(agent.Claude, efforts(m)), agent.CheckTools(agent.Claude, tools, toolNames))
}

// Runs reports whether the program can reach the model.
func Runs(m model.Spec) bool {
	return m.Provider == "anthropic" || (m.Wire == model.WireBedrock && m.IsClaude())
}

// efforts leaves out those that the program would silently drop or lower.
func efforts(m model.Spec) []string {
	if r := m.Reasoning(); r.Known {
		return r.Levels
	}
	if beforeEfforts.MatchString(m.ID) {
		return nil
	}
	return []string{"low", "medium", "high", "xhigh", "max"}
}

package prepare

import (
	"slices"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/agent/registry"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// needProgram notes that a harness's program must be installed, if it has one.
// Stored needs have a field of their own for two of them.
func needProgram(n *protocol.Needs, name string) {
	harness, err := registry.Lookup(name)
	if err != nil || harness.Program == nil || needsProgram(*n, name) {
		return
	}
	switch name {
	case agent.Claude:
		n.Claude = true
	case agent.Codex:
		n.Codex = true
	default:
		n.Harnesses = append(n.Harnesses, name)
	}
}

func needsProgram(n protocol.Needs, name string) bool {
	switch name {
	case agent.Claude:
		return n.Claude
	case agent.Codex:
		return n.Codex
	}
	return slices.Contains(n.Harnesses, name)
}

// missingProgram is a harness's program that a machine lacks.
type missingProgram struct {
	title   string
	problem string // with the next move
}

func missingPrograms(n protocol.Needs, env agent.Env) []missingProgram {
	var missing []missingProgram
	for _, harness := range registry.All() {
		if !needsProgram(n, harness.Name) {
			continue
		}
		_, err := harness.Program.Find(env.Get)
		if err == nil {
			continue
		}
		problem := err.Error()
		if harness.Program.Instead != "" {
			problem += "; or " + harness.Program.Instead
		}
		missing = append(missing, missingProgram{title: harness.Program.Title, problem: problem})
	}
	for _, name := range n.Harnesses {
		if _, err := registry.Lookup(name); err != nil {
			missing = append(missing, missingProgram{title: "the harness " + name, problem: err.Error()})
		}
	}
	return missing
}

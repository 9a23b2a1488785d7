// Package registry lists the harnesses.
//
// To add one, write a package beside this one that exports an agent.Definition,
// add that to All, and allow its name in the hank's schema.
package registry

import (
	"fmt"
	"strings"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/agent/builtin"
	"github.com/hankloom/hankloom/internal/agent/claude"
	"github.com/hankloom/hankloom/internal/agent/codex"
)

// All returns the harnesses, in the order in which people are told of them.
func All() []agent.Definition {
	return []agent.Definition{
		claude.Definition,
		builtin.Definition,
		codex.Definition,
	}
}

// Names returns the names of All.
func Names() []string {
	var names []string
	for _, harness := range All() {
		names = append(names, harness.Name)
	}
	return names
}

// Choices returns the names as a phrase, such as "a, b or c".
func Choices() string {
	names := Names()
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " or " + names[last]
}

// Lookup returns the harness with a name.
func Lookup(name string) (agent.Definition, error) {
	for _, harness := range All() {
		if harness.Name == name {
			return harness, nil
		}
	}
	return agent.Definition{}, fmt.Errorf("there is no harness %q; use %s", name, Choices())
}

// Open returns a harness that is ready to run on a machine with that environment.
func Open(name string, environ []string) (agent.Harness, error) {
	harness, err := Lookup(name)
	if err != nil {
		return nil, err
	}
	if harness.Program == nil {
		return harness.New(""), nil
	}
	path, err := harness.Program.Find(agent.Env{Host: environ}.Get)
	if err != nil {
		return nil, err
	}
	return harness.New(path), nil
}

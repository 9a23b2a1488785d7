package agent

import (
	"maps"
	"slices"
	"strings"
)

const (
	overlayPrefix = "HANKWEAVE_"
	unset         = "unset"
)

// Env is what a child's environment is made from.
type Env struct {
	Host  []string          // the worker's own, as NAME=value
	Codon map[string]string // wins over everything
}

// Overlay returns the variables that HANKWEAVE_X=v passes to agents as X=v.
// The value "unset" stands for a removal.
func (e Env) Overlay() map[string]string {
	overlay := map[string]string{}
	for name, value := range e.host() {
		name, ok := strings.CutPrefix(name, overlayPrefix)
		if ok && name != "" && !strings.HasPrefix(name, "RUNTIME_") && !strings.HasPrefix(name, "SENTINEL_") {
			overlay[name] = value
		}
	}
	return overlay
}

// ForCommand is the environment of a rig or gate command, which gets the
// overlay's removals but not its values.
func (e Env) ForCommand() []string {
	vars := e.host()
	for name, value := range e.Overlay() {
		if value == unset {
			delete(vars, name)
		}
	}
	maps.Copy(vars, e.Codon)
	return list(vars)
}

// ForAgent is an agent's environment: the host's variables that inherit lets
// through (all of them if it is nil), the overlay, then the codon's.
func (e Env) ForAgent(inherit func(name string) bool) []string {
	return list(e.agent(inherit))
}

// Get returns a variable as an agent that inherits everything sees it.
func (e Env) Get(name string) string { return e.agent(nil)[name] }

func (e Env) agent(inherit func(string) bool) map[string]string {
	vars := e.host()
	if inherit != nil {
		maps.DeleteFunc(vars, func(name, _ string) bool { return !inherit(name) })
	}
	for name, value := range e.Overlay() {
		if value == unset {
			delete(vars, name)
		} else {
			vars[name] = value
		}
	}
	maps.Copy(vars, e.Codon)
	return vars
}

func (e Env) host() map[string]string {
	vars := make(map[string]string, len(e.Host))
	for _, entry := range e.Host {
		if name, value, ok := strings.Cut(entry, "="); ok {
			vars[name] = value
		}
	}
	return vars
}

func list(vars map[string]string) []string {
	entries := make([]string, 0, len(vars))
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		entries = append(entries, name+"="+vars[name])
	}
	return entries
}

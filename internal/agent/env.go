package agent

import (
	"maps"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/sys/proc"
)

const (
	overlayPrefix = "HANKWEAVE_"
	unset         = "unset"
)

var basics = []string{
	"PATH", "HOME", "USER", "SHELL", "TMPDIR", "LANG", "LC_ALL",
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
	"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR", proc.GitCeilings,
}

// IsBasic reports whether every agent's program inherits a variable from the host.
func IsBasic(name string) bool { return slices.Contains(basics, name) }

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
	vars := e.inherited(nil)
	for name, value := range e.Overlay() {
		if value == unset {
			delete(vars, name)
		}
	}
	maps.Copy(vars, e.Codon)
	return List(vars)
}

// ForAgent is an agent's environment: the host's variables that inherit lets
// through (all of them if it is nil), the overlay, then the codon's.
func (e Env) ForAgent(inherit func(name string) bool) []string {
	return List(e.withDeclared(e.inherited(inherit)))
}

// Get returns a variable of the host, the overlay or the codon.
func (e Env) Get(name string) string { return e.withDeclared(e.host())[name] }

// inherited returns the host's variables that a child may have and that wanted, unless nil, lets through.
func (e Env) inherited(wanted func(name string) bool) map[string]string {
	vars := e.host()
	maps.DeleteFunc(vars, func(name, _ string) bool {
		return !proc.Inheritable(name) || wanted != nil && !wanted(name)
	})
	return vars
}

// withDeclared applies the overlay and then the codon's variables to vars.
func (e Env) withDeclared(vars map[string]string) map[string]string {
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

// List returns variables as NAME=value, in order of name.
func List(vars map[string]string) []string {
	entries := make([]string, 0, len(vars))
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		entries = append(entries, name+"="+vars[name])
	}
	return entries
}

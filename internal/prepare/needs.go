package prepare

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/agent/claude"
	"github.com/hankloom/hankloom/internal/bundle"
	"github.com/hankloom/hankloom/internal/jsonfile"
)

// HasClaude reports whether a machine has Claude Code, or has been told that it has.
func HasClaude(environ []string) bool {
	_, err := claude.Find(agent.Env{Host: environ}.Get)
	return !errors.Is(err, claude.ErrNotFound)
}

// ChooseHarnesses gives each codon its harness. A codon keeps the one that it
// had in last, so that a change of PATH does not make it start over.
func ChooseHarnesses(b *bundle.Bundle, forced string, hasClaude bool, last *bundle.Bundle) error {
	b.Harnesses = map[string]string{}
	for _, codon := range b.Hank.Codons() {
		anthropic := codon.Resolved.Provider == "anthropic"
		harness := agent.Builtin
		switch {
		case forced == agent.Claude && !anthropic:
			return fmt.Errorf("--harness claude runs only Anthropic's models, and the codon %s uses %s; drop the flag, or add --model", codon.ID, codon.Resolved)
		case b.Rehearsal != nil:
		case forced != "":
			harness = forced
		case last != nil && last.Harnesses[codon.ID] != "" && last.Hank.Step(codon.ID).Model == codon.Model:
			harness = last.Harnesses[codon.ID]
		case anthropic && !codon.Resolved.Builtin && hasClaude:
			harness = agent.Claude
		}
		b.Harnesses[codon.ID] = harness
	}
	return nil
}

// Needs is what a machine must have to run a bundle. It holds names, never values.
type Needs struct {
	Keys   []string `json:"keys,omitempty"`
	Env    []string `json:"env,omitempty"`
	Tools  []string `json:"tools,omitempty"`
	Claude bool     `json:"claude,omitempty"`
}

// NeedsOf lists a bundle's needs. A rehearsal needs no model's key, even one that the hank requires.
func NeedsOf(b *bundle.Bundle) Needs {
	n := Needs{Env: slices.Clone(b.Hank.Requirements.Env), Tools: b.Hank.Requirements.Tools}
	for _, codon := range b.Hank.Codons() {
		key := codon.Resolved.KeyEnv
		if b.Rehearsal != nil {
			n.Env = slices.DeleteFunc(n.Env, func(name string) bool { return name == key })
		} else if key != "" && codon.Env[key] == "" && !slices.Contains(n.Keys, key) {
			n.Keys = append(n.Keys, key)
		}
		n.Claude = n.Claude || b.Harnesses[codon.ID] == agent.Claude
	}
	return n
}

// Equal reports whether two lists of needs are the same.
func (n Needs) Equal(o Needs) bool {
	return slices.Equal(n.Keys, o.Keys) && slices.Equal(n.Env, o.Env) && slices.Equal(n.Tools, o.Tools) && n.Claude == o.Claude
}

// Missing names what a machine lacks.
func (n Needs) Missing(environ []string) []string {
	env := agent.Env{Host: environ}
	missing := slices.DeleteFunc(slices.Concat(n.Keys, n.Env), func(name string) bool { return env.Get(name) != "" })
	for _, tool := range n.Tools {
		if _, err := lookPath(env, tool); err != nil {
			missing = append(missing, "the program "+tool)
		}
	}
	if _, err := claude.Find(env.Get); n.Claude && err != nil {
		missing = append(missing, "Claude Code")
	}
	slices.Sort(missing)
	return slices.Compact(missing)
}

// Unmet is Missing for a person at this machine: with the place in the hank, and the fix.
func Unmet(environ []string, b *bundle.Bundle) jsonfile.Findings {
	env, needs := agent.Env{Host: environ}, NeedsOf(b)
	getenv := func(name string) string {
		if slices.Contains(b.Hank.Requirements.Env, name) && !slices.Contains(needs.Env, name) {
			return "not needed"
		}
		return env.Get(name)
	}
	findings := b.Hank.Unmet(getenv, func(tool string) (string, error) { return lookPath(env, tool) })
	for _, key := range (Needs{Keys: needs.Keys}).Missing(environ) {
		findings = append(findings, jsonfile.Finding{Severity: jsonfile.Error,
			Message: key + " is not set, and the hank's models need it; set it, or try the hank without a model with --rehearse"})
	}
	if _, err := claude.Find(env.Get); needs.Claude && err != nil {
		findings = append(findings, jsonfile.Finding{Severity: jsonfile.Error, Message: err.Error() + "; or use --harness builtin"})
	}
	return findings
}

func lookPath(env agent.Env, program string) (string, error) {
	for _, dir := range filepath.SplitList(env.Get("PATH")) {
		path := filepath.Join(dir, program)
		if info, err := os.Stat(path); err == nil && !info.IsDir() && info.Mode()&0o111 != 0 {
			return path, nil
		}
	}
	return "", os.ErrNotExist
}

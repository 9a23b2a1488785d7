package control

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/agent/claude"
	"github.com/hankloom/hankloom/internal/bundle"
	"github.com/hankloom/hankloom/internal/config"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/jsonfile"
	"github.com/hankloom/hankloom/internal/model"
	"github.com/hankloom/hankloom/internal/rehearsal"
)

// Checked is a valid hank with its settings, not yet frozen.
type Checked struct {
	Bundle   *bundle.Bundle
	Warnings jsonfile.Findings
	// Unmet is what this machine lacks, and Unsupported what this version does.
	// Either stops a run, but leaves the hank valid.
	Unmet, Unsupported jsonfile.Findings
	// stored is set when the hank's files are those of the last bundle.
	stored bool
}

// Validate checks all that a run would, and changes nothing.
func (c *Control) Validate(req Request) (*Checked, error) {
	t, err := c.locate(req)
	if err != nil {
		return nil, err
	}
	return c.check(t, nil)
}

// check reads the target's hank. Last is the bundle that it is resuming from, if any.
func (c *Control) check(t *target, last *bundle.Bundle) (*Checked, error) {
	cfg, findings := config.Load(t.meta.LaunchDir, c.Environ)
	if err := findings.Err(); err != nil {
		return nil, err
	}
	options, catalog := t.meta.Options, model.NewCatalog(cfg.Providers)
	override := cmp.Or(options.Model, cfg.Env.Model)
	spec, err := catalog.Resolve(override)
	if override != "" && err != nil {
		return nil, fmt.Errorf("--model: %w", err)
	}

	checked := &Checked{Bundle: &bundle.Bundle{}, stored: last != nil && t.storedHank}
	b := checked.Bundle
	if checked.stored {
		b.Hank, b.Files, b.Rehearsal = last.CopyOfHank(), last.Files, last.Rehearsal
		for _, codon := range b.Hank.Codons() {
			if override != "" {
				codon.Model, codon.Resolved = override, spec
			}
		}
	} else {
		var more jsonfile.Findings
		b.Hank, more = hank.Load(t.meta.HankPath, hank.Options{Root: options.Root, Model: override, DefaultModel: cfg.File.Model, Resolve: catalog.Resolve})
		findings = append(findings, more...)
		if b.Hank != nil && options.Rehearse {
			b.Rehearsal, more = loadRehearsal(b.Hank, options.RehearseScript)
			findings = append(findings, more...)
		}
		if err := findings.Err(); err != nil {
			return nil, err
		}
	}
	if b.Settings, err = settings(cfg, options, b.Hank); err != nil {
		return nil, err
	}
	if checked.stored {
		// The hankweave.json that set a cap may have gone with the hank.
		b.Settings.MaxDollars = cmp.Or(b.Settings.MaxDollars, last.Settings.MaxDollars)
		b.Settings.MaxTimeSeconds = cmp.Or(b.Settings.MaxTimeSeconds, last.Settings.MaxTimeSeconds)
	}
	if err := c.chooseHarnesses(b, options.Harness, last); err != nil {
		return nil, err
	}
	checked.Warnings = slices.Concat(findings, unpriced(b))
	checked.Unmet, checked.Unsupported = c.unmet(b), unsupported(b)
	return checked, nil
}

func loadRehearsal(h *hank.Hank, script string) (*rehearsal.Script, jsonfile.Findings) {
	if script == "" {
		if script = filepath.Join(filepath.Dir(h.Path), "rehearsal.json"); !exists(script) {
			return &rehearsal.Script{}, jsonfile.Findings{{Severity: jsonfile.Warning, File: script,
				Message: "there is no such file, so each agent finishes at once and only rigs and gates do anything"}}
		}
	}
	return rehearsal.Load(script, h)
}

func settings(cfg config.Config, o execution.Options, h *hank.Hank) (bundle.Settings, error) {
	s := cfg.Merge(config.Settings{
		AnthropicBaseURL: o.AnthropicBaseURL, OutputDirectory: o.Output, ShimIdleTimeout: o.IdleSeconds,
		MaxDollars: o.MaxDollars, MaxTimeSeconds: o.MaxTimeSeconds,
	}, h.Overrides)
	switch {
	case s.Autostart != nil && !*s.Autostart:
		return bundle.Settings{}, errors.New("autostart is off, which needs a WebSocket client to start each codon, and this version has no WebSocket server; remove the setting")
	case s.Port != 0:
		return bundle.Settings{}, errors.New("a port is set for the WebSocket server, which this version does not have; remove the setting")
	case exists(s.OutputDirectory) && !isDir(s.OutputDirectory):
		return bundle.Settings{}, fmt.Errorf("the output folder %s is a file; name a folder with --output", s.OutputDirectory)
	}
	return bundle.Settings{
		MaxDollars: s.MaxDollars, MaxTimeSeconds: s.MaxTimeSeconds, IdleSeconds: s.ShimIdleTimeout,
		IgnoreRigFailures: o.IgnoreRigFailures || (s.IgnoreRigFailures != nil && *s.IgnoreRigFailures),
		AnthropicBaseURL:  s.AnthropicBaseURL, Output: s.OutputDirectory, OverwriteOutput: o.OverwriteOutput,
	}, nil
}

// chooseHarnesses keeps a codon's earlier harness, so that a change of PATH
// does not make an interrupted codon start over.
func (c *Control) chooseHarnesses(b *bundle.Bundle, forced string, last *bundle.Bundle) error {
	_, missing := claude.Find(c.getenv)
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
		case anthropic && !codon.Resolved.Builtin && !errors.Is(missing, claude.ErrNotFound):
			harness = agent.Claude
		}
		b.Harnesses[codon.ID] = harness
	}
	return nil
}

// unmet lists the variables, programs and keys that this machine lacks.
func (c *Control) unmet(b *bundle.Bundle) jsonfile.Findings {
	var keys []string
	var findings jsonfile.Findings
	add := func(message string) {
		if f := (jsonfile.Finding{Severity: jsonfile.Error, Message: message}); !slices.Contains(findings, f) {
			findings = append(findings, f)
		}
	}
	for _, codon := range b.Hank.Codons() {
		key := codon.Resolved.KeyEnv
		keys = append(keys, key)
		if b.Rehearsal == nil && key != "" && (agent.Env{Host: c.Environ, Codon: codon.Env}).Get(key) == "" {
			add(fmt.Sprintf("%s is not set, and %s's models need it; set it, or try the hank without a model with --rehearse", key, codon.Resolved.Provider))
		}
		if b.Harnesses[codon.ID] == agent.Claude {
			if _, err := claude.Find(c.getenv); err != nil {
				add(err.Error() + "; or use --harness builtin")
			}
		}
	}
	getenv := func(name string) string {
		if b.Rehearsal != nil && slices.Contains(keys, name) {
			return "not needed in a rehearsal"
		}
		return c.getenv(name)
	}
	return append(b.Hank.Unmet(getenv, c.lookPath), findings...)
}

func (c *Control) lookPath(program string) (string, error) {
	for _, dir := range filepath.SplitList(c.getenv("PATH")) {
		path := filepath.Join(dir, program)
		if info, err := os.Stat(path); err == nil && !info.IsDir() && info.Mode()&0o111 != 0 {
			return path, nil
		}
	}
	return "", os.ErrNotExist
}

func unsupported(b *bundle.Bundle) jsonfile.Findings {
	findings := b.Hank.Unsupported()
	for _, codon := range b.Hank.Codons() {
		if codon.Resolved.Wire == model.WireBedrock && b.Rehearsal == nil {
			findings = append(findings, jsonfile.Finding{Severity: jsonfile.Error, File: b.Hank.Path,
				Message: fmt.Sprintf("the codon %s uses Bedrock, which this version cannot call; choose another model with --model", codon.ID)})
		}
	}
	return findings
}

// unpriced covers a cap from outside the hank; the loader warns of the hank's own.
func unpriced(b *bundle.Bundle) jsonfile.Findings {
	if own := b.Hank.Overrides.Budget; b.Settings.MaxDollars == 0 || (own != nil && own.MaxDollars > 0) {
		return nil
	}
	var models []string
	for _, codon := range b.Hank.Codons() {
		if name := codon.Resolved.String(); codon.Resolved.Price == nil && !slices.Contains(models, name) {
			models = append(models, name)
		}
	}
	if models == nil {
		return nil
	}
	return jsonfile.Findings{{Severity: jsonfile.Warning, Message: fmt.Sprintf(
		"the dollar cap cannot stop %s, whose price is unknown; give its cost under \"providers\" in hankweave.json", strings.Join(models, " or "))}}
}

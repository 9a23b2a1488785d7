// Package prepare turns a hank, its flags and its configuration into a bundle,
// and says what a machine needs to run that.
package prepare

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/agent/rehearsal"
	"github.com/hankloom/hankloom/internal/agent/replay"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/hank/config"
	"github.com/hankloom/hankloom/internal/hank/jsonfile"
	"github.com/hankloom/hankloom/internal/hank/model"
)

// Checked is a valid hank with its settings. Its harnesses are not yet chosen,
// and unless it is Stored its files are not yet frozen.
type Checked struct {
	Bundle   *bundle.Bundle
	Warnings jsonfile.Findings
	// BadParams stop a run with these options, though the hank is valid.
	BadParams jsonfile.Findings
	// Stored is set when the hank and its files are those of an earlier bundle.
	Stored bool
}

// Check reads the hank that an execution's metadata names. If stored is not
// nil it takes the hank from there instead, and applies only the options.
func Check(environ []string, meta execution.Meta, stored *bundle.Bundle) (*Checked, error) {
	cfg, findings := config.Load(meta.LaunchDir, environ)
	if err := findings.Err(); err != nil {
		return nil, err
	}
	options, catalog := meta.Options, model.NewCatalog(cfg.Providers)
	override := cmp.Or(options.Model, cfg.Env.Model)
	spec, unknown := catalog.Resolve(override)

	var b *bundle.Bundle
	if stored != nil {
		b = stored.Copy()
		b.Settings = withOptions(b.Settings, options)
		for _, codon := range b.Hank.Codons() {
			if options.Model == "" || options.Model == codon.Model || codon.Harness == agent.External {
				continue
			} else if unknown != nil {
				return nil, fmt.Errorf("--model: %w", unknown)
			}
			codon.Model, codon.Resolved = override, spec
			codon.Resolved.Effort = cmp.Or(codon.Effort, spec.Effort)
		}
	} else {
		if override != "" && unknown != nil {
			return nil, fmt.Errorf("--model: %w", unknown)
		}
		h, more := hank.Load(meta.HankPath, hank.Options{Root: options.Root, Model: override, DefaultModel: cfg.File.Model, Resolve: catalog.Resolve})
		b, findings = &bundle.Bundle{Hank: h}, append(findings, more...)
		if h != nil && options.Rehearse {
			b.Rehearsal, more = loadRehearsal(h, options.RehearseScript)
			findings = append(findings, more...)
		}
		if err := findings.Err(); err != nil {
			return nil, err
		}
		configured := settings(cfg, h)
		if meta.ForkedFrom != "" {
			configured.Output = "" // that one is the original's
		}
		b.Settings = withOptions(configured, options)
	}
	if b.Replay = nil; options.Replay != "" {
		b.Replay, b.Rehearsal = &replay.Set{}, nil // whoever has a store fills it
	}
	if info, err := os.Stat(b.Settings.Output); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("the output folder %s is a file; name a folder with --output", b.Settings.Output)
	}
	return &Checked{Bundle: b, Warnings: slices.Concat(findings, unpriced(b)), BadParams: setParams(b, options.Params), Stored: stored != nil}, nil
}

// Name is what people know a hank by.
func Name(h *hank.Hank) string {
	return cmp.Or(h.Meta.Name, filepath.Join(filepath.Base(filepath.Dir(h.Path)), filepath.Base(h.Path)))
}

func loadRehearsal(h *hank.Hank, script string) (*rehearsal.Script, jsonfile.Findings) {
	if script == "" {
		script = filepath.Join(filepath.Dir(h.Path), "rehearsal.json")
		if _, err := os.Stat(script); errors.Is(err, os.ErrNotExist) {
			return rehearsal.Blank(h), jsonfile.Findings{{Severity: jsonfile.Warning, File: script,
				Message: "there is no such file, so each agent finishes at once and only rigs and gates do anything"}}
		}
	}
	return rehearsal.Load(script, h)
}

// settings merges every layer below the flags.
func settings(cfg config.Config, h *hank.Hank) bundle.Settings {
	s := cfg.Merge(config.Settings{}, h.Overrides)
	return bundle.Settings{
		MaxDollars: s.MaxDollars, MaxTimeSeconds: s.MaxTimeSeconds, IdleSeconds: s.ShimIdleTimeout,
		IgnoreRigFailures: s.IgnoreRigFailures != nil && *s.IgnoreRigFailures,
		AnthropicBaseURL:  s.AnthropicBaseURL, Output: s.OutputDirectory,
		ForgetfulSentinels: s.Sentinel.EnablePersistence != nil && !*s.Sentinel.EnablePersistence,
	}
}

// withOptions lets flags replace any setting, and so raise a cap.
func withOptions(s bundle.Settings, o execution.Options) bundle.Settings {
	return bundle.Settings{
		MaxDollars:         cmp.Or(o.MaxDollars, s.MaxDollars),
		MaxTimeSeconds:     cmp.Or(o.MaxTimeSeconds, s.MaxTimeSeconds),
		IdleSeconds:        cmp.Or(o.IdleSeconds, s.IdleSeconds),
		IgnoreRigFailures:  o.IgnoreRigFailures || s.IgnoreRigFailures,
		AnthropicBaseURL:   cmp.Or(o.AnthropicBaseURL, s.AnthropicBaseURL),
		Output:             cmp.Or(o.Output, s.Output),
		OverwriteOutput:    o.OverwriteOutput,
		ForgetfulSentinels: s.ForgetfulSentinels,
	}
}

// setParams fills in the params, or says why a run cannot start with those given.
func setParams(b *bundle.Bundle, given map[string]string) jsonfile.Findings {
	var err error
	if b.Settings.Params, err = b.Hank.ParamValues(given); err != nil {
		return jsonfile.Findings{{Severity: jsonfile.Error, Message: err.Error()}}
	}
	return nil
}

// unpriced covers a cap from outside the hank; the loader warns of the hank's own.
func unpriced(b *bundle.Bundle) jsonfile.Findings {
	if own := b.Hank.Overrides.Budget; b.Settings.MaxDollars == 0 || (own != nil && own.MaxDollars > 0) {
		return nil
	}
	var models []string
	for _, codon := range b.Hank.Codons() {
		if name := codon.Resolved.String(); codon.Resolved.Price == nil && codon.Harness != agent.External && !slices.Contains(models, name) {
			models = append(models, name)
		}
	}
	if models == nil {
		return nil
	}
	return jsonfile.Findings{{Severity: jsonfile.Warning, Message: fmt.Sprintf(
		"the dollar cap cannot stop %s, whose price is unknown; give its cost under \"providers\" in hankweave.json", strings.Join(models, " or "))}}
}

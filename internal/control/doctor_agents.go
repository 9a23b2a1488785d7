package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/agent/claude"
	"github.com/hankloom/hankloom/internal/agent/codex"
	"github.com/hankloom/hankloom/internal/execution/prepare"
	"github.com/hankloom/hankloom/internal/hank/config"
	"github.com/hankloom/hankloom/internal/hank/jsonfile"
	"github.com/hankloom/hankloom/internal/hank/model"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
	"github.com/hankloom/hankloom/internal/sys/proc"
)

// lacking is the verdict on what a run needs and this machine lacks. On a pool, the workers need it instead.
func (d *doctor) lacking() string {
	if d.PoolChosen() {
		return Doubt
	}
	return Problem
}

// hank returns nil for one that is not valid. Said are the findings that have been reported.
func (d *doctor) hank(ctx context.Context, req Request, said jsonfile.Findings) *Checked {
	unsaid := func(findings jsonfile.Findings) jsonfile.Findings {
		return slices.DeleteFunc(findings, func(f jsonfile.Finding) bool { return slices.Contains(said, f) })
	}
	checked, err := d.Validate(ctx, req)
	if invalid, ok := errors.AsType[*jsonfile.InvalidError](err); ok {
		d.addFindings("hank", unsaid(invalid.Findings), Problem)
		return nil
	} else if err != nil {
		d.addMessage("hank", Problem, err.Error(), `see "hankloom validate"`)
		return nil
	}
	b := checked.Bundle
	d.add("hank", Fine, prepare.Name(b.Hank)+" is valid", "")
	d.addFindings("hank", unsaid(checked.Warnings), Problem)
	d.addFindings("hank", checked.BadParams, Problem)
	d.addFindings("needs", checked.Unmet, d.lacking())

	seen := map[string]bool{}
	addModel := func(spec model.Spec, use string) {
		detail := spec.String() + " " + use
		if spec.ID == "" || seen[detail] {
			return
		}
		seen[detail] = true
		endpoint := spec.Endpoint(agent.Env{Host: d.Environ}.Get)
		if spec.Provider == "anthropic" {
			endpoint = cmp.Or(b.Settings.AnthropicBaseURL, endpoint)
		}
		if u, err := url.Parse(endpoint); err == nil && u.Host != "" {
			detail += ", at " + u.Host // the rest of a URL may hold a secret
		}
		if spec.Price == nil {
			d.add("models", Doubt, detail+", has no known price", `give its cost under "providers" in hankweave.json, so that budgets count it`)
		} else {
			d.add("models", Fine, fmt.Sprintf("%s ($%g in, $%g out per million tokens)", detail, spec.Price.Input, spec.Price.Output), "")
		}
	}
	for _, codon := range b.Hank.Codons() {
		addModel(codon.Resolved, "on the "+b.Harnesses[codon.ID]+" harness")
		for _, sentinel := range codon.Sentinels {
			addModel(sentinel.Resolved, "for sentinels")
		}
	}
	return checked
}

// keys says which ways into a provider there are. Whether one works would take a call to learn.
func (d *doctor) keys(cfg config.Config, checked *Checked) {
	env, before := agent.Env{Host: d.Environ}, len(d.checks)
	var names []string
	for _, provider := range slices.Concat([]string{"anthropic", "openai", "google", "openrouter"}, slices.Collect(maps.Keys(cfg.Providers))) {
		names = append(names, cmp.Or(cfg.Providers[provider].APIKeyEnv, model.KeyVariable(provider)))
	}
	if checked != nil {
		names = append(names, prepare.NeedsOf(checked.Bundle).Keys...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if key := env.Get(name); strings.ContainsAny(key, " \t\r\n\"'") {
			d.add("keys", Doubt, name+" holds a space, a line end or a quote", "set it to the key alone")
		} else if key != "" {
			d.add("keys", Fine, name+" is set", "")
		}
	}
	if claude.HasLogin(env.Get) {
		d.add("keys", Fine, "Claude Code has a login", "")
	}
	if model.HasAWSCredentials(env.Get) {
		d.add("keys", Fine, "there are AWS credentials, for Bedrock in "+model.AWSRegion(env.Get), "")
	}
	if len(d.checks) == before && checked == nil {
		d.add("keys", Doubt, "no provider's key is set", "set one, such as ANTHROPIC_API_KEY or OPENAI_API_KEY; --rehearse needs none")
	}
}

func (d *doctor) programs(ctx context.Context, checked *Checked) {
	for _, p := range []struct {
		harness, name, without string
		find                   func(getenv func(string) string) (string, error)
		notFound               error
	}{
		{agent.Claude, "Claude Code", "Anthropic's models run on the built-in harness", claude.Find, claude.ErrNotFound},
		{agent.Codex, "Codex", "only the codex harness needs it", codex.Find, codex.ErrNotFound},
	} {
		verdict, needed := Doubt, checked != nil && slices.Contains(slices.Collect(maps.Values(checked.Bundle.Harnesses)), p.harness)
		if needed {
			verdict = d.lacking()
		}
		path, err := p.find(agent.Env{Host: d.Environ}.Get)
		if err != nil && needed {
			continue // the hank's needs have said so
		} else if errors.Is(err, p.notFound) {
			d.add("programs", Absent, p.name+" is not installed; "+p.without, "")
		} else if err != nil {
			d.addMessage("programs", verdict, err.Error(), "")
		} else if said, err := d.versionOf(ctx, path); err != nil {
			d.add("programs", verdict, fmt.Sprintf("%s --version failed: %v", path, err), "install "+p.name+" again, or use --harness builtin")
		} else {
			d.add("programs", Fine, fmt.Sprintf("%s, at %s", said, path), "")
		}
	}
}

// versionOf asks a program, which gets no key and none of the person's own settings.
func (d *doctor) versionOf(ctx context.Context, path string) (string, error) {
	scratch, err := os.MkdirTemp("", "hankloom-doctor-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	env := agent.Env{Host: d.Environ, Codon: map[string]string{
		"CLAUDE_CONFIG_DIR": scratch, "CODEX_HOME": scratch, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
	}}.ForAgent(nil)
	env = slices.DeleteFunc(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return agent.LooksSecret(name)
	})
	ctx, cancel := context.WithTimeoutCause(ctx, probeLimit, fmt.Errorf("no answer in %v", probeLimit))
	defer cancel()
	group, stdout, stderr := proc.NewGroup(nil), proc.NewTail(4<<10), proc.NewTail(4<<10)
	exit, err := group.Run(ctx, proc.Command{Path: path, Args: []string{"--version"}, Dir: scratch, Env: env, Stdout: stdout, Stderr: stderr})
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("status %d: %s", exit.Code, excerpt.Line(stderr.String(), 200))
	}
	return excerpt.Line(stdout.String(), 100), errors.Join(err, group.Close())
}

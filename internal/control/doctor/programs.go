package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/agent/claude"
	"github.com/hankloom/hankloom/internal/agent/codex"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
	"github.com/hankloom/hankloom/internal/sys/proc"
)

// program is an agent program that a harness starts.
type program struct {
	harness string
	name    string
	// ifAbsent says what it means to go without it.
	ifAbsent string
	find     func(getenv func(string) string) (string, error)
	// notFound is find's error for a program that is not installed.
	notFound error
}

var programs = []program{
	{
		harness: agent.Claude, name: "Claude Code", ifAbsent: "Anthropic's models run on the built-in harness",
		find: claude.Find, notFound: claude.ErrNotFound,
	},
	{
		harness: agent.Codex, name: "Codex", ifAbsent: "only the codex harness needs it",
		find: codex.Find, notFound: codex.ErrNotFound,
	},
}

func (d *doctor) checkPrograms(ctx context.Context, hank *Hank) {
	var harnesses []string
	if hank != nil {
		harnesses = slices.Collect(maps.Values(hank.Bundle.Harnesses))
	}
	for _, p := range programs {
		d.checkProgram(ctx, p, slices.Contains(harnesses, p.harness))
	}
}

func (d *doctor) checkProgram(ctx context.Context, p program, needed bool) {
	path, err := p.find(d.getenv)
	if err != nil && needed {
		return // the hank's needs have said so
	}
	if errors.Is(err, p.notFound) {
		d.add("programs", Absent, p.name+" is not installed; "+p.ifAbsent, "")
		return
	}
	if err != nil {
		d.addMessage("programs", Doubt, err.Error(), "")
		return
	}
	version, err := d.versionOf(ctx, path)
	if err != nil {
		verdict := Doubt
		if needed {
			verdict = d.verdictOnLack()
		}
		d.add("programs", verdict, fmt.Sprintf("%s --version failed: %v", path, err), "install "+p.name+" again, or use --harness builtin")
		return
	}
	d.add("programs", Fine, fmt.Sprintf("%s, at %s", version, path), "")
}

// versionOf asks a program for its version.
func (d *doctor) versionOf(ctx context.Context, path string) (version string, err error) {
	scratch, err := os.MkdirTemp("", "hankloom-doctor-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	ctx, cancel := context.WithTimeoutCause(ctx, probeLimit, fmt.Errorf("no answer in %v", probeLimit))
	defer cancel()
	group := proc.NewGroup(nil)
	defer func() { err = errors.Join(err, group.Close()) }()

	stdout, stderr := proc.NewTail(4<<10), proc.NewTail(4<<10)
	exit, err := group.Run(ctx, proc.Command{
		Path: path, Args: []string{"--version"}, Dir: scratch, Env: d.bareEnv(scratch), Stdout: stdout, Stderr: stderr,
	})
	if err != nil {
		return "", err
	}
	if exit.Code != 0 {
		return "", fmt.Errorf("status %d: %s", exit.Code, excerpt.Line(stderr.String(), 200))
	}
	return excerpt.Line(stdout.String(), 100), nil
}

// bareEnv gives a program no key, and an empty folder in place of the person's own settings.
func (d *doctor) bareEnv(scratch string) []string {
	env := agent.Env{Host: d.Environ, Codon: map[string]string{
		"CLAUDE_CONFIG_DIR": scratch, "CODEX_HOME": scratch, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
	}}
	return slices.DeleteFunc(env.ForAgent(nil), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return agent.LooksSecret(name)
	})
}

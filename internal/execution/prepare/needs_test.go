package prepare

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// checked is a hank with a codon "a" on Anthropic's model and a codon "b" on Codex.
func checked(t *testing.T, options execution.Options) *bundle.Bundle {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, "hank.json")
	const text = `{"hank": [
		{"id": "a", "name": "a", "model": "haiku", "continuationMode": "fresh", "promptText": "a"},
		{"id": "b", "name": "b", "model": "gpt-5.6", "harness": "codex", "continuationMode": "fresh", "promptText": "b"}]}`
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	meta := execution.Meta{HankPath: path, Own: execution.Own{LaunchDir: dir, Options: options}}
	c, err := Check(nil, meta, nil)
	if err != nil {
		t.Fatal(err)
	}
	return c.Bundle
}

func TestNeedsKeepTheirStoredForm(t *testing.T) {
	for name, c := range map[string]struct {
		options   execution.Options
		hasClaude bool
		want      string
	}{
		"with Claude Code": {hasClaude: true, want: `{"keys":["OPENAI_API_KEY"],"claude":true,"codex":true,"claudeKey":true}`},
		"without it":       {want: `{"keys":["ANTHROPIC_API_KEY","OPENAI_API_KEY"],"codex":true}`},
		"in a rehearsal":   {options: execution.Options{Rehearse: true}, hasClaude: true, want: `{}`},
	} {
		b := checked(t, c.options)
		if err := ChooseHarnesses(b, "", c.hasClaude, nil); err != nil {
			t.Fatal(err)
		}
		if got, _ := json.Marshal(NeedsOf(b)); string(got) != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestACodonKeepsItsHarnessWhenClaudeCodeIsInstalled(t *testing.T) {
	last := checked(t, execution.Options{})
	if err := ChooseHarnesses(last, "", false, nil); err != nil {
		t.Fatal(err)
	}
	b := checked(t, execution.Options{})
	if err := ChooseHarnesses(b, "", true, last); err != nil || b.Harnesses["a"] != "builtin" {
		t.Errorf("got %v, %v", b.Harnesses, err)
	}
}

func TestAForcedHarnessMustRunEveryCodon(t *testing.T) {
	err := ChooseHarnesses(checked(t, execution.Options{}), "claude", true, nil)
	if err == nil || !strings.Contains(err.Error(), "--harness claude cannot run the codon b") {
		t.Errorf("got %v", err)
	}
}

func TestMissingNamesWhatAMachineLacks(t *testing.T) {
	bin := t.TempDir()
	for _, name := range []string{"codex", "here"} {
		if err := os.WriteFile(filepath.Join(bin, name), nil, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	needs := protocol.Needs{
		Keys: []string{"SET", "UNSET"}, Tools: []string{"here", "gone"},
		Claude: true, Codex: true, Harnesses: []string{"newer"},
	}
	got := Missing(needs, []string{"PATH=" + bin, "SET=1"})
	if want := []string{"Claude Code", "UNSET", "the harness newer", "the program gone"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

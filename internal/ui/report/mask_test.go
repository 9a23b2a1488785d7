package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hankloom/hankloom/internal/control/inspect"
)

func TestMaskFindsEveryFormOfAValue(t *testing.T) {
	m := newMasker([]inspect.Secret{
		{Name: "A", Value: "hunter"}, {Name: "B", Value: "hunter<2>\"x"}, {Name: "PEM", Value: "first-line\nsecond-line"},
		{Name: "ON", Value: "true"}, {Name: "NONE"},
	})
	for text, want := range map[string]string{
		`hunter<2>"x and hunter`:          "[$B] and [$A]",
		`{"v": "hunter<2>\"x"}`:           `{"v": "[$B]"}`,
		`"hunter\u003c2\u003e\"x"`:        `"[$B]"`,
		"first-line\nsecond-line":         "[$PEM]",
		"+first-line\n+second-line\ntrue": "+[$PEM]\n+[$PEM]\ntrue",
	} {
		if got := m.mask(text); got != want {
			t.Errorf("%q is masked as %q, want %q", text, got, want)
		}
	}
}

func TestCutNeverHalvesAValue(t *testing.T) {
	const value = "ABCDEFGHIJ"
	b, path := &builder{secrets: newMasker([]inspect.Secret{{Name: "v", Value: value}})}, filepath.Join(t.TempDir(), "log")
	if err := os.WriteFile(path, []byte(strings.Repeat("-"+value+"-", 20)), 0o600); err != nil {
		t.Fatal(err)
	}
	for room := 30; room < 120; room++ {
		it, err := b.readEnds(path, room)
		if err != nil || it.Cut == "" || strings.ContainsAny(it.Text, value) || !strings.Contains(it.Text, "[$v]") && room > 40 {
			t.Fatalf("with room for %d: %+v, %v", room, it, err)
		}
	}
}

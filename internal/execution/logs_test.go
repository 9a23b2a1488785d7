package execution

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hankloom/hankloom/internal/hank"
)

func TestNoTwoStepsShareALog(t *testing.T) {
	d := Dir(t.TempDir())
	check(t, os.MkdirAll(d.Run("r"), 0o755))
	h := &hank.Hank{Steps: []hank.Step{
		{ID: "l", Type: "loop", TerminateOn: hank.TerminateOn{Limit: 2}, Codons: []hank.Step{{ID: "build"}}},
		{ID: "build-0"}, {ID: "build-2"}, {ID: "a"}, {ID: "a-attempt2"}, {ID: "A"},
	}}
	attempts := []struct {
		id     string
		number int
		plain  string // empty if it must not have its plain name
	}{
		{"build#0", 1, ""}, {"build-0", 1, ""}, {"build#1", 1, "build-1"}, {"build-2", 1, "build-2"},
		{"a", 1, "a"}, {"a", 2, ""}, {"a", 3, "a-attempt3"}, {"a-attempt2", 1, ""}, {"A", 1, "A"},
	}
	if d.ignoresCase() {
		t.Skip("the names below are those of a disk that tells A from a")
	}
	want := map[string][]string{}
	for _, a := range attempts {
		path := d.LogToWrite(h, "r", a.id, a.number, "command")
		equal(t, exists(path), false)
		if a.plain != "" {
			equal(t, filepath.Base(path), a.plain+"-command.log")
		}
		write(t, path, "")
		want[a.id] = append(want[a.id], path)
	}
	for id, paths := range want {
		if got := d.Logs(id); !slices.Equal(got, paths) {
			t.Errorf("%s has the logs %q, want %q", id, got, paths)
		}
	}

	// A log that was written under a plain name is still found.
	check(t, os.MkdirAll(d.Run("old"), 0o755))
	write(t, d.Run("old")+"/build-0-command.log", "")
	equal(t, len(d.Logs("build#0")), 2)

	// This is how a disk that ignores case looks.
	check(t, os.Symlink(stateName, filepath.Join(string(d), strings.ToUpper(stateName))))
	equal(t, strings.EqualFold(d.LogToWrite(h, "next", "a", 1, "rig"), d.LogToWrite(h, "next", "A", 1, "rig")), false)
}

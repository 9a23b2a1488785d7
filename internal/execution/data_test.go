package execution

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func refused(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error that says %q", err, words)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(text), 0o644))
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

func made(t *testing.T, path, id string) Dir {
	t.Helper()
	_, err := Dir(path).SaveMeta(Meta{Own: Own{ID: id}})
	check(t, err)
	return Dir(path)
}

func TestTextIsSavedUnderItsSum(t *testing.T) {
	path, err := Home{Root: t.TempDir()}.SaveInput("stdin", []byte("hello"))
	check(t, err)
	equal(t, filepath.Base(path), "stdin-2cf24dba5fb0a30e.txt")
	equal(t, read(t, path), "hello")
}

func TestPlaceInput(t *testing.T) {
	t.Chdir(t.TempDir())
	d := Dir(t.TempDir())
	// Each case replaces the input of the one before.
	for _, c := range []struct {
		source, how string
		link        bool
		sees        string
	}{
		{"data", Linked, true, "new"},
		{"data/f", Linked, false, "new"},
		{"data", Copied, false, "old"},
		{"data/f", Copied, false, "old"},
	} {
		write(t, "data/f", "old")
		check(t, d.PlaceInput(c.source, c.how))
		equal(t, read(t, "data/f"), "old")
		write(t, "data/f", "new")
		equal(t, read(t, string(d)+"/agentRoot/read_only_data_source/f"), c.sees)
		_, err := os.Readlink(d.Input())
		equal(t, err == nil, c.link)
	}
	refused(t, d.PlaceInput("absent", Copied), "absent")
	equal(t, d.HasInput(), true)
}

func TestACopyDropsOnlySpecialFilesAndExecutions(t *testing.T) {
	data := t.TempDir()
	write(t, data+"/project/.hankweave/notes", "kept")
	check(t, os.Symlink("nowhere", data+"/link"))
	check(t, syscall.Mkfifo(data+"/pipe", 0o644))
	made(t, data+"/other", "id")
	d := Dir(data + "/this")
	check(t, d.PlaceInput(data, Copied))
	for name, want := range map[string]bool{"project/.hankweave/notes": true, "link": true, "pipe": false, "other": false, "this": false} {
		if exists(d.Input()+"/"+name) != want {
			t.Errorf("%s: want copied = %v", name, want)
		}
	}
}

package export

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
)

// tree maps paths to text. A path that ends in / is a folder, and text that starts with @ is a link.
type tree map[string]string

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (files tree) write(t *testing.T, dir string) {
	t.Helper()
	for name, text := range files {
		path := dir + "/" + name
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		switch {
		case strings.HasPrefix(text, "@"):
			check(t, os.Symlink(text[1:], path))
		case strings.HasSuffix(name, ".sh"):
			check(t, os.WriteFile(path, []byte(text), 0o755))
		case !strings.HasSuffix(name, "/"):
			check(t, os.WriteFile(path, []byte(text), 0o644))
		}
	}
}

var unixSeconds = regexp.MustCompile(`_\d{10}\b`)

// holds compares the files and links in dir, with T in place of a time in a name.
func holds(t *testing.T, dir string, want tree) {
	t.Helper()
	got := tree{}
	check(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		name := unixSeconds.ReplaceAllString(path[len(dir)+1:], "_T")
		if target, err := os.Readlink(path); err == nil {
			got[name] += "@" + target
			return nil
		}
		data, err := os.ReadFile(path)
		got[name] += string(data)
		return err
	}))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

type fixture struct {
	record.Export
	repo *checkpoint.Repo
	rec  *record.Record
}

func setup(t *testing.T, workspace, out tree, globs ...string) fixture {
	t.Helper()
	dir := t.TempDir()
	workspace.write(t, dir+"/work")
	out.write(t, dir+"/out")
	repo, err := checkpoint.Open(checkpoint.Dirs{Git: dir + "/git", Workspace: dir + "/work"}, checkpoint.Options{})
	check(t, err)
	rec, err := record.Open(dir + "/record")
	check(t, err)
	t.Cleanup(func() { check(t, errors.Join(repo.Close(), rec.Close())) })
	snapshot, err := repo.Snapshot(t.Context(), "test", nil)
	check(t, err)
	check(t, os.RemoveAll(dir+"/work")) // outputs come from the snapshot
	return fixture{record.Export{Checkpoint: "seal", Snapshot: snapshot.ID, Globs: globs, Dir: dir + "/out"}, repo, rec}
}

func (f fixture) deliver(ctx context.Context, overwrite bool) error {
	_, err := Deliver(ctx, f.repo, f.rec, f.Export, overwrite)
	return err
}

func TestClashes(t *testing.T) {
	for _, c := range []struct {
		name            string
		overwrite       bool
		work, out, want tree
	}{
		{"file", false, tree{"r.md": "new"}, tree{"r.md": "old"}, tree{"r.md": "old", "r_1_T.md": "new"}},
		{"dot file", false, tree{".env": "new"}, tree{".env": "old"}, tree{".env": "old", ".env_1_T": "new"}},
		{"folder", false, tree{"d/a": "new"}, tree{"d/a": "old"}, tree{"d/a": "old", "d_1_T/a": "new"}},
		{"folder with other files", false, tree{"d/a": "new"}, tree{"d/b": "old"}, tree{"d/b": "old", "d_1_T/a": "new"}},
		{"folder meets file", false, tree{"d/a": "new"}, tree{"d": "old"}, tree{"d": "old", "d_1_T/a": "new"}},
		{"file meets folder", false, tree{"d": "new"}, tree{"d/a": "old"}, tree{"d/a": "old", "d_1_T": "new"}},
		{"inner file meets empty folder", false, tree{"d/a": "new"}, tree{"d/a/": ""}, tree{"d_1_T/a": "new"}},
		{"same bytes", false, tree{"r": "x", "d/a": "x"}, tree{"r": "x", "d/a": "x"}, tree{"r": "x", "d/a": "x"}},
		{"overwrite", true, tree{"r": "new", "d/a": "new"}, tree{"r": "old", "d/a": "old", "d/b": "old"}, tree{"r": "new", "d/a": "new", "d/b": "old"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := setup(t, c.work, c.out, "*")
			for range 2 {
				check(t, f.deliver(t.Context(), c.overwrite))
				holds(t, f.Dir, c.want)
			}
		})
	}
}

func TestTheSameBytesAreLeftAlone(t *testing.T) {
	f := setup(t, tree{"r": "x"}, tree{"r": "x"}, "r")
	before, err := os.Stat(f.Dir + "/r")
	check(t, errors.Join(err, f.deliver(t.Context(), true)))
	if after, err := os.Stat(f.Dir + "/r"); err != nil || !os.SameFile(before, after) {
		t.Errorf("the file was replaced: %v", err)
	}
}

func TestARepeatFinishesUnderTheRecordedName(t *testing.T) {
	f := setup(t, tree{"d/a": "1", "d/b": "2"}, tree{"d/a": "old"}, "d")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := f.deliver(ctx, false); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	e := f.rec.ExportTo(f.Dir, "seal", 0)
	if len(e.Outputs) != 1 || !strings.HasPrefix(e.Outputs[0].Name, "d_1_") {
		t.Fatalf("the names were not recorded first: %+v", e)
	}
	// As if it had stopped halfway, at an earlier time.
	e.Outputs = []record.Output{{Path: "d", Name: "d_1_5"}}
	check(t, f.rec.AddExport(e))
	tree{"d_1_5/a": "1", ".hankloom-tmp-" + e.Copying + "/a": "half"}.write(t, f.Dir)
	check(t, f.deliver(t.Context(), false))
	holds(t, f.Dir, tree{"d/a": "old", "d_1_5/a": "1", "d_1_5/b": "2"})
}

func TestLinksModesAndEmptyFolders(t *testing.T) {
	f := setup(t, tree{"d/run.sh": "x", "d/plain": "x", "d/link": "@../nowhere", "d/empty/": ""}, nil, "d")
	check(t, f.deliver(t.Context(), false))
	holds(t, f.Dir, tree{"d/run.sh": "x", "d/plain": "x", "d/link": "@../nowhere"})
	for name, want := range map[string]fs.FileMode{"run.sh": 0o700, "plain": 0o600, "empty": fs.ModeDir | 0o700} {
		if info, err := os.Stat(f.Dir + "/d/" + name); err != nil || info.Mode()&^0o077 != want {
			t.Errorf("%s: got %v, %v", name, info, err)
		}
	}
}

func TestNothingIsWrittenOutsideTheFolder(t *testing.T) {
	outside := t.TempDir()
	tree{"a": "mine"}.write(t, outside)
	for _, overwrite := range []bool{false, true} {
		for _, glob := range []string{"r", "d", "d/a"} {
			f := setup(t, tree{"r": "new", "d/a": "new"}, tree{"r": "@" + outside + "/a", "d": "@" + outside}, glob)
			throughLink := glob == "d/a" || (glob == "d" && overwrite)
			if err := f.deliver(t.Context(), overwrite); (err != nil) != throughLink {
				t.Errorf("%s, overwrite %v: got %v", glob, overwrite, err)
			}
			holds(t, outside, tree{"a": "mine"})
		}
	}
}

func TestOutputsAndUnmatchedPatternsAreRecordedWithNoFolder(t *testing.T) {
	f := setup(t, tree{"d/a.md": "x"}, nil, "**/*.md", "*.pdf")
	f.Dir = ""
	e, err := Deliver(t.Context(), f.repo, f.rec, f.Export, false)
	check(t, err)
	if !slices.Equal(e.Unmatched, []string{"*.pdf"}) || !slices.Equal(e.Outputs, []record.Output{{Path: "d/a.md", Name: "d/a.md"}}) {
		t.Errorf("got %+v", e)
	}
}

package archive

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hankloom/hankloom/internal/plan"
)

// tree maps paths to content. "/" is an empty folder, and "-> x" a link.
type tree map[string]string

func (files tree) write(t *testing.T, dir string) string {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			err = errors.Join(err, os.Symlink(target, path))
		} else if content == "/" {
			err = errors.Join(err, os.Mkdir(path, 0o755))
		} else {
			err = errors.Join(err, os.WriteFile(path, []byte(content), 0o644))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func read(dir string) tree {
	files := tree{}
	_ = filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, dir+"/")
		if err != nil || path == dir {
			return err
		} else if target, err := os.Readlink(path); err == nil {
			files[name] = "-> " + target
		} else if content, err := os.ReadFile(path); err == nil {
			files[name] = string(content)
		} else if inside, _ := os.ReadDir(path); e.IsDir() && len(inside) == 0 {
			files[name] = "/"
		}
		return nil
	})
	return files
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestMove(t *testing.T) {
	for name, c := range map[string]struct {
		patterns                     []string
		before, older, left, archive tree
		moved                        []string
	}{
		"globs anchor at the top": {
			patterns: []string{"*.md", "d/*.txt"}, before: tree{"a.md": "1", "d/b.md": "2", "e/c": "3", "d/x.txt": "4"},
			left: tree{"d/b.md": "2", "e/c": "3"}, archive: tree{"a.md": "1", "d/x.txt": "4"}, moved: []string{"a.md", "d/x.txt"},
		},
		"a named folder goes whole": {
			patterns: []string{"w"}, before: tree{".gitignore": "w", "w/.git/HEAD": "1", "w/e": "/", "w/d/a": "2"},
			left: tree{".gitignore": "w"}, archive: tree{"w/.git/HEAD": "1", "w/e": "/", "w/d/a": "2"}, moved: []string{"w/.git/HEAD", "w/d/a"},
		},
		"a folder's contents": {
			patterns: []string{"w/**"}, before: tree{"w/d/a": "1"}, left: tree{"w": "/"}, archive: tree{"w/d/a": "1"}, moved: []string{"w/d/a"},
		},
		"exclusions": {
			patterns: []string{"w/", "!w/keep"}, before: tree{"w/keep": "1", "w/a": "2"}, left: tree{"w/keep": "1"}, archive: tree{"w/a": "2"}, moved: []string{"w/a"},
		},
		"the input and the repository stay": {
			patterns: []string{"**", inputName, "l/**"}, before: tree{inputName + "/a": "1", ".git/HEAD": "2", "l": "-> " + inputName},
			left: tree{inputName + "/a": "1", ".git/HEAD": "2"}, archive: tree{"l": "-> " + inputName}, moved: []string{"l"},
		},
		"older copies of any kind": {
			patterns: []string{"**"}, before: tree{"a": "new", "b": "new", "c/x": "new"},
			older:   tree{"a": "old", "b/x": "old", "c": "-> other", "other/y": "old"},
			archive: tree{"a": "new", "b": "new", "c/x": "new", "other/y": "old"}, moved: []string{"a", "b", "c/x"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			workspace, root := c.before.write(t, t.TempDir()), filepath.Join(t.TempDir(), "rigArchive")
			into := c.older.write(t, filepath.Join(root, "l-0", "c-0"))
			moved, failed := Move(workspace, root, "l-0/c-0", c.patterns, nil)
			equal(t, "failed", failed, nil)
			equal(t, "moved", moved, c.moved)
			equal(t, "workspace", read(workspace), c.left)
			equal(t, "archive", read(into), c.archive)
		})
	}
}

func TestAFailureLeavesTheFile(t *testing.T) {
	files := tree{"a": "1", "b": "2"}
	workspace := files.write(t, t.TempDir())
	for _, c := range []struct{ root, folder, pattern, path, why string }{
		{filepath.Join(workspace, "b"), "c", "a", "a", "not a directory"},
		{t.TempDir(), "../c", "a", ".", "not inside the archive"},
		{t.TempDir(), "c", "[a", ".", "not a valid glob"},
	} {
		moved, failed := Move(workspace, c.root, c.folder, []string{c.pattern}, nil)
		if len(moved) > 0 || len(failed) != 1 || failed[0].Path != c.path || !strings.Contains(failed[0].Error, c.why) {
			t.Errorf("%+v: moved %v, failed %v", c, moved, failed)
		}
		equal(t, "workspace", read(workspace), files)
	}
}

func TestFolder(t *testing.T) {
	outer, inner := plan.Frame{ID: "build", Iteration: 2}, plan.Frame{ID: "each", Iteration: 5}
	equal(t, "codon", Folder(plan.Cursor{{ID: "plan"}}, false), "plan")
	equal(t, "in a loop", Folder(plan.Cursor{outer, {ID: "review"}}, false), "build-2/review-2")
	equal(t, "loop", Folder(plan.Cursor{outer}, true), "build-loop")
	equal(t, "nested", Folder(plan.Cursor{outer, inner, {ID: "review"}}, false), "build-2/each-5/review-2-5")
	equal(t, "nested loop", Folder(plan.Cursor{outer, inner}, true), "build-2/each-loop")

	root, long := t.TempDir(), strings.Repeat("é", 300)
	for _, id := range []string{"", ".", "..", "../x", "/", "a/b", "a%2Fb", "a\x00\n", ".git", long, long + "x"} {
		name := Folder(plan.Cursor{{ID: id}}, false)
		if err := os.Mkdir(filepath.Join(root, name), 0o755); err != nil || strings.Contains(name, "/") || name[0] == '.' {
			t.Errorf("%q became %q: %v", id, name, err)
		}
	}
}

func TestManifest(t *testing.T) {
	path := filepath.Join(t.TempDir(), ".hankweave", "archive-manifest.json")
	for want, entries := range map[string][]Entry{
		`{"version":"1.0.0","entries":[]}`: nil,
		`{"version":"1.0.0","entries":[{"sourcePath":"a","archivePath":"rigArchive/c/a","codonId":"c","checkpointSha":"f0","timestamp":"1970-01-01T00:00:00Z"}]}`: {
			{SourcePath: "a", ArchivePath: "rigArchive/c/a", CodonID: "c", CheckpointSha: "f0", Timestamp: time.Unix(0, 0).UTC()},
		},
	} {
		if err := WriteManifest(path, entries); err != nil {
			t.Fatal(err)
		}
		data, _ := os.ReadFile(path)
		equal(t, "manifest", strings.Join(strings.Fields(string(data)), ""), want)
	}
}

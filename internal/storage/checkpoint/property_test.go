package checkpoint

import (
	"flag"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"
)

// TestMain fixes the property tests' defaults, which flags can still override.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "25", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

var oddNames = []string{
	".git", ".GIT", "git~1", "GIT~1", ".git ", ".git.", ".git::$INDEX_ALLOCATION", ".g\u200cit", "\ufeff.git", ".git\xff", ".git\uffff", `a\.git`,
	".gitmodules", ".GITMODULES", "gitmod~1", "gi7eba~1", "~1000000", ".gitmodules:x", `a\.gitmodules`, ".git\u200dmodules",
	".gitattributes", "gitatt~2", "gi7d29~1", ".gitignore", "gitign~1", ".mailmap", "mailma~1", "maba30~1",
	"%%", "%%a", "%%.git", "%%%notes", "%41", "\xff\xfe", "two\nlines", "-rf", " ", `"q"`, "é", "...", strings.Repeat("\xff", 255),
}

var oddContents = []string{
	"", "a\n", "*\n", "[submodule \"../x\"]\n\turl = -u\n\tpath = -p\n\tupdate = !sh\n", "[broken", strings.Repeat("x", 3000) + " text\n",
}

// machine edits an execution at random, and remembers what each snapshot held.
type machine struct {
	*fixture
	outside string
	saved   map[string]map[string]string
	ids     []string
	parent  string
}

// everything describes the execution folder, less the repository.
func (m *machine) everything() map[string]string {
	tree := map[string]string{}
	for _, dir := range []string{m.dirs.Workspace, m.dirs.Archive, m.dirs.Sessions} {
		if info, err := os.Lstat(dir); err == nil {
			tree[dir] = info.Mode().String()
			for path, content := range readTree(m.t, dir) {
				tree[dir+"/"+path] = content
			}
		}
	}
	return tree
}

// change draws a path, makes way for it as a person would, and calls create.
func (m *machine) change(t *rapid.T, create func(path string) error) {
	name := rapid.OneOf(rapid.SampledFrom([]string{"a", "a.b", "b"}), rapid.SampledFrom(oddNames))
	path := rapid.SampledFrom([]string{m.dirs.Workspace, m.dirs.Workspace, m.dirs.Archive, m.dirs.Sessions}).Draw(t, "top")
	for _, name := range rapid.SliceOfN(name, 1, 3).Draw(t, "path") {
		if info, err := os.Lstat(path); err != nil || !info.IsDir() {
			check(t, os.RemoveAll(path))
			check(t, os.Mkdir(path, 0o755))
		} else if info.Mode()&0o200 == 0 {
			check(t, os.Chmod(path, 0o755))
		}
		path = filepath.Join(path, name)
	}
	removeTree(t, path)
	check(t, create(path))
}

func (m *machine) remember(id string) {
	m.saved[id], m.ids = m.everything(), append(m.ids, id)
}

func (m *machine) restoreAny(t *rapid.T) {
	id := m.ids[rapid.IntRange(0, len(m.ids)-1).Draw(t, "snapshot")]
	before := m.everything()
	rescue := m.restore(id)
	equal(t, "restored files", m.everything(), m.saved[id])
	equal(t, "no rescue", rescue == "", maps.Equal(before, m.saved[id]))
	if rescue != "" {
		m.saved[rescue], m.ids = before, append(m.ids, rescue)
	}
}

func (m *machine) chmod(t *rapid.T) {
	path := rapid.SampledFrom(slices.Sorted(maps.Keys(m.everything()))).Draw(t, "path")
	info, err := os.Lstat(path)
	check(t, err)
	switch mode := rapid.SampledFrom([]uint32{0o600, 0o444, 0o755, 0o664, 0o1777, 0o4711}).Draw(t, "mode"); {
	case info.IsDir():
		check(t, syscall.Chmod(path, mode|0o100))
	case info.Mode()&fs.ModeSymlink == 0:
		check(t, syscall.Chmod(path, mode))
	}
}

func (m *machine) actions() map[string]func(*rapid.T) {
	content := rapid.OneOf(rapid.SampledFrom(oddContents), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }))
	return map[string]func(*rapid.T){
		"file": func(t *rapid.T) {
			m.change(t, func(path string) error { return os.WriteFile(path, []byte(content.Draw(t, "content")), 0o644) })
		},
		"link": func(t *rapid.T) {
			target := rapid.SampledFrom([]string{m.outside, m.outside + "/a", "a", "..", "nowhere\xff"}).Draw(t, "target")
			m.change(t, func(path string) error { return os.Symlink(target, path) })
		},
		"folder":   func(t *rapid.T) { m.change(t, func(path string) error { return os.Mkdir(path, 0o755) }) },
		"delete":   func(t *rapid.T) { m.change(t, func(string) error { return nil }) },
		"chmod":    m.chmod,
		"snapshot": func(*rapid.T) { m.remember(m.snapshot()) },
		"seal": func(*rapid.T) {
			c := m.seal(m.parent, "**")
			m.parent = c.ID
			m.remember(c.Snapshot)
		},
		"restore": m.restoreAny,
	}
}

func restoreProperty(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &machine{fixture: newFixture(t, Options{}), outside: scratch(t), saved: map[string]map[string]string{}}
		writeTree(t, m.outside, files{"a": "outside", "b/a": "0600|outside"})
		untouched := readTree(t, m.outside)
		m.write(files{inputName: "-> " + m.outside})
		m.remember(m.snapshot())
		t.Repeat(m.actions())
		m.reopen(Options{})
		m.restoreAny(t)
		m.restoreAny(t)
		equal(t, "files outside", readTree(t, m.outside), untouched)
		m.fsck()
	})
}

func TestAnySnapshotRestoresExactly(t *testing.T) {
	t.Parallel()
	restoreProperty(t)
}

func TestAnySnapshotRestoresExactlyWithoutRoot(t *testing.T) {
	skipIfShort(t, "slow")
	if ranInChild(t) {
		return
	}
	giveUpRoot(t)
	check(t, flag.Set("rapid.seed", "1000"))
	restoreProperty(t)
}

func TestEveryOddNameIsCleanAndComesBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	empty := f.snapshot()
	tree := files{}
	for _, name := range oddNames {
		tree["link/"+name] = "-> target"
		tree["folder/"+name+"/file"] = "x"
		for i, content := range oddContents {
			tree[string(rune('0'+i))+"/"+name] = content
		}
	}
	f.write(tree)
	c := f.seal("", "**")
	f.fsck()
	f.restore(empty)
	f.holds(nil)
	f.restore(c.Snapshot)
	f.holds(tree)
}

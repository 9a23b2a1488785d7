package checkpoint

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

// branch is a view over new folders, restored from a snapshot.
func (f *fixture) branch(snapshot string) *fixture {
	f.t.Helper()
	view := &fixture{t: f.t, base: filepath.Join(scratch(f.t), "not", "yet")}
	view.dirs = dirsIn(view.base)
	view.dirs.Git = f.dirs.Git
	var err error
	view.Repo, err = f.At(view.dirs)
	check(f.t, err)
	equal(f.t, "rescue", view.restore(snapshot), "")
	return view
}

// merge merges branches into a main workspace that has not changed.
func (f *fixture) merge(base string, branches ...string) Merged {
	f.t.Helper()
	return f.mergeWith(mergeOf(base, branches...))
}

func (f *fixture) mergeWith(req MergeRequest) Merged {
	f.t.Helper()
	merged, err := f.Merge(background, req)
	check(f.t, err)
	return merged
}

func mergeOf(base string, branches ...string) MergeRequest {
	req := MergeRequest{Base: Side{Snapshot: base}, Main: Side{Snapshot: base}}
	for _, branch := range branches {
		req.Branches = append(req.Branches, Side{Snapshot: branch})
	}
	return req
}

func between(path string, first, second int) Conflict {
	return Conflict{Path: path, First: first, Second: second}
}

func TestMerge(t *testing.T) {
	t.Parallel()
	const ignore = "*.log\nresults/\nnode_modules\ntarget\n"
	const text = "1\n2\n3\n4\n5\n"
	for name, c := range map[string]struct {
		base      files
		main      files // nil if it has not changed
		rules     MergeRules
		branches  []files
		want      files
		conflicts []Conflict
	}{
		"no branches": {base: files{"a": "0"}, want: files{"a": "0"}},
		"separate paths": {
			base:     files{"a": "0", "d/b": "0", "d/c": "0", "gone": "0"},
			branches: []files{{"a": "1", "d/b": "0", "d/c": "0", "n/x": "1"}, {"a": "0", "d/b": "2", "d/c": "0755|0", "gone": "0", "n/y": "-> a", "e/": ""}},
			want:     files{"a": "1", "d/b": "2", "d/c": "0755|0", "n/x": "1", "n/y": "-> a", "e/": ""},
		},
		"equal changes":             {base: files{"a": "0", "b": "0"}, branches: []files{{"a": "1", "x": "1"}, {"a": "1"}}, want: files{"a": "1", "x": "1"}},
		"added to a deleted folder": {base: files{"d/a": "0"}, branches: []files{{}, {"d/a": "0", "d/b": "1"}}, want: files{"d/b": "1"}},
		"emptied and deleted":       {base: files{"d/a": "0"}, branches: []files{{"d/": ""}, {}}, want: files{}},
		"a file becomes one folder": {base: files{"p": "0"}, branches: []files{{"p/a": "1"}, {"p/b": "2"}}, want: files{"p/a": "1", "p/b": "2"}},
		"content":                   {base: files{"d/a": "0"}, branches: []files{{"d/a": "0"}, {"d/a": "1"}, {"d/a": "1"}, {"d/a": "2"}, {"d/a": "3"}}, conflicts: []Conflict{between("d/a", 1, 3)}},
		"mode and content":          {base: files{"a": "0"}, branches: []files{{"a": "0600|0"}, {"a": "1"}}, want: files{"a": "0600|1"}},
		"two modes":                 {base: files{"a": "0"}, branches: []files{{"a": "0600|0"}, {"a": "0755|0"}}, conflicts: []Conflict{between("a", 0, 1)}},
		"type":                      {branches: []files{{"a": "x"}, {"a": "-> x"}}, conflicts: []Conflict{between("a", 0, 1)}},
		"delete against change":     {base: files{"a": "0", "d/b": "0"}, branches: []files{{"a": "1"}, {"d/b": "1"}}, conflicts: []Conflict{between("a", 0, 1), between("d/b", 0, 1)}},
		"file against folder":       {base: files{"d/a": "0"}, branches: []files{{"d/a": "1", "p": "1"}, {"d": "1", "p/q": "1"}}, conflicts: []Conflict{between("d", 0, 1), between("p", 0, 1)}},
		"lines": {
			base: files{"a": text}, main: files{"a": "1\n2\nM\n4\n5\n"},
			branches: []files{{"a": "A\n2\n3\n4\n5\n"}, {"a": "1\n2\n3\n4\nB\n"}},
			want:     files{"a": "A\n2\nM\n4\nB\n"},
		},
		"the sides whose lines clash are named": {
			base:      files{"a": text},
			branches:  []files{{"a": "A\n2\n3\n4\n5\n"}, {"a": text + "B\n"}, {"a": text + "C\n"}},
			conflicts: []Conflict{between("a", 1, 2)},
		},
		"not text": {
			base: files{"a": "\x00\n" + text}, rules: MergeRules{Union: []string{"a"}},
			branches:  []files{{"a": "\x00A\n" + text}, {"a": "\x00\n" + text + "B\n"}},
			conflicts: []Conflict{between("a", 0, 1)},
		},
		"the main workspace is a side": {
			base: files{"db": "0", "gone": "0"}, main: files{"db": "1", "new": "1"},
			branches: []files{{"db": "0", "gone": "0", "x": "1"}},
			want:     files{"db": "1", "new": "1", "x": "1"},
		},
		"the main workspace conflicts": {
			base: files{"a": "0"}, main: files{"a": "1"}, branches: []files{{"a": "2"}}, conflicts: []Conflict{between("a", MainSide, 0)},
		},
		"union": {
			base: files{"d/a": "head\n"}, main: files{"d/a": "head\nm\n"}, rules: MergeRules{Union: []string{"d", "*.csv"}},
			branches: []files{{"d/a": "head\nx\n", "n.csv": "1"}, {"d/a": "head\ny\n", "n.csv": "2"}, {"d/a": "head\nx\n", "n.csv": "1"}},
			want:     files{"d/a": "head\nm\nx\ny\nx\n", "n.csv": "1\n2\n1\n"},
		},
		"first": {
			base: files{"lock": text, "d/a": "0"}, rules: MergeRules{First: []string{"lock", "d/**"}},
			branches: []files{{"lock": "A\n" + text, "d/": ""}, {"lock": text + "B\n", "d/a": "2", "d/b": "2"}},
			want:     files{"lock": "A\n" + text, "d/b": "2"},
		},
		"what a rule excludes": {
			rules:    MergeRules{First: []string{"d", "!d/b"}},
			branches: []files{{"d/a": "1", "d/b": "1"}, {"d/a": "2", "d/b": "2"}}, conflicts: []Conflict{between("d/b", 0, 1)},
		},
		"ignored paths, and what only looks like a cache": {
			branches: []files{
				{"d/x.log": "1", "results/a": "1", "target/a": "1", "venv/a": "1", "pyvenv.cfg": "", ".cache/a": "1"},
				{".gitignore": ignore, "d/x.log": "2", "results/a": "2", "target/a": "2", "venv/a": "2", ".cache/a": "2"},
			},
			conflicts: []Conflict{
				between(".cache/a", 0, 1), between("d/x.log", 0, 1), between("results/a", 0, 1), between("target/a", 0, 1), between("venv/a", 0, 1),
			},
		},
		"caches": {
			branches: []files{
				{"node_modules/a": "1", "p/__pycache__/a": "1", "Cargo.toml": "", "target/a": "1", "venv/a": "1"},
				{".gitignore": ignore, "node_modules/a": "2", "node_modules/b": "2", "p/__pycache__/a": "2", "target/a": "2", "venv/a": "2", "venv/pyvenv.cfg": ""},
			},
			want: files{
				".gitignore": ignore, "node_modules/a": "1", "node_modules/b": "2", "p/__pycache__/a": "1",
				"Cargo.toml": "", "target/a": "1", "venv/a": "1", "venv/pyvenv.cfg": "",
			},
		},
		"names that git examines": {
			base:     files{".gitattributes": "* text\n"},
			branches: []files{{".gitattributes": "* text\n", "%%a": "1"}, {".gitattributes": "* text\n", ".GIT": "2"}},
			want:     files{".gitattributes": "* text\n", "%%a": "1", ".GIT": "2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, Options{})
			var branches []string
			for _, tree := range c.branches {
				branches = append(branches, f.snapshotOf(tree))
			}
			var main string
			if c.main != nil {
				main = f.snapshotOf(c.main)
			}
			req := mergeOf(f.snapshotOf(c.base), branches...)
			req.Main.Snapshot = cmp.Or(main, req.Base.Snapshot)
			req.Rules = c.rules
			log, packs := f.logTip(), f.packs()
			merged := f.mergeWith(req)
			equal(t, "conflicts", merged.Conflicts, c.conflicts)
			f.holds(c.base)
			if c.conflicts != nil {
				equal(t, "merged", merged.Snapshot, Snapshot{})
				equal(t, "log", f.logTip(), log)
				equal(t, "packs", f.packs(), packs)
				return
			}
			f.restore(merged.ID)
			f.holds(c.want)
			equal(t, "a snapshot of the same files", f.snapshot(), merged.ID)
			f.fsck()
		})
	}
}

func TestMergeOfArchiveSessionsAndOmissions(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{IgnoredLimit: 10})
	large := strings.Repeat("x", 100)
	f.write(files{".gitignore": "big*\n", "d/big": large})
	writeTree(t, f.dirs.Sessions, files{"s": "base"})
	base := f.snapshot()
	one, two, three := f.branch(base), f.branch(base), f.branch(base)
	one.write(files{"big1": large})
	writeTree(t, one.dirs.Archive, files{"one/a": "1"})
	writeTree(t, one.dirs.Sessions, files{"s": "1"})
	writeTree(t, two.dirs.Archive, files{"two/a": "2"})
	writeTree(t, two.dirs.Sessions, files{"s": "2"})
	writeTree(t, three.dirs.Archive, files{"one/a": "3"})

	merged := f.merge(base, one.snapshot(), two.snapshot())
	equal(t, "conflicts", merged.Conflicts, nil)
	equal(t, "omitted", merged.Omitted, []string{"d/big"})
	f.restore(merged.ID)
	f.holds(files{".gitignore": "big*\n", "d/big": large, "big1": large})
	for path, want := range map[string]string{f.dirs.Archive + "/one/a": "1", f.dirs.Archive + "/two/a": "2", f.dirs.Sessions + "/s": "base"} {
		equal(t, path, string(contentOf(t, path)), want)
	}

	conflicts := f.merge(base, one.snapshot(), three.snapshot()).Conflicts
	equal(t, "conflicts", conflicts, []Conflict{between("../rigArchive/one/a", 0, 1)})
	_, err := f.Merge(background, mergeOf(base, strings.Repeat("1", 40)))
	wantError(t, err, "merge the branches", "not found")
}

func TestBranchesSealAtOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	f.write(files{"a": "0"})
	base := f.seal("", "**")
	head := f.git("symbolic-ref", "HEAD")
	sealed, snapshots, want := make([]Checkpoint, 12), make([]string, 12), files{"a": "0"}
	aside := func(i int) SealRequest {
		req := request(fmt.Sprint("branch", i), base.ID, "**")
		req.Aside = fmt.Sprintf("%02x", i)
		return req
	}
	var group errgroup.Group
	for i := range sealed {
		view, name := f.branch(base.Snapshot), fmt.Sprint("out", i)
		want[name] = name
		group.Go(func() (err error) {
			if err := os.WriteFile(view.path(name), []byte(name), 0o644); err != nil {
				return err
			}
			if sealed[i], _, err = view.Seal(background, aside(i)); err != nil {
				return err
			}
			return view.Close()
		})
	}
	check(t, group.Wait())
	for i, c := range sealed {
		snapshots[i] = c.Snapshot
		equal(t, "aside", c.Aside, true)
		equal(t, "its ref", f.git("rev-parse", "run-"+c.Run+"-"+aside(i).Aside), c.ID)
		equal(t, "repeated elsewhere", f.sealWith(aside(i)), c)
	}
	equal(t, "HEAD", []string{f.git("symbolic-ref", "HEAD"), f.git("rev-parse", "HEAD")}, []string{head, base.ID})
	equal(t, "listed", len(f.listed()), 1+len(sealed))
	f.restore(f.merge(base.Snapshot, snapshots...).ID)
	f.holds(want)
	f.fsck()
}

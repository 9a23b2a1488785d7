package checkpoint

import (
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

func TestMerge(t *testing.T) {
	t.Parallel()
	const ignore = "*.log\ncache/\n"
	for name, c := range map[string]struct {
		base      files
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
		"equal changes":               {base: files{"a": "0", "b": "0"}, branches: []files{{"a": "1", "x": "1"}, {"a": "1"}}, want: files{"a": "1", "x": "1"}},
		"added to a deleted folder":   {base: files{"d/a": "0"}, branches: []files{{}, {"d/a": "0", "d/b": "1"}}, want: files{"d/b": "1"}},
		"emptied and deleted":         {base: files{"d/a": "0"}, branches: []files{{"d/": ""}, {}}, want: files{}},
		"a file becomes one folder":   {base: files{"p": "0"}, branches: []files{{"p/a": "1"}, {"p/b": "2"}}, want: files{"p/a": "1", "p/b": "2"}},
		"content":                     {base: files{"d/a": "0"}, branches: []files{{"d/a": "0"}, {"d/a": "1"}, {"d/a": "1"}, {"d/a": "2"}, {"d/a": "3"}}, conflicts: []Conflict{{"d/a", 1, 3}}},
		"mode":                        {base: files{"a": "0"}, branches: []files{{"a": "0600|0"}, {"a": "1"}}, conflicts: []Conflict{{"a", 0, 1}}},
		"type":                        {branches: []files{{"a": "x"}, {"a": "-> x"}}, conflicts: []Conflict{{"a", 0, 1}}},
		"delete against change":       {base: files{"a": "0", "d/b": "0"}, branches: []files{{"a": "1"}, {"d/b": "1"}}, conflicts: []Conflict{{"a", 0, 1}, {"d/b", 0, 1}}},
		"file against folder":         {base: files{"d/a": "0"}, branches: []files{{"d/a": "1", "p": "1"}, {"d": "1", "p/q": "1"}}, conflicts: []Conflict{{"d", 0, 1}, {"p", 0, 1}}},
		"a file's name in a dir rule": {base: files{".gitignore": ignore}, branches: []files{{".gitignore": ignore, "cache": "1"}, {".gitignore": ignore, "cache": "2"}}, conflicts: []Conflict{{"cache", 0, 1}}},
		"ignored paths and .git": {
			branches: []files{
				{"d/x.log": "1", "cache/a": "1", "cache/k": "1", "r/.git/HEAD": "1"},
				{".gitignore": ignore, "d/x.log": "2", "cache/a": "2", "cache/b": "2", "cache/k/in": "2", "r/.git/HEAD": "2"},
			},
			want: files{".gitignore": ignore, "d/x.log": "1", "cache/a": "1", "cache/b": "2", "cache/k": "1", "r/.git/HEAD": "1"},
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
			base := f.snapshotOf(c.base)
			log, packs := f.logTip(), f.packs()
			merged, conflicts, err := f.Merge(background, base, branches)
			check(t, err)
			equal(t, "conflicts", conflicts, c.conflicts)
			f.holds(c.base)
			if c.conflicts != nil {
				equal(t, "merged", merged, Snapshot{})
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

	merged, conflicts, err := f.Merge(background, base, []string{one.snapshot(), two.snapshot()})
	check(t, err)
	equal(t, "conflicts", conflicts, nil)
	equal(t, "omitted", merged.Omitted, []string{"big1", "d/big"})
	f.restore(merged.ID)
	f.holds(files{".gitignore": "big*\n", "d/big": large})
	for path, want := range map[string]string{f.dirs.Archive + "/one/a": "1", f.dirs.Archive + "/two/a": "2", f.dirs.Sessions + "/s": "base"} {
		equal(t, path, string(contentOf(t, path)), want)
	}

	_, conflicts, err = f.Merge(background, base, []string{one.snapshot(), three.snapshot()})
	check(t, err)
	equal(t, "conflicts", conflicts, []Conflict{{"../rigArchive/one/a", 0, 1}})
	_, _, err = f.Merge(background, base, []string{strings.Repeat("1", 40)})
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
	merged, _, err := f.Merge(background, base.Snapshot, snapshots)
	check(t, err)
	f.restore(merged.ID)
	f.holds(want)
	f.fsck()
}

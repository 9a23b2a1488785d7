package dataset

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-git/go-git/v5"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/storage/objects"
)

// bench has data in its folder data.
type bench struct {
	t    *testing.T
	dir  string
	opts Options
	last *Listing
}

func newBench(t *testing.T) *bench {
	b := &bench{t: t, dir: t.TempDir()}
	b.opts = Options{CacheDir: b.path("cache"), Own: []string{b.path("data/deep/out")}}
	b.write("data/a", "one")
	b.changes()
	return b
}

func (b *bench) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) write(name, text string) {
	b.must(os.MkdirAll(filepath.Dir(b.path(name)), 0o755))
	b.must(os.WriteFile(b.path(name), []byte(text), 0o644))
}

func (b *bench) link(name, target string) { b.must(os.Symlink(target, b.path(name))) }

func (b *bench) scan(now time.Time) *Listing {
	b.t.Helper()
	l, err := scanAt(b.t.Context(), b.path("data"), b.opts, now)
	b.must(err)
	return l
}

// changes are those since the last call, whose listing has been through a store.
func (b *bench) changes() Changes {
	b.t.Helper()
	now := b.scan(time.Now())
	var changes Changes
	if b.last != nil {
		changes = Diff(b.last, now, nil)
	}
	store := objects.Dir(b.path("store"))
	id, err := now.Save(b.t.Context(), store)
	b.must(err)
	b.last, err = Load(b.t.Context(), store, id)
	b.must(err)
	return changes
}

func (b *bench) want(got Changes, want string) {
	b.t.Helper()
	if got.String() != want {
		b.t.Errorf("got %s, want %s", got, want)
	}
}

func TestEverythingThatAStepCanReadCounts(t *testing.T) {
	b := newBench(t)
	for _, name := range strings.Fields(".env .github/ci.yml dist/app.js sub/build/x node_modules/x/y.js out/x .git/notes") {
		b.write("data/"+name, "one")
		b.want(b.changes().Substantial(), `"`+name+`" was added`)
	}
	b.write("data/a", "two")
	b.want(b.changes(), `"a" differs`)
	b.must(os.Chmod(b.path("data/a"), 0o755))
	b.want(b.changes(), `"a" differs`)
	b.must(os.Rename(b.path("data/a"), b.path("data/b")))
	b.want(b.changes(), `"a" was removed, "b" was added`)
	b.must(os.Mkdir(b.path("data/empty"), 0o755))
	b.want(b.changes(), `"empty" was added`)
}

func TestTimesAndTheRunsOwnFilesDoNotCount(t *testing.T) {
	b := newBench(t)
	b.must(os.Chtimes(b.path("data/a"), time.Unix(1, 0), time.Unix(1, 0)))
	b.must(syscall.Mkfifo(b.path("data/.gitignore"), 0o644))
	b.write("data/deep/out/result", "x")
	b.write("data/runs/one/agentRoot/x", "x")
	_, err := execution.Dir(b.path("data/runs/one")).SaveMeta(execution.Meta{})
	b.must(err)
	b.want(b.changes(), "")
}

func TestWhatLiesBehindLinksCounts(t *testing.T) {
	b := newBench(t)
	b.write("file", "one")
	b.write("folder/x", "one")
	b.must(syscall.Mkfifo(b.path("pipe"), 0o644))
	b.link("folder/back", "../data")
	for name, target := range map[string]string{
		"file": "../file", "folder": "../folder", "self": ".", "loop": "loop", "later": "../later", "pipe": "../pipe", "latest": "deep/out",
	} {
		b.link("data/"+name, target)
	}
	b.changes()
	b.write("data/deep/out/result", "x")
	b.want(b.changes(), "")
	b.write("file", "two")
	b.write("folder/x", "two")
	b.write("later", "")
	b.want(b.changes(), `"file" differs, "folder/x" differs, "later" differs`)
}

func TestARepositoryCountsByItsRefs(t *testing.T) {
	b := newBench(t)
	b.write("data/.git/HEAD", "ref: refs/heads/main\n")
	b.write("data/.git/refs/heads/main", "1111\n")
	b.write("data/linked/.git", "gitdir: ../.git/worktrees/linked\n")
	b.write("data/.git/worktrees/linked/HEAD", "1111\n")
	b.write("data/.git/worktrees/linked/commondir", "../..\n")
	b.changes()
	b.write("data/.git/index", "refreshed")
	b.write("data/.git/packed-refs", "# pack-refs with: peeled\n1111 refs/heads/main\n")
	b.must(os.Remove(b.path("data/.git/refs/heads/main")))
	b.want(b.changes(), "")
	b.write("data/.git/refs/heads/main", "2222\n")
	b.want(b.changes(), `".git/refs/heads/main" differs, "linked/.git/refs/heads/main" differs`)
}

func TestIgnoredFilesAndLitterAreIncidental(t *testing.T) {
	b := newBench(t)
	b.write("data/tracked.log", "one")
	repo, err := git.PlainInit(b.path("data"), false)
	b.must(err)
	tree, err := repo.Worktree()
	b.must(err)
	_, err = tree.Add("tracked.log")
	b.must(err)
	b.write("data/.gitignore", "dist/\n*.log\n!kept.log\n")
	b.changes()

	for _, name := range strings.Fields("dist/app.js new/x.log .DS_Store .a.swp a~ kept.log tracked.log") {
		b.write("data/"+name, "two")
	}
	changes := b.changes()
	b.want(changes.Substantial(), `"kept.log" was added, "tracked.log" differs`)
	if len(changes) != 7 {
		t.Errorf("got %s, want all seven", changes)
	}
}

func TestTheCacheSparesOnlyWhatHasNotChanged(t *testing.T) {
	b := newBench(t)
	root, err := filepath.EvalSymlinks(b.path("data"))
	b.must(err)
	later := time.Now().Add(time.Hour)
	b.scan(later)

	// A false sum in the cache shows whether the file is read.
	c := openCache(b.opts.CacheDir, root, later)
	was := c.last[root+"/a"].Stamp
	c.next[root+"/a"] = knownFile{Stamp: was, Sum: "unread"}
	c.save()
	if got := b.scan(later).Entries[1].Content; got != "unread" {
		t.Errorf("an unchanged file was read, and gave %s", got)
	}

	for changed := was.Changed; changed == was.Changed; { // until the file system's clock has moved
		b.write("data/a", "two")
		b.must(os.Chtimes(b.path("data/a"), time.Time{}, time.Unix(0, was.Modified)))
		changed = b.scan(time.Time{}.AddDate(2000, 0, 0)).Entries[1].written.UnixNano()
	}
	c.save()
	if got, want := b.scan(later).Entries[1].Content, OfText("", []byte("two")).Entries[0].Content; got != want {
		t.Errorf("a file of the same size and mtime has the sum %s, want %s", got, want)
	}
}

func TestTheSumOfAFreshFileIsNotKept(t *testing.T) {
	b := newBench(t)
	b.opts.CacheDir = b.path("another")
	b.scan(b.scan(time.Unix(0, 0)).Entries[1].written.Add(time.Second))
	if kept, _ := os.ReadDir(b.opts.CacheDir); len(kept) > 0 {
		t.Error("a file that could change within the same tick is in the cache")
	}
}

func TestTextIsListedAsItsFile(t *testing.T) {
	b := newBench(t)
	file, err := Scan(t.Context(), b.path("data/a"), Options{})
	b.must(err)
	b.want(Diff(file, OfText("a", []byte("one")), nil), "")
	b.want(Diff(file, OfText("b", []byte("two")), nil), `its content differs, "b" was named "a"`)
}

func TestTheHashIsThatOfTheFirstRelease(t *testing.T) {
	b := newBench(t)
	b.must(os.Remove(b.path("data/a")))
	b.write("data/input.txt", "the input\n")
	b.write("data/sub/é.txt", "more\n")
	b.link("data/link", "input.txt")
	for _, name := range strings.Fields(".env sub/.git/x node_modules/x sub/__pycache__/x dist/x build/x skipped/x") {
		b.write("data/"+name, "x")
	}
	if got := b.scan(time.Now()).Hash([]string{"skipped"}); got != "01412ab8aa5f" {
		t.Errorf("got %s", got)
	}
}

func TestTimesSpeakForWhatTheHashLeavesOut(t *testing.T) {
	b := newBench(t)
	l := &Listing{Entries: []Entry{
		{Path: "a", Kind: File, written: time.Unix(1, 0)},
		{Path: "touched", Kind: File, written: time.Unix(9, 0)},
		{Path: ".env", Kind: File, written: time.Unix(1, 0)},
		{Path: "dist/app.js", Kind: File, written: time.Unix(9, 0)},
		{Path: "emptied", Kind: Folder, written: time.Unix(9, 0)},
		{Path: "results", Kind: Folder, written: time.Unix(9, 0)},
		{Path: "link/x", Kind: File, written: time.Unix(9, 0), behindLink: true},
	}}
	b.want(l.UnhashedSince(time.Unix(5, 0), []string{"results/out"}),
		`"dist/app.js" was written later, "emptied" was written later, "link/x" was written later`)
}

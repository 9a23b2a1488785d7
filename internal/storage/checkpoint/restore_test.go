package checkpoint

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestEdits(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	for _, c := range []struct {
		name                 string
		base, from, to, want files
	}{
		{"add, change and delete",
			files{"a": "0", "b": "0", "c": "0"}, files{"a": "1", "b": "1", "c": "1", "agent": "1"}, files{"a": "2", "c": "1", "agent": "1", "new": "2"},
			files{"a": "2", "c": "0", "new": "2"}},
		{"a change in a folder that base lacks",
			nil, files{"d/x": "1", "d/y": "1"}, files{"d/x": "2", "d/y": "1"}, files{"d/x": "2"}},
		{"a deletion in a folder that base lacks",
			nil, files{"d/x": "1", "d/y": "1"}, files{"d/y": "1"}, nil},
		{"a deleted folder keeps what only base has",
			files{"d/x": "0", "d/old": "0", "e/x": "0"}, files{"d/x": "1", "e/x": "1"}, nil, files{"d/old": "0"}},
		{"an emptied folder stays",
			files{"d/x": "0"}, files{"d/x": "0"}, files{"d/": ""}, files{"d/": ""}},
		{"a new empty folder", files{"d": "0"}, nil, files{"d/": ""}, files{"d/": ""}},
		{"file to folder and folder to link",
			files{"a": "0", "b/x": "0"}, files{"a": "0", "b/x": "0"}, files{"a/x": "2", "b": "-> a"}, files{"a/x": "2", "b": "-> a"}},
		{"a deleted file that base has as a folder", files{"a/x": "0"}, files{"a": "1"}, nil, files{"a/x": "0"}},
		{"modes",
			files{"d/": "0700|", "d/x": "0", "e/x": "0"}, files{"d/x": "0", "e/x": "1"}, files{"d/x": "0600|0", "e/": "0750|", "e/x": "1"},
			files{"d/": "0700|", "d/x": "0600|0", "e/": "0750|", "e/x": "0"}},
	} {
		t.Log(c.name)
		base, edit := f.snapshotOf(c.base), Edit{From: f.snapshotOf(c.from), To: f.snapshotOf(c.to)}
		f.restore(base, edit)
		f.holds(c.want)
		equal(t, "second rescue", f.restore(base, edit), "")
	}
}

func TestEditsApplyInOrderAndToTheWorkspaceAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	base := f.snapshotOf(files{"d/a": "0"})
	writeTree(t, f.dirs.Archive, files{"moved": "1"})
	first, second := f.snapshotOf(files{"d/a": "1", "d/b": "1"}), f.snapshotOf(files{"d/a": "2"})
	f.restore(base, Edit{From: base, To: first}, Edit{From: base, To: second})
	f.holds(files{"d/a": "2", "d/b": "1"})
	_, err := os.Stat(f.dirs.Archive)
	equal(t, "archive is absent", errors.Is(err, os.ErrNotExist), true)
}

func TestIgnoredLimit(t *testing.T) {
	t.Parallel()
	bytes := func(n int) string { return strings.Repeat("x", n) }
	tree := files{
		".gitignore": "big\n*.log\n.env\n", ".env": bytes(10), "a.log": bytes(40), "src/big/1": bytes(30), "src/big/sub/2": bytes(30),
		"tracked": bytes(500), "repo/.git/huge.log": bytes(500),
	}
	for limit, want := range map[int64][]string{0: nil, 110: nil, 109: {"src/big"}, 49: {"a.log", "src/big"}, 1: {".env", "a.log", "src/big"}} {
		f := newFixture(t, Options{IgnoredLimit: limit})
		f.write(tree)
		s, err := f.Snapshot(background, "", nil)
		check(t, err)
		equal(t, "omitted by Snapshot", s.Omitted, want)
		for range 2 {
			_, omitted, err := f.Seal(background, request("key", "", "**"))
			check(t, err)
			equal(t, "omitted by Seal", omitted, want)
		}
	}
}

func TestRestoreDestroysNothingUnsaved(t *testing.T) {
	t.Parallel()
	const ignore, large = "big\n", "more than ten bytes"
	f := newFixture(t, Options{IgnoredLimit: 10})
	for _, c := range []struct {
		name            string
		then, now, want files
	}{
		{"omitted then", files{"big/a": large}, files{"big/b": "1", "x": "1"}, files{"big/b": "1"}},
		{"omitted then, and gone now", files{"big/a": large}, files{"x": "1"}, files{}},
		{"omitted now, in a folder that would go", files{}, files{"d/big/a": large, "d/x": "1"}, files{"d/big/a": large}},
		{"kept then, and over the limit now", files{"big/a": "1"}, files{"big/b": large}, files{"big/a": "1"}},
		{"over the limit now, under what must be a file", files{"d": "1"}, files{"d/big/a": large}, files{"d": "1"}},
	} {
		t.Log(c.name)
		c.then[".gitignore"], c.now[".gitignore"], c.want[".gitignore"] = ignore, ignore, ignore
		then := f.snapshotOf(c.then)
		f.become(c.now)
		rescue := f.restore(then)
		f.holds(c.want)
		equal(t, "second rescue", f.restore(then), "")
		f.restore(rescue)
		f.holds(c.now)
	}
	f.git("gc", "--prune=now", "--quiet")
	f.fsck()
}

func TestUnreadablePaths(t *testing.T) {
	if ranInChild(t) {
		return
	}
	giveUpRoot(t)
	f := newFixture(t, Options{})
	empty, readable := f.snapshot(), f.snapshotOf(files{"secret": "old"})
	f.become(files{"secret": "0000|new", "shut/": "0000|", "shut/x": "1", "plain": "1"})
	writeTree(t, f.dirs.Archive, files{"x": "0000|"})
	s, err := f.Snapshot(background, "", nil)
	check(t, err)
	equal(t, "omitted", s.Omitted, []string{"../rigArchive/x", "secret", "shut"})
	_, _, err = f.Select(s.ID, []string{"secret"})
	wantError(t, err, `"secret"`, "could not be read")

	_, err = f.Restore(background, readable)
	wantError(t, err, f.path("secret"), "make it readable")
	f.restore(empty)
	check(t, errors.Join(os.Chmod(f.path("secret"), 0o644), os.Chmod(f.path("shut"), 0o755)))
	f.holds(files{"secret": "new", "shut/x": "1"})
}

func TestReadOnlyFoldersWithoutRoot(t *testing.T) {
	if ranInChild(t) {
		return
	}
	giveUpRoot(t)
	f := newFixture(t, Options{})
	one := files{"mod/": "0555|", "mod/v1/": "0555|", "mod/v1/a.go": "0444|1", "mod/list": "0444|1", "bare/": "0400|"}
	two := files{"mod/": "0555|", "mod/v2/": "0500|", "mod/v2/a.go": "0400|2", "mod/list": "0444|2"}
	first, second := f.snapshotOf(one), f.snapshotOf(two)
	f.restore(first)
	f.holds(one)
	f.restore(second)
	f.holds(two)
}

func TestInputIsNeverStoredOrTouched(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	then := f.snapshotOf(files{inputName + "/data": "1", "sub/" + inputName: "1"})
	changes, err := f.Changes("", then)
	check(t, err)
	equal(t, "stored", changes, []Change{{"sub/" + inputName, "added"}})
	f.become(files{inputName + "/data": "2"})
	f.restore(then)
	f.holds(files{inputName + "/data": "2", "sub/" + inputName: "1"})
}

func TestSpecialFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	then := f.snapshotOf(files{"wanted": "1"})
	f.become(files{"going/": ""})
	for _, name := range []string{"stays", "wanted", "going/pipe", ".gitignore"} {
		check(t, syscall.Mkfifo(f.path(name), 0o600))
	}
	equal(t, "committed", f.committed(f.seal("", "**")), nil)
	f.restore(then)
	equal(t, "workspace", readTree(t, f.dirs.Workspace), map[string]string{"stays": "prw------- ", ".gitignore": "prw------- ", "wanted": "-rw-r--r-- 1"})
	equal(t, "second rescue", f.restore(then), "")
}

func TestRestoreTouchesOnlyWhatDiffers(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	then := f.snapshotOf(files{"d/same": "1", "d/other": "1", "linked": "0600|1"})
	outside := filepath.Join(f.base, "outside")
	f.write(files{"d/other": "2", "linked": "0644|1"})
	check(t, os.Link(f.path("linked"), outside))
	before, err := anywhere.stat(f.path("d/same"))
	check(t, err)
	f.restore(then)
	f.holds(files{"d/same": "1", "d/other": "1", "linked": "0600|1"})
	after, err := anywhere.stat(f.path("d/same"))
	check(t, err)
	equal(t, "same stamp", after.stamp == before.stamp, true)
	other, err := anywhere.stat(outside)
	check(t, err)
	equal(t, "mode of the hard link outside", other.perm, 0o644)
}

func TestTopFolders(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	then := f.snapshotOf(files{"a": "1"})
	removeTree(t, f.dirs.Workspace)
	_, err := f.Snapshot(background, "", nil)
	wantError(t, err, "is gone")
	rescue := f.restore(then)
	f.holds(files{"a": "1"})
	f.write(files{inputName: "-> data"})
	f.restore(rescue)
	f.holds(files{inputName: "-> data"})

	check(t, os.Symlink(scratch(t), f.dirs.Archive))
	_, err = f.Restore(background, then)
	wantError(t, err, f.dirs.Archive, "real folder")
}

// meddler is a context that calls act each time that it is asked for its error.
type meddler struct {
	context.Context
	act func() error
}

func (m meddler) Err() error { return m.act() }

func TestInterruptedRestoreCanBeRepeated(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	then, now := files{"a": "1", "b/": "0555|", "b/c": "1", "d": "-> a"}, files{"a/x": "2", "b": "2", "e": "2"}
	id := f.snapshotOf(then)
	for stopAt, stopped := 0, true; stopped; stopAt++ {
		f.become(now)
		calls := 0
		rescue, err := f.Restore(meddler{background, func() error {
			if calls++; calls > stopAt {
				return context.Canceled
			}
			return nil
		}}, id)
		if stopped = errors.Is(err, context.Canceled); !stopped {
			check(t, err)
			equal(t, "was interrupted at several points", stopAt > 5, true)
		}
		f.restore(id)
		f.holds(then)
		f.restore(rescue)
		f.holds(now)
	}
}

func TestWriteDuringRestoreIsRescuedToo(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	then := f.snapshotOf(files{"a": "1"})
	f.write(files{"a": "2"})
	meddled := false
	_, err := f.Restore(meddler{background, func() error {
		if !meddled { // the first rescue has been taken by now
			f.write(files{"a": "late"})
		}
		meddled = true
		return nil
	}}, then)
	check(t, err)
	f.holds(files{"a": "1"})
	equal(t, "last rescue", f.git("show", rescueLog+":workspace/a"), "late")
	equal(t, "first rescue", f.git("show", rescueLog+"~:workspace/a"), "2")
}

func TestEditThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	past := time.Now().Add(-time.Hour)
	f.write(files{"a": "1"})
	check(t, os.Chtimes(f.path("a"), past, past))
	for f.snapshot(); !f.seen.child(workspaceName).child("a").settled; {
		f.snapshot()
	}
	for _, content := range []string{"2", "3", "4"} {
		f.write(files{"a": content})
		check(t, os.Chtimes(f.path("a"), past, past))
		equal(t, "content", f.git("show", f.snapshot()+":workspace/a"), content)
	}
}

func TestRacyTimes(t *testing.T) {
	now := time.Unix(1000, 500_000_001)
	at := func(age time.Duration) int64 { return now.Add(-age).UnixNano() }
	for s, want := range map[stamp]bool{
		{mtime: at(time.Second), ctime: at(time.Second)}:    true,
		{mtime: at(time.Hour), ctime: at(time.Millisecond)}: false,
		{mtime: at(-time.Hour), ctime: at(time.Second)}:     false,
		{mtime: 999e9, ctime: 999e9}:                        false,
		{mtime: 990e9, ctime: 990e9}:                        true,
	} {
		if s.settledAt(now) != want {
			t.Errorf("%+v: settled is not %v", s, want)
		}
	}
}

func TestFilesChangeWhileTheyAreRead(t *testing.T) {
	skipIfShort(t, "slow")
	t.Parallel()
	f := newFixture(t, Options{})
	ctx, stop := context.WithCancel(background)
	done := make(chan struct{})
	go func() {
		defer close(done)
		large := make([]byte, 2*streamSize)
		for i := 0; ctx.Err() == nil; i++ {
			large[0], large[1] = byte(i), byte(i>>8)
			_ = os.WriteFile(f.path("large"), large, 0o644)
			_ = os.MkdirAll(f.path("d/e"), 0o755)
			_ = os.WriteFile(f.path("d/e/f"), large[:2], 0o644)
			_ = os.RemoveAll(f.path("d"))
			_ = os.Symlink("large", f.path("d"))
			_ = os.Remove(f.path("d"))
		}
	}()
	defer func() { stop(); <-done }()
	for range 30 {
		f.seal("", "**")
	}
	f.fsck()
}

func writeNoise(t tester, path string, size int64) {
	file, err := os.Create(path)
	check(t, err)
	_, err = io.CopyN(file, rand.NewChaCha8([32]byte{}), size)
	check(t, errors.Join(err, file.Close()))
}

func TestLargeFileIsStreamed(t *testing.T) {
	skipIfShort(t, "slow")
	if ranInChild(t) {
		return
	}
	const size = 32 << 20
	f := newFixture(t, Options{})
	writeNoise(t, f.path("large"), size)
	want := f.git("hash-object", f.path("large"))
	id := f.snapshot()
	check(t, os.Remove(f.path("large")))
	f.restore(id)
	equal(t, "restored file", f.git("hash-object", f.path("large")), want)
	var stats runtime.MemStats
	if runtime.ReadMemStats(&stats); stats.TotalAlloc > size/4 {
		t.Fatalf("allocated %d bytes for a file of %d", stats.TotalAlloc, size)
	}
}

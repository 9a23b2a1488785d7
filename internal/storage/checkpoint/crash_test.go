package checkpoint

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/odb"
	"github.com/hankloom/hankloom/internal/sys/durable"
)

func overwrite(t tester, path string, data []byte) {
	t.Helper()
	check(t, errors.Join(os.RemoveAll(path), os.WriteFile(path, data, 0o644)))
}

func contentOf(t tester, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func indexOf(pack string) string { return strings.TrimSuffix(pack, ".pack") + ".idx" }

// newPack returns the pack that write adds.
func (f *fixture) newPack(write func()) string {
	before := f.packs()
	write()
	return slices.DeleteFunc(f.packs(), func(p string) bool { return slices.Contains(before, p) })[0]
}

func TestOpenHeals(t *testing.T) {
	skipIfShort(t, "needs git")
	t.Parallel()
	halve := func(t tester, path string) { data := contentOf(t, path); overwrite(t, path, data[:len(data)/2]) }
	for name, spoil := range map[string]func(f *fixture, published, orphan string){
		"orphaned pack":       func(*fixture, string, string) {},
		"index with no pack":  func(f *fixture, _, orphan string) { check(f.t, os.Remove(orphan)) },
		"torn orphaned pack":  func(f *fixture, _, orphan string) { halve(f.t, orphan) },
		"empty orphaned pack": func(f *fixture, _, orphan string) { overwrite(f.t, orphan, nil) },
		"pack with no sum": func(f *fixture, _, orphan string) {
			data := contentOf(f.t, orphan)
			overwrite(f.t, orphan, data[:len(data)-20])
		},
		"lost index": func(f *fixture, published, _ string) { check(f.t, os.Remove(indexOf(published))) },
		"torn index": func(f *fixture, published, _ string) { halve(f.t, indexOf(published)) },
		"wrong index": func(f *fixture, published, orphan string) {
			overwrite(f.t, indexOf(published), contentOf(f.t, indexOf(orphan)))
		},
		"temporary files": func(f *fixture, _, _ string) {
			for _, dir := range []string{"", "objects/pack/", "refs/heads/", "refs/hankloom/"} {
				writeTree(f.t, f.dirs.Git, files{dir + durable.TempPrefix + "1": "torn"})
			}
			writeTree(f.t, filepath.Dir(f.dirs.Git), files{draftPrefix(f.dirs) + "1/HEAD": ""})
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, Options{})
			f.write(files{"a": "1"})
			var first Checkpoint
			published := f.newPack(func() { first = f.seal("", "**") })
			log := filepath.Join(f.dirs.Git, snapshotLog)
			tip := contentOf(t, log)
			orphan := f.newPack(func() { f.snapshotOf(files{"a": "2"}) })
			overwrite(t, log, tip)
			spoil(f, published, orphan)

			f.reopen(Options{})
			second := f.seal(first.ID, "**")
			equal(t, "list", f.listed(), []Checkpoint{first, second})
			f.restore(first.Snapshot)
			f.holds(files{"a": "1"})
			f.restore(second.Snapshot)
			f.holds(files{"a": "2"})
			f.fsck()
			equal(t, "no garbage", strings.Contains(f.git("count-objects", "-v"), "\ngarbage: 0"), true)
			for path := range readTree(t, f.base) {
				equal(t, path+" is temporary", strings.Contains(path, durable.TempPrefix), false)
			}
		})
	}
}

func TestDamageIsAnErrorNotAWrongFile(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	const content = "short, and so stored as it is"
	var id string
	pack := f.newPack(func() { id = f.snapshotOf(files{"a": content}) })
	overwrite(t, pack, bytes.Replace(contentOf(t, pack), []byte("short"), []byte("wrong"), 1))
	f.reopen(Options{})
	for i := range 2 * 8 { // folding must not hide the damage, or be stopped by it
		f.snapshotOf(files{"a": strconv.Itoa(i % 10), "b": strconv.Itoa(i)})
	}
	equal(t, "packs were folded", len(f.packs()) < 16, true)
	_, err := f.Restore(background, id)
	wantError(t, err, "damaged", f.path("a"))
	equal(t, "the file", string(contentOf(t, f.path("a"))), "5")

	blob, err := f.OpenBlob(odb.Sum(plumbing.BlobObject, []byte(content)).String())
	check(t, err)
	defer blob.Close()
	_, err = io.ReadFull(blob, make([]byte, len(content)))
	wantError(t, err, "damaged")

	overwrite(t, filepath.Join(f.dirs.Git, snapshotLog), nil)
	_, err = Open(f.dirs, Options{})
	wantError(t, err, snapshotLog, "damaged")
}

func TestNewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	var id odb.ID
	check(t, f.Repo.write(background, func(b *odb.Batch) error {
		version, err := b.Put(plumbing.BlobObject, []byte("hankloom snapshot 3\n"))
		check(t, err)
		id, err = putFolder(b, []*node{{name: formatName, kind: regular, perm: 0o644, id: version}})
		return errors.Join(err, b.Commit())
	}))
	_, err := f.Restore(background, id.String())
	wantError(t, err, "snapshot 3", "upgrade")
}

func TestOpenRefuses(t *testing.T) {
	t.Parallel()
	base := scratch(t)
	dirs := dirsIn(base)
	_, err := OpenReadOnly(dirs.Git)
	equal(t, "absent repository", errors.Is(err, os.ErrNotExist), true)
	_, err = Open(dirs, Options{IgnoredLimit: -1})
	wantError(t, err, "--snapshot-limit")
	_, err = Open(Dirs{Git: filepath.Join(dirs.Workspace, "git"), Workspace: dirs.Workspace}, Options{})
	wantError(t, err, "overlap")
	runGit(t, base, "init", "--quiet", "--bare", dirs.Git)
	before := readTree(t, base)
	_, err = Open(dirs, Options{})
	wantError(t, err, "not a Hankloom checkpoint repository")
	equal(t, "files", readTree(t, base), before)
}

func TestReadOnlyChangesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	c := f.seal("")
	writeTree(t, f.dirs.Git, files{"objects/pack/" + durable.TempPrefix + "1": "", "objects/pack/torn.pack": "PACK"})
	before := readTree(t, f.base)
	r, err := OpenReadOnly(f.dirs.Git)
	check(t, err)
	all, err := r.Checkpoints()
	check(t, err)
	equal(t, "list", all, []Checkpoint{c})
	_, err = r.Restore(background, c.Snapshot)
	wantError(t, err, "reading only")
	check(t, r.Close())
	_, err = r.Checkpoints()
	wantError(t, err, "closed")
	equal(t, "files", readTree(t, f.base), before)
}

// sealInTurn makes the seals numbered below count, repeating any that exist, and prints their ids.
func sealInTurn(t *testing.T, base string, count int) {
	f := &fixture{t: t, base: base, dirs: dirsIn(base)}
	f.reopen(Options{})
	defer f.Close()
	parent := ""
	for i := range count {
		f.write(files{"n": strconv.Itoa(i)})
		parent = f.sealWith(request(strconv.Itoa(i), parent, "n")).ID
		fmt.Println(parent)
	}
}

func TestKilledWriterLosesNothing(t *testing.T) {
	skipIfShort(t, "slow")
	if base := os.Getenv("TEST_WRITER"); base != "" {
		sealInTurn(t, base, 1000)
		return
	}
	t.Parallel()
	f := newFixture(t, Options{})
	var reported []string
	for round := 1; round <= 8; round++ {
		reader, err := OpenReadOnly(f.dirs.Git)
		check(t, err)
		cmd := child(t, "TEST_WRITER="+f.base)
		out, err := cmd.StdoutPipe()
		check(t, errors.Join(err, cmd.Start()))
		lines, goal := bufio.NewScanner(out), len(reported)+round
		var printed []string
		for lines.Scan() {
			printed = append(printed, lines.Text())
			c, err := reader.Checkpoint(lines.Text()) // beside the live writer, as it folds packs
			check(t, err)
			_, err = reader.Changes("", c.Snapshot)
			check(t, err)
			if len(printed) == goal {
				check(t, cmd.Process.Kill())
			}
		}
		wantError(t, cmd.Wait(), "killed")
		check(t, reader.Close())
		equal(t, "repeated seals", printed[:len(reported)], reported)
		reported = printed
		f.reopen(Options{})
		for i, c := range f.listed()[:len(reported)] {
			equal(t, "checkpoint", c.ID, reported[i])
		}
		f.fsck()
	}
}

func TestFullDisk(t *testing.T) {
	skipIfShort(t, "needs git")
	if ranInChild(t) {
		return
	}
	f := newFixture(t, Options{})
	first := f.seal("", "**")
	writeNoise(t, f.path("large"), 2*streamSize)
	f.write(files{"small": "1"})
	var limit syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	for _, room := range []uint64{0, 100, streamSize, 2 * streamSize} {
		check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: room, Max: limit.Max}))
		_, _, errSeal := f.Seal(background, request("second", first.ID, "**"))
		_, errRestore := f.Restore(background, first.Snapshot)
		check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
		wantError(t, errSeal, "file too large")
		wantError(t, errRestore, "file too large")
	}
	second := f.sealWith(request("second", first.ID, "**"))
	equal(t, "files", f.committed(second), []string{"large", "small"})
	equal(t, "list", f.listed(), []Checkpoint{first, second})
	f.fsck()
}

func TestPacksAreFolded(t *testing.T) {
	skipIfShort(t, "needs git")
	t.Parallel()
	f := newFixture(t, Options{})
	first := f.snapshotOf(files{"n": "first"})
	blob, err := f.OpenBlob(f.git("rev-parse", first+":workspace/n"))
	check(t, err)
	defer blob.Close()
	// A crash in a fold leaves the same objects in two packs.
	for i, pack := range f.packs() {
		twin := filepath.Join(filepath.Dir(pack), fmt.Sprintf("hankloom-%d.pack", i))
		check(t, errors.Join(os.Link(pack, twin), os.Link(indexOf(pack), indexOf(twin))))
	}
	for i := range 100 {
		f.write(files{"n": strconv.Itoa(i)})
		f.snapshot()
	}
	if packs := len(f.packs()); packs > 20 {
		t.Fatalf("%d packs after 100 snapshots", packs)
	}
	content, err := io.ReadAll(blob)
	check(t, err)
	equal(t, "a blob opened before the folds", string(content), "first")
	f.restore(first)
	f.holds(files{"n": "first"})
	f.fsck()
}

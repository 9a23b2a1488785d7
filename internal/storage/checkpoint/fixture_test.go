package checkpoint

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

var background = context.Background()

// tester is what testing.TB and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Skip(args ...any)
	Cleanup(func())
}

// files is a tree as a literal. A path that ends in "/" is a folder, content
// that starts with "-> " is a symlink, and "0600|" before content is a mode.
type files map[string]string

// fixture is an execution folder with an open repository.
type fixture struct {
	*Repo
	t     tester
	base  string
	dirs  Dirs
	seals int
}

func dirsIn(base string) Dirs {
	return Dirs{
		Git:       filepath.Join(base, "meta", "git"),
		Workspace: filepath.Join(base, "agentRoot"),
		Archive:   filepath.Join(base, "rigArchive"),
		Sessions:  filepath.Join(base, "meta", "sessions"),
	}
}

func newFixture(t tester, opts Options) *fixture {
	t.Helper()
	base := scratch(t)
	f := &fixture{t: t, base: base, dirs: dirsIn(base)}
	check(t, os.Mkdir(f.dirs.Workspace, 0o755))
	f.reopen(opts)
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func scratch(t tester) string {
	dir, err := os.MkdirTemp("", "checkpoint-test-")
	check(t, err)
	t.Cleanup(func() { removeTree(t, dir) })
	return dir
}

func (f *fixture) reopen(opts Options) {
	f.t.Helper()
	if f.Repo != nil {
		check(f.t, f.Close())
	}
	r, err := Open(f.dirs, opts)
	check(f.t, err)
	f.Repo = r
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func wantError(t tester, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

func equal[T any](t tester, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (f *fixture) path(rel string) string { return filepath.Join(f.dirs.Workspace, rel) }

func (f *fixture) write(tree files) { f.t.Helper(); writeTree(f.t, f.dirs.Workspace, tree) }

// become makes the workspace hold the tree and nothing else.
func (f *fixture) become(tree files) {
	f.t.Helper()
	removeTree(f.t, f.dirs.Workspace)
	check(f.t, os.Mkdir(f.dirs.Workspace, 0o755))
	f.write(tree)
}

func (f *fixture) holds(want files) {
	f.t.Helper()
	dir := scratch(f.t)
	writeTree(f.t, dir, want)
	equal(f.t, "workspace", readTree(f.t, f.dirs.Workspace), readTree(f.t, dir))
}

func (f *fixture) snapshot() string {
	f.t.Helper()
	s, err := f.Snapshot(background, "test", nil)
	check(f.t, err)
	return s.ID
}

func (f *fixture) snapshotOf(tree files) string {
	f.t.Helper()
	f.become(tree)
	return f.snapshot()
}

func (f *fixture) restore(snapshot string, edits ...Edit) string {
	f.t.Helper()
	rescue, err := f.Restore(background, snapshot, edits...)
	check(f.t, err)
	return rescue
}

func request(key, parent string, patterns ...string) SealRequest {
	return SealRequest{Key: key, Run: "1", Parent: parent, Type: "completed", Codon: "c", Name: "Codon", Patterns: patterns}
}

func (f *fixture) seal(parent string, patterns ...string) Checkpoint {
	f.t.Helper()
	f.seals++
	return f.sealWith(request(strconv.Itoa(f.seals), parent, patterns...))
}

func (f *fixture) sealWith(req SealRequest) Checkpoint {
	f.t.Helper()
	c, _, err := f.Seal(background, req)
	check(f.t, err)
	return c
}

func (f *fixture) listed() []Checkpoint {
	f.t.Helper()
	all, err := f.Checkpoints()
	check(f.t, err)
	return all
}

// runGit runs the git program, cut off from the machine's settings. Under -short it skips the test.
func runGit(t tester, dir string, args ...string) string {
	t.Helper()
	skipIfShort(t, "needs git")
	cmd := exec.Command("git", append([]string{"-c", "user.name=A Person", "-c", "user.email=person@example.invalid"}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + scratch(t), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return strings.TrimSuffix(string(out), "\n")
}

func (f *fixture) git(args ...string) string {
	f.t.Helper()
	return runGit(f.t, f.base, append([]string{"--git-dir=" + f.dirs.Git}, args...)...)
}

func skipIfShort(t tester, why string) {
	t.Helper()
	if testing.Short() {
		t.Skip(why)
	}
}

// fsck asks git for a second opinion, which -short goes without.
func (f *fixture) fsck() {
	f.t.Helper()
	if testing.Short() {
		return
	}
	equal(f.t, "git fsck", f.git("fsck", "--strict", "--full", "--no-dangling"), "")
}

func (f *fixture) committed(c Checkpoint) []string {
	f.t.Helper()
	return splitNUL(f.git("ls-tree", "-rz", "--name-only", c.ID))
}

func splitNUL(list string) []string {
	return slices.Sorted(strings.FieldsFuncSeq(list, func(c rune) bool { return c == 0 }))
}

func (f *fixture) logTip() string {
	f.t.Helper()
	tip, err := f.db.Ref(snapshotLog)
	check(f.t, err)
	return tip.String()
}

func (f *fixture) packs() []string {
	names, err := filepath.Glob(filepath.Join(f.dirs.Git, "objects", "pack", "*.pack"))
	check(f.t, err)
	return names
}

func writeTree(t tester, dir string, tree files) {
	t.Helper()
	names := slices.Sorted(maps.Keys(tree))
	modes := map[string]uint32{}
	for _, name := range names {
		path, content := filepath.Join(dir, name), tree[name]
		if prefix, rest, ok := strings.Cut(content, "|"); ok && len(prefix) == 4 {
			mode, err := strconv.ParseUint(prefix, 8, 12)
			check(t, err)
			modes[name], content = uint32(mode), rest
		}
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			check(t, os.Symlink(target, path))
		} else if strings.HasSuffix(name, "/") {
			check(t, os.MkdirAll(path, 0o755))
		} else {
			check(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
	for _, name := range slices.Backward(names) {
		if mode, ok := modes[name]; ok {
			check(t, syscall.Chmod(filepath.Join(dir, name), mode))
		}
	}
}

// readTree describes all that is under dir, modes included.
func readTree(t tester, dir string) map[string]string {
	t.Helper()
	tree := map[string]string{}
	check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == dir {
			return err
		}
		var content []byte
		mode := info.Mode()
		if mode.IsRegular() {
			content, err = os.ReadFile(path)
		} else if mode&fs.ModeSymlink != 0 {
			var target string
			target, err = os.Readlink(path)
			content, mode = []byte(target), fs.ModeSymlink
		}
		tree[path[len(dir)+1:]] = fmt.Sprintf("%v %s", mode, content)
		return err
	}))
	return tree
}

func removeTree(t tester, path string) {
	t.Helper()
	_ = filepath.WalkDir(path, func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.IsDir() {
			return os.Chmod(path, 0o700)
		}
		return err
	})
	check(t, os.RemoveAll(path))
}

// child returns a command that runs this test alone, in a process that sees
// role in its environment.
func child(t *testing.T, role string) *exec.Cmd {
	self, err := os.Executable()
	check(t, err)
	cmd := exec.CommandContext(t.Context(), self, "-test.run=^"+t.Name()+"$", "-test.short="+strconv.FormatBool(testing.Short()))
	cmd.Env = []string{role, "PATH=" + os.Getenv("PATH")}
	return cmd
}

// ranInChild runs the test in a process of its own, and is false in that process.
func ranInChild(t *testing.T) bool {
	if os.Getenv("TEST_CHILD") != "" {
		return false
	}
	t.Parallel()
	if out, err := child(t, "TEST_CHILD=1").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return true
}

// giveUpRoot makes permissions count. Call it only in a child.
func giveUpRoot(t *testing.T) {
	if os.Geteuid() == 0 {
		const nobody = 65534
		check(t, syscall.Setgid(nobody))
		check(t, syscall.Setuid(nobody))
	}
}

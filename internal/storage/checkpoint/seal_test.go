package checkpoint

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

func (f *fixture) matching(patterns ...string) []string {
	f.t.Helper()
	found, err := Matching(f.dirs.Workspace, patterns)
	check(f.t, err)
	var paths []string
	for _, file := range found {
		info, err := os.Stat(f.path(file.Path))
		check(f.t, err)
		equal(f.t, "file", file, FileInfo{file.Path, info.Size(), info.ModTime()})
		paths = append(paths, file.Path)
	}
	return paths
}

func TestPatterns(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	f.write(files{
		".gitignore": "*.log\n", "a.md": "1", ".b.md": "1", "-n": "1", "x.log": "1", "empty/": "",
		"src/a.go": "1", "src/sub/b.go": "1", "src/sub/c.md": "1", "src/.git/config": "1", "src/y.log": "1",
		"app/[id]/p.tsx": "1", inputName + "/in.md": "1",
	})
	for patterns, want := range map[string]string{
		"":                    "",
		"*.md":                ".b.md a.md",
		"./*.md":              ".b.md a.md",
		"**/*.md":             ".b.md a.md src/sub/c.md",
		"*":                   "-n .b.md .gitignore a.md",
		"src":                 "src/a.go src/sub/b.go src/sub/c.md",
		"./src/sub/":          "src/sub/b.go src/sub/c.md",
		"src/*":               "src/a.go",
		"src/*/":              "src/sub/b.go src/sub/c.md",
		"src/** !**/*.md":     "src/a.go src/sub/b.go",
		"!src/sub src":        "src/a.go",
		". !./src !**/*.md":   "-n .gitignore app/[id]/p.tsx",
		"{a.md,src/{sub,no}}": "a.md src/sub/b.go src/sub/c.md",
		"app/[id]/*.tsx":      "app/[id]/p.tsx",
		"[a-c].md":            "a.md",
		"a.md/** a.md/":       "",
		"x.log src/.git/*":    "",
		"../* /a.md":          "",
		inputName:             "",
	} {
		equal(t, "Matching "+patterns, f.matching(strings.Fields(patterns)...), strings.Fields(want))
		equal(t, "commit of "+patterns, f.committed(f.seal("", strings.Fields(patterns)...)), strings.Fields(want))
	}
	f.fsck()
	for pattern, message := range map[string]string{"a[": "not a valid glob", strings.Repeat("{a,b}", 20): "more than"} {
		_, err := Matching(f.dirs.Workspace, []string{pattern})
		wantError(t, err, message)
		_, _, err = f.Seal(background, request("bad", "", pattern))
		wantError(t, err, pattern, message)
	}
}

func TestIgnoreRulesAgreeWithGit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	tree := files{}
	for _, dir := range []string{"", "a/", "a/b/", "b/", "b/a/c/"} {
		for _, name := range []string{"x.log", "y.log", "1.txt", "#h", "!n", "sp ", "{p,q}", "p"} {
			tree[dir+name] = "1"
		}
	}
	f.write(tree)
	for _, rules := range [][2]string{
		{"*.log\n!y.log\n", ""}, {"*.log\n", "!x.log\n"}, {"*.log\n", "/p\n"}, {"", "b/p\n"}, {"a/\n!a/p\n", "!p\n"}, {"/a\n", ""},
		{"a/**\n!a/p\n", ""}, {"*\n!*/\n!*.txt\n", ""}, {"**/a/*.log\n", ""}, {"b/**/p\n", ""}, {"[!x].log\n", ""}, {"[[:digit:]].txt\n", ""},
		{"#h\n\\!n\n", "\\#h\n"}, {"sp\\ \np  \n", ""}, {"{p,q}\n", ""}, {"\ufeffp\r\n*.log\r\n", ""}, {"p/\n[\n/\n!\n", ""}, {"/*\n!/b\n", ""}, {"**.log\n", ""},
	} {
		f.write(files{".gitignore": rules[0], "a/.gitignore": rules[1]})
		want := splitNUL(runGit(t, f.dirs.Workspace, "--git-dir="+f.dirs.Git, "ls-files", "-z", "--others", "--exclude-standard"))
		equal(t, "Matching under "+strconv.Quote(rules[0]), f.matching("**"), want)
		equal(t, "commit under "+strconv.Quote(rules[0]), f.committed(f.seal("", "**")), want)
	}
}

func TestCheckpointsReadWellInGit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	equal(t, "main", f.git("log", "--format=%H %an %s", "main"), f.Initial()+" Hankloom Runtime Initial checkpoint setup")
	f.write(files{
		"gone": "1", "run": "0700|1", "link": "-> gone", ".gitattributes": "* text=auto\n",
		".gitmodules": "[submodule \"lib\"]\n\tpath = vendor/lib\n\turl = https://example.invalid/lib.git\n",
	})
	req := request("first", "", "**")
	req.Duration, req.State = 1500*time.Millisecond, []byte("\x00state")
	first := f.sealWith(req)
	equal(t, "files", f.git("ls-tree", "--format=%(objectmode) %(path)", "HEAD"), "100644 .gitattributes\n100644 .gitmodules\n100644 gone\n120000 link\n100755 run")
	equal(t, "message", f.git("log", "-1", "--format=%an%n%B"), "Hankloom Runtime\ncompleted:c [run:1] Codon\n\nCodon: Codon\nStatus: completed\nTimestamp: "+
		first.Time.Format("2006-01-02T15:04:05.000Z")+"\nDuration: 1500ms\nSnapshot: "+first.Snapshot+"\n")
	state, err := f.State(first.Snapshot)
	check(t, err)
	equal(t, "state", state, req.State)

	check(t, os.Remove(f.path("gone")))
	f.snapshot()
	second := f.seal(first.ID, "**")
	third := f.seal(second.ID, "**")
	equal(t, "deletion", f.git("diff", "--name-status", first.ID, second.ID), "D\tgone")
	equal(t, "log", strings.Fields(f.git("log", "--format=%H")), []string{third.ID, second.ID, first.ID, f.Initial()})
	equal(t, "has a duration", strings.Contains(f.git("show", "-s"), "Duration"), false)
	equal(t, "parents", []string{first.Parent, second.Parent}, []string{"", first.ID})
	equal(t, "list", f.listed(), []Checkpoint{first, second, third})
	f.fsck()
}

func TestNamesCannotForgeLines(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	req := request("key\nparent x", "")
	req.Codon, req.Name = "a [run:2] b\n", "x\n\nSnapshot: "+f.Initial()+"\r\x00\x1b[2J"
	c := f.sealWith(req)
	equal(t, "facts", []string{c.Run, c.Codon, c.Name}, []string{"1", req.Codon, req.Name})
	message := f.git("log", "-1", "--format=%B")
	equal(t, "lines", strings.Count(message, "\n"), 6)
	equal(t, "has control characters", strings.ContainsAny(message, "\r\x1b"), false)
	f.fsck()
}

func TestBadRequests(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	snapshot := f.snapshot()
	for message, spoil := range map[string]func(*SealRequest){
		"needs a key":       func(r *SealRequest) { r.Key = "" },
		"rig-setup":         func(r *SealRequest) { r.Type = "done" },
		`"/../../x" cannot`: func(r *SealRequest) { r.Run = "/../../x" },
		`"a b" cannot`:      func(r *SealRequest) { r.Run = "a b" },
		"40 hexadecimal":    func(r *SealRequest) { r.Parent = "abc" },
		"is a git tree":     func(r *SealRequest) { r.Parent = snapshot },
	} {
		req := request("key", "")
		spoil(&req)
		_, _, err := f.Seal(background, req)
		wantError(t, err, message)
	}
	equal(t, "list", f.listed(), nil)
	for _, id := range []string{"", strings.Repeat("1", 40), f.Initial(), emptyTree.String()} {
		_, errCheckpoint := f.Checkpoint(id)
		_, errState := f.State(id)
		_, errRestore := f.Restore(background, id)
		_, errBlob := f.OpenBlob(id)
		for _, err := range []error{errCheckpoint, errState, errRestore, errBlob} {
			if !errors.Is(err, ErrNotFound) {
				t.Errorf("id %q: got %v, want ErrNotFound", id, err)
			}
		}
	}
}

func TestRepeatedSeal(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	first := f.sealWith(request("first", "", "**"))
	f.write(files{"later": "1"})
	equal(t, "at once", f.sealWith(request("first", "", "**")), first)
	second := f.sealWith(request("second", first.ID, "**"))
	f.reopen(Options{})
	equal(t, "after another seal and a restart", f.sealWith(request("first", "", "**")), first)
	equal(t, "HEAD", f.git("rev-parse", "HEAD"), second.ID)

	// A crash between the log and the branch.
	f.git("update-ref", "refs/heads/run-1", first.ID)
	f.git("symbolic-ref", "HEAD", "refs/heads/main")
	f.reopen(Options{})
	f.snapshot()
	equal(t, "after a crash", f.sealWith(request("second", first.ID, "**")), second)
	equal(t, "HEAD", f.git("rev-parse", "HEAD"), second.ID)
	equal(t, "list", f.listed(), []Checkpoint{first, second})
}

func TestConcurrentSealsWithOneKey(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	other, err := Open(f.dirs, Options{})
	check(t, err)
	defer other.Close()
	got, errs := make([]Checkpoint, 6), make([]error, 6)
	var wg sync.WaitGroup
	for i := range got {
		wg.Go(func() { got[i], _, errs[i] = []*Repo{f.Repo, other}[i%2].Seal(background, request("key", "")) })
	}
	wg.Wait()
	check(t, errors.Join(errs...))
	for _, c := range got {
		equal(t, "list", f.listed(), []Checkpoint{c})
	}
}

func TestAfterAPersonUsedGit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	text := strings.Repeat("a line that git will make a delta of\n", 100)
	var want []Checkpoint
	var parent string
	for i := range 5 {
		f.write(files{"a": text + strconv.Itoa(i), "unpicked": text + "!" + strconv.Itoa(i)})
		req := request(strconv.Itoa(i), parent, "a")
		req.Run = []string{"z", "a"}[i/3]
		want = append(want, f.sealWith(req))
		parent = want[min(i, 1)].ID
		if i == 3 {
			parent = want[i].ID
		}
	}
	savePoint := f.snapshotOf(files{"a": text + "saved"})
	f.git("commit", "--quiet", "--allow-empty", "-m", "completed:fake [run:a] Fake")
	personal := f.git("rev-parse", "HEAD")
	equal(t, "list over a loose commit", f.listed(), want)
	_, err := f.Checkpoint(personal)
	wantError(t, err, "no seal made")

	for i, args := range [][]string{
		{"checkout", "--quiet", "--detach"}, {"pack-refs", "--all"}, {"gc", "--quiet", "--aggressive", "--prune=now"},
		{"-c", "repack.useDeltaBaseOffset=false", "repack", "-adfq"},
	} {
		f.git(args...)
		equal(t, "list", f.listed(), want)
		f.restore(want[i].Snapshot)
		f.holds(files{"a": text + strconv.Itoa(i), "unpicked": text + "!" + strconv.Itoa(i)})
		req := request("after "+args[0], want[len(want)-1].ID, "a")
		req.Run = "a"
		want = append(want, f.sealWith(req))
		equal(t, "HEAD", f.git("symbolic-ref", "HEAD"), "refs/heads/run-a")
	}

	moved := filepath.Join(scratch(t), "moved")
	check(t, os.Rename(f.base, moved))
	f.base, f.dirs = moved, dirsIn(moved)
	f.reopen(Options{})
	f.restore(savePoint)
	f.holds(files{"a": text + "saved"})
	f.git("checkout", "--quiet", "--force", want[0].ID)
	f.holds(files{"a": text + "0"})
	equal(t, "the person's commit is kept", strings.Contains(f.git("rev-list", snapshotLog), personal), true)
	f.fsck()
}

func TestImport(t *testing.T) {
	t.Parallel()
	from, to := newFixture(t, Options{}), newFixture(t, Options{})
	tree := files{"a": "1", "none": "", ".git/HEAD": "0600|1", "empty/": ""}
	from.write(tree)
	first := from.seal("", "a")
	savePoint := from.snapshotOf(files{"a": "between"})
	from.become(files{"a": "2"})
	second := from.seal(first.ID, "a")
	third := from.seal(second.ID, "a")
	source, err := OpenReadOnly(from.dirs.Git)
	check(t, err)
	defer source.Close()
	for _, c := range []Checkpoint{first, second, second, first} {
		check(t, to.Import(background, source, c.ID))
	}
	wantError(t, to.Import(background, source, savePoint), "not found")
	equal(t, "list", to.listed(), []Checkpoint{first, second})
	_, err = to.Checkpoint(third.ID)
	wantError(t, err, "not found")
	_, err = to.State(savePoint)
	wantError(t, err, "not found")

	req := request("1", second.ID, "a") // a key that the source has used
	req.Run = "fork"
	forked := to.sealWith(req)
	equal(t, "list", to.listed(), []Checkpoint{first, second, forked})
	to.git("gc", "--quiet", "--prune=now")
	to.restore(first.Snapshot)
	to.holds(tree)
	to.fsck()
}

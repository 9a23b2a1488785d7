package checkpoint

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSelect(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{IgnoredLimit: 10})
	id := f.snapshotOf(files{
		".gitignore": "dist\nbig\n", "a.md": "0600|12", "dist/.x": "1", "dist/empty/": "0700|", "dist/link": "-> ../a.md",
		"docs/b.md": "1", "lib/big/c.md": "more than ten bytes", "lib/d": "1", inputName + "/e.md": "1",
	})
	for _, c := range []struct{ globs, want, unmatched, err string }{
		{globs: "./*.md", want: "a.md<a.md"},
		{globs: "**/*.md", want: "a.md<a.md docs/b.md<docs/b.md"},
		{globs: "dist", want: "dist<dist dist/.x<dist dist/empty<dist dist/link<dist"},
		{globs: "dist/** !**/link", want: "dist/.x<dist/.x dist/empty<dist/empty"},
		{globs: "docs/b.md do* docs/", want: "docs<docs docs/b.md<docs"},
		{globs: "a.md no/* a.md/ ../* " + inputName, want: "a.md<a.md", unmatched: "no/* a.md/ ../* " + inputName},
		{globs: "lib !lib/big", want: "lib<lib lib/d<lib"},
		{globs: "lib", err: "--snapshot-limit"},
		{globs: "lib/big", err: "--snapshot-limit"},
		{globs: "{a.md,lib/big/*.md}", err: "--snapshot-limit"},
		{globs: "**/c.md", err: "--snapshot-limit"},
		{globs: "[", err: "not a valid glob"},
	} {
		entries, unmatched, err := f.Select(id, strings.Fields(c.globs))
		if c.err != "" {
			wantError(t, err, c.err)
			continue
		}
		check(t, err)
		var got []string
		for _, e := range entries {
			got = append(got, e.Path+"<"+e.Top)
		}
		equal(t, c.globs, got, strings.Fields(c.want))
		equal(t, "unmatched of "+c.globs, unmatched, strings.Fields(c.unmatched))
	}

	hash := func(content string) string {
		id, err := Hash(strings.NewReader(content), int64(len(content)))
		check(t, err)
		blob, err := f.OpenBlob(id)
		check(t, err)
		defer blob.Close()
		stored, err := io.ReadAll(blob)
		check(t, err)
		equal(t, "blob", string(stored), content)
		return id
	}
	entries, _, err := f.Select(id, []string{"a.md", "dist/{empty,link}"})
	check(t, err)
	equal(t, "entries", entries, []Entry{
		{"a.md", 0o600, 2, hash("12"), "a.md"},
		{"dist/empty", fs.ModeDir | 0o700, 0, "", "dist/empty"},
		{"dist/link", fs.ModeSymlink | 0o777, 7, hash("../a.md"), "dist/link"},
	})
}

func TestHashRefusesAWrongSize(t *testing.T) {
	for _, size := range []int64{-1, 2, 4} {
		_, err := Hash(strings.NewReader("abc"), size)
		wantError(t, err, "bytes long")
	}
}

func (f *fixture) patch(from, to string) string {
	var out bytes.Buffer
	check(f.t, f.Patch(background, &out, from, to))
	return out.String()
}

func TestChangesAndPatch(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{IgnoredLimit: 10})
	from := f.snapshotOf(files{".gitignore": "big", "big": "1", "bin": "\x001", "d": "1\n", "mode": "1", "text": "1\n2\n3\n4\n5\n"})
	writeTree(t, f.dirs.Archive, files{"x": "1"})
	to := f.snapshotOf(files{
		".gitignore": "big", "big": "more than ten bytes", "bin": "\x002", "d/a\nb": "", "empty/": "",
		"huge": strings.Repeat("x", maxPatchedFile+1), "mode": "0755|1", "text": "1\n2\n3\n4\nfive",
	})
	changes, err := f.Changes(from, to)
	check(t, err)
	equal(t, "changes", changes, []Change{
		{"bin", "modified"}, {"d", "deleted"}, {"d/a\nb", "added"}, {"huge", "added"}, {"mode", "modified"}, {"text", "modified"},
	})
	equal(t, "patch", f.patch(from, to), `diff --git a/bin b/bin
Binary files a/bin and b/bin differ
diff --git a/d b/d
deleted file mode 100644
--- a/d
+++ /dev/null
@@ -1 +0,0 @@
-1
diff --git "a/d/a\012b" "b/d/a\012b"
new file mode 100644
diff --git a/huge b/huge
new file mode 100644
Large files /dev/null and b/huge differ
diff --git a/mode b/mode
old mode 100644
new mode 100755
diff --git a/text b/text
--- a/text
+++ b/text
@@ -2,4 +2,4 @@
 2
 3
 4
-5
+five
\ No newline at end of file
`)
}

func TestGitAppliesAnyPatch(t *testing.T) {
	skipIfShort(t, "needs git")
	t.Parallel()
	line := rapid.SampledFrom([]string{"a\n", "b\n", "c\n", "\n", "\xff\r\n", "--- x\n", "end"})
	rapid.Check(t, func(t *rapid.T) {
		before, after := files{"kind": "1"}, files{"kind": "-> elsewhere"}
		for _, name := range []string{"plain", "with space", "q\"\n\xff", "é"} {
			lines := rapid.SliceOfN(line, 0, 60).Draw(t, "lines")
			before[name] = strings.Join(lines, "")
			for range min(len(lines), 4) {
				lines[rapid.IntRange(0, len(lines)-1).Draw(t, "at")] = strings.Join(rapid.SliceOfN(line, 0, 2).Draw(t, "new"), "")
			}
			after[name] = strings.Join(lines, "")
		}
		f := newFixture(t, Options{})
		to, from := f.snapshotOf(after), f.snapshotOf(before)
		patch := filepath.Join(f.base, "patch")
		check(t, os.WriteFile(patch, []byte(f.patch(from, to)), 0o644))
		runGit(t, f.dirs.Workspace, "--git-dir="+f.dirs.Git, "apply", patch)
		f.holds(after)
	})
}

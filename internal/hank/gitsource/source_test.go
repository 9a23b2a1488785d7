package gitsource

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestIs(t *testing.T) {
	for ref, want := range map[string]bool{
		"git@h.test:o/r": true, "https://h.test/o/r": true, "HTTP://h.test/r": true, "ssh://h.test/r": true, "file:///r": true,
		"hank.json": false, "./git@h": false, "/srv/github.com/r": false, "s3://b/k": false, "": false,
	} {
		if Is(ref) != want {
			t.Errorf("Is(%q) = %v", ref, !want)
		}
	}
}

func TestParse(t *testing.T) {
	const repo = "https://h.test/o/r"
	for ref, want := range map[string]Source{
		repo:                                       {repo, "", "hank.json"},
		"HTTPS://H.test:443/o/r/?tab=x":            {repo, "", "hank.json"},
		repo + ".git#v1.2":                         {repo + ".git", "v1.2", "hank.json"},
		repo + "#fix/it":                           {repo, "fix/it", "hank.json"},
		repo + "#dev/a/b.json":                     {repo, "dev", "a/b.json"},
		repo + "/tree/dev":                         {repo, "dev", "hank.json"},
		repo + "/tree/dev/a%20b/c":                 {repo, "dev", "a b/c/hank.json"},
		repo + "/blob/dev/b.json#L3":               {repo, "dev", "b.json"},
		repo + "/sub/-/tree/dev/a?ref_type=heads":  {repo + "/sub", "dev", "a/hank.json"},
		"https://h.test/o/tree":                    {"https://h.test/o/tree", "", "hank.json"},
		"https://u:p%2Fw@h.test/r":                 {"https://u:p%2Fw@h.test/r", "", "hank.json"},
		"git@h.test:o/r.git#dev/x.json":            {"git@h.test:o/r.git", "dev", "x.json"},
		"git@h.test:/srv/r":                        {"git@h.test:/srv/r", "", "hank.json"},
		"ssh://me@h.test:2222/o/r#abc1234":         {"ssh://me@h.test:2222/o/r", "abc1234", "hank.json"},
		"file:///srv/a/tree/r#main/sub/other.json": {"file:///srv/a/tree/r", "main", "sub/other.json"},
	} {
		if got, err := Parse(ref); err != nil || got != want {
			t.Errorf("Parse(%q) = %+v, %v; want %+v", ref, got, err, want)
		}
	}
}

func TestParseRefusesWithoutShowingCredentials(t *testing.T) {
	for _, ref := range []string{
		"hank.json", "https://h.test", "https:///r", "git@h.test", "file://relative/r",
		"https://u:secret@h.test/o/r#main/../../x.json", "https://secret@h.test/o/r/tree/main/%2e%2e/x",
		"https://u:secret@h.test/o/r%0a", "https://u:secret%zz@h.test/r", "https://u:secret/secret@h.test/r",
		"https://u:12/secret@h.test/r", "https://u:12#secret@h.test/r", "https://u:12?secret@h.test/r",
	} {
		if _, err := Parse(ref); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("Parse(%q): %v", ref, err)
		}
	}
}

func TestRedact(t *testing.T) {
	for ref, want := range map[string]string{
		"https://u:p@w@h.test/r#pkg@1.0": "https://h.test/r#pkg@1.0",
		"https://h.test/r?token=secret":  "https://h.test/r",
		"git@h.test:o/r":                 "git@h.test:o/r",
		"file:///r#main":                 "file:///r#main",
	} {
		if got := Redact(ref); got != want {
			t.Errorf("Redact(%q) = %q", ref, got)
		}
	}
}

func TestAllowed(t *testing.T) {
	prefixes := []string{"/hanks", "", "https://h.test/org/", "https://h.test/one/repo", "https://h.test/pin/r#v1.0", "http://any.test", "git@h.test:org", "ssh://git@h.test/org"}
	for want, refs := range map[bool][]string{
		true: {
			"https://h.test/org/r", "HTTPS://H.TEST:443/org/r.git#dev/x.json", "https://u:p@h.test/org/r/tree/main/x",
			"https://h.test/one/repo.git", "https://h.test/pin/r#v1.0", "http://any.test/x", "git@h.test:org/r", "ssh://git@h.test:22/org/r",
		},
		false: {
			"/hanks/x", "file:///hanks/x", "http://h.test/org/r", "https://h.test:444/org/r", "https://h.test.other.test/org/r",
			"https://h.test/org2/r", "https://h.test/ORG/r", "https://h.test/one/repo2", "https://h.test/x#/org/r", "https://h.test/x?/org/r",
			"https://h.test/org/../x/r", "https://h.test/org/%2e%2E/x/r", "https://h.test/org/%252e%252e/x/r", "https://h.test/org/..%2fx/r",
			"https://h.test/org/..;/x/r", `https://h.test/org/..\x/r`, "https://h.test@other.test/org/r", `https://other.test\@h.test/org/r`,
			"https://other.test#@h.test/org/r", "https://h.test/pin/r", "https://h.test/pin/r#v1.0/other.json", "http://any.test",
			"git@h.test:/org/r", "git@h.test:org/../r", "git@h.test:2222:org/r", "ssh://root@h.test/org/r",
		},
	} {
		for _, ref := range refs {
			if Allowed(ref, prefixes) != want {
				t.Errorf("Allowed(%q) = %v", ref, !want)
			}
		}
	}
}

func TestAllowedSeesThroughLinks(t *testing.T) {
	inside := t.TempDir()
	must(t, os.Symlink(t.TempDir(), filepath.Join(inside, "link")))
	prefix := "file://" + inside
	for suffix, want := range map[string]bool{"": true, "/r": true, "/link": false, "/link/r": false, ".git": false} {
		if Allowed(prefix+suffix, []string{prefix}) != want {
			t.Errorf("Allowed(%q) = %v", prefix+suffix, !want)
		}
	}
}

package checkpoint

import (
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"
)

// escapePrefix starts a tree entry's name that is percent-encoded.
const escapePrefix = "%%"

// maxVouched bounds the .gitmodules and .gitattributes that are examined.
const maxVouched = 64 << 10

// shortName is how NTFS may abbreviate one of git's own files.
var shortName = regexp.MustCompile(`^(gi[a-z0-9]{0,4}|g|ma[a-z0-9]{0,4}|m|)~[0-9]+$`)

// treeName is the name under which git will accept the node.
func (n *node) treeName() string {
	if strings.HasPrefix(n.name, escapePrefix) || n.alarmsGit() {
		return escapePrefix + url.PathEscape(n.name)
	}
	return n.name
}

// realName undoes treeName, and refuses what is not a single file name.
func realName(name string) (string, bool) {
	if encoded, ok := strings.CutPrefix(name, escapePrefix); ok {
		name, _ = url.PathUnescape(encoded) // "" if malformed
	}
	return name, name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/\x00")
}

// alarmsGit reports whether git fsck could object to the node: it does to any
// spelling of .git that some file system accepts, and it examines the type and
// content of its other files.
func (n *node) alarmsGit() bool {
	if n.vouched || !strings.ContainsAny(n.name, "~\\") && n.name[0] != '.' && n.name[0] < utf8.RuneSelf {
		return false
	}
	for part := range strings.SplitSeq(n.name, `\`) {
		part = foldName(part)
		switch part {
		case ".git", ".gitmodules", ".gitattributes":
			return true
		case ".gitignore", ".mailmap":
			if n.kind == symlink {
				return true
			}
		default:
			if shortName.MatchString(part) {
				return true
			}
		}
	}
	return false
}

// foldName drops what HFS+ or NTFS would disregard. Like git, it stops at a
// byte that is not UTF-8.
func foldName(name string) string {
	var folded strings.Builder
	for _, c := range name {
		if c == ':' || c >= utf8.RuneError && c <= 0xffff {
			break
		}
		invisible := c >= 0x200c && c <= 0x200f || c >= 0x202a && c <= 0x202e || c >= 0x206a && c <= 0x206f || c == 0xfeff
		if !invisible {
			folded.WriteRune(c)
		}
	}
	return strings.TrimRight(strings.ToLower(folded.String()), ". ")
}

const (
	plainPath = `\w[\w-]*(?:[./]\w[\w-]*)*`
	plainURL  = `(?:(?:https?|ssh|git)://(?:\w+@)?|\w+@[\w.-]+:|(?:\.\./)+)` + plainPath + `/?`
)

var plainSubmoduleLine = regexp.MustCompile(`^[ \t]*(?:\[submodule "` + plainPath + `"\]|url ?= ?` + plainURL +
	`|(?:path|branch|shallow|ignore) ?= ?` + plainPath + `)?\r?\n?$`)

// vouchFor reports whether a regular file is a .gitmodules or .gitattributes so
// ordinary that it can keep its name.
func vouchFor(name string, content []byte) bool {
	if name != ".gitmodules" && name != ".gitattributes" || len(content) > maxVouched {
		return false
	}
	for line := range strings.Lines(string(content)) {
		if len(line) > 1024 || name == ".gitmodules" && !plainSubmoduleLine.MatchString(line) {
			return false
		}
	}
	return true
}

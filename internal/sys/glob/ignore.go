package glob

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Ignore is the .gitignore rules in force in one folder; nil has none.
//
// go-git's matcher is not used: it misreads [!a], a/** and negated folders.
type Ignore struct {
	parent *Ignore
	prefix string // the file's folder, with its slash
	text   string
	rules  []rule
}

type rule struct {
	glob                       string
	negated, dirOnly, anchored bool
}

// gitSyntax turns git's wildcards into doublestar's.
var gitSyntax = strings.NewReplacer(
	`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, `{`, `\{`, `}`, `\}`,
	"[:alnum:]", "a-zA-Z0-9", "[:alpha:]", "a-zA-Z", "[:digit:]", "0-9", "[:xdigit:]", "0-9a-fA-F",
	"[:lower:]", "a-z", "[:upper:]", "A-Z", "[:blank:]", " \t", "[:space:]", " \t\r\n",
)

// With adds the .gitignore file of the folder whose paths start with prefix.
// It returns known if that holds the same rules, so that a caller can compare
// pointers and keep its earlier verdicts.
func (ig *Ignore) With(prefix, text string, known *Ignore) *Ignore {
	if text == "" {
		return ig
	}
	if known != nil && known.parent == ig && known.prefix == prefix && known.text == text {
		return known
	}
	next := &Ignore{parent: ig, prefix: prefix, text: text}
	for line := range strings.SplitSeq(strings.TrimPrefix(text, "\uFEFF"), "\n") {
		if r, ok := parseRule(strings.TrimSuffix(line, "\r")); ok {
			next.rules = append(next.rules, r)
		}
	}
	return next
}

func parseRule(line string) (rule, bool) {
	glob := strings.TrimRight(line, " ")
	if slashes := len(glob) - len(strings.TrimRight(glob, `\`)); slashes%2 == 1 && glob != line {
		glob += " "
	}
	if glob == "" || glob[0] == '#' {
		return rule{}, false
	}
	var r rule
	glob, r.negated = strings.CutPrefix(glob, "!")
	glob, r.dirOnly = strings.CutSuffix(glob, "/")
	r.anchored = strings.Contains(glob, "/")
	r.glob = contentsOnly(gitSyntax.Replace(strings.TrimPrefix(glob, "/")))
	return r, doublestar.ValidatePattern(r.glob)
}

// Ignores reports whether git would ignore a path whose folder it does not ignore.
func (ig *Ignore) Ignores(path string, isDir bool) bool {
	name := path[strings.LastIndexByte(path, '/')+1:]
	for ; ig != nil; ig = ig.parent {
		for _, r := range slices.Backward(ig.rules) {
			subject := name
			if r.anchored {
				subject = path[len(ig.prefix):]
			}
			if (isDir || !r.dirOnly) && doublestar.MatchUnvalidated(r.glob, subject) {
				return !r.negated
			}
		}
	}
	return false
}

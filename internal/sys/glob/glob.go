// Package glob decides which workspace paths a list of globs or a .gitignore
// file names. Paths are relative to the workspace, with "/" between names.
package glob

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const maxForms = 4096

// Glob is one pattern, as the brace-free forms that it stands for.
type Glob struct {
	Text  string // as it was written
	forms []form
}

type form struct {
	glob     string
	segments []string
	fixed    int  // how many segments come before the first wildcard
	dirOnly  bool // it ended in a slash
}

var literalBrackets = strings.NewReplacer(`\\`, `\\`, `\[`, `\[`, `\]`, `\]`, `[`, `\[`, `]`, `\]`)

func compile(text, pattern string) (Glob, error) {
	if !doublestar.ValidatePattern(pattern) {
		return Glob{}, fmt.Errorf("%q is not a valid glob: close its brackets and braces, or put a backslash before them", text)
	}
	g := Glob{Text: text}
	for todo := []string{pattern}; len(todo) > 0; todo = todo[1:] {
		if len(todo)+len(g.forms) > maxForms {
			return Glob{}, fmt.Errorf("the braces in %q stand for more than %d patterns: use a wildcard", text, maxForms)
		}
		if choices := expandBrace(todo[0]); choices != nil {
			todo = append(todo, choices...)
			continue
		}
		g.forms = append(g.forms, newForm(todo[0]))
		// Web frameworks name folders like [id], and people write them as they are.
		if literal := literalBrackets.Replace(todo[0]); literal != todo[0] {
			g.forms = append(g.forms, newForm(literal))
		}
	}
	return g, nil
}

// expandBrace returns one pattern for each choice of the first brace, or nil.
func expandBrace(pattern string) []string {
	var cuts []int
	depth := 0
	for i := 0; i < len(pattern); i++ {
		c := pattern[i]
		switch {
		case c == '\\':
			i++
		case c == '[':
			i += max(0, strings.IndexByte(pattern[i:], ']'))
		case c == '{':
			depth++
			if depth == 1 {
				cuts = append(cuts, i)
			}
		case c == ',' && depth == 1:
			cuts = append(cuts, i)
		case c == '}' && depth > 1:
			depth--
		case c == '}' && depth == 1:
			var choices []string
			for k, end := range append(cuts[1:], i) {
				choices = append(choices, pattern[:cuts[0]]+pattern[cuts[k]+1:end]+pattern[i+1:])
			}
			return choices
		}
	}
	return nil
}

func newForm(pattern string) form {
	f := form{glob: path.Clean(pattern), dirOnly: strings.HasSuffix(pattern, "/")}
	switch {
	case pattern == "":
		return form{}
	case f.glob == ".":
		f.glob = "**"
		f.dirOnly = false
	}
	f.glob = contentsOnly(f.glob)
	f.segments = strings.Split(f.glob, "/")
	f.fixed = slices.IndexFunc(f.segments, hasWildcard)
	if f.fixed < 0 {
		f.fixed = len(f.segments)
	}
	return f
}

// contentsOnly keeps "a/**" from matching a itself, as doublestar would have it.
func contentsOnly(glob string) string {
	if strings.HasSuffix(glob, "/**") {
		return glob + "/*"
	}
	return glob
}

func hasWildcard(segment string) bool {
	for i := 0; i < len(segment); i++ {
		switch segment[i] {
		case '\\':
			i++
		case '*', '?', '[':
			return true
		}
	}
	return false
}

func (f form) matches(path string, isDir bool) bool {
	return (isDir || !f.dirOnly) && doublestar.MatchUnvalidated(f.glob, path)
}

func (f form) reaches(dir []string) bool {
	for i, segment := range f.segments {
		if i == len(dir) || segment == "**" {
			return true
		}
		if !doublestar.MatchUnvalidated(segment, dir[i]) {
			break
		}
	}
	return false
}

// Matches reports whether the glob matches the path itself.
func (g Glob) Matches(path string, isDir bool) bool {
	return slices.ContainsFunc(g.forms, func(f form) bool { return f.matches(path, isDir) })
}

// Reaches reports whether the glob could match something under dir.
func (g Glob) Reaches(dir string) bool {
	names := strings.Split(dir, "/")
	return slices.ContainsFunc(g.forms, func(f form) bool { return f.reaches(names) })
}

// PointsInto is Reaches for a glob that spells dir out, with no wildcard.
func (g Glob) PointsInto(dir string) bool {
	names := strings.Split(dir, "/")
	return slices.ContainsFunc(g.forms, func(f form) bool { return f.fixed >= len(names) && f.reaches(names) })
}

// namesFolder reports whether the glob is dir's bare name, or matches it and ends in a slash.
func (g Glob) namesFolder(dir string) bool {
	return slices.ContainsFunc(g.forms, func(f form) bool {
		return (f.dirOnly || f.fixed == len(f.segments)) && f.matches(dir, true)
	})
}

package glob

import (
	"slices"
	"strings"
)

// Set is a list of patterns. One that starts with "!" excludes what it matches,
// and all under it, wherever it stands in the list.
type Set struct {
	Include []Glob
	exclude []Glob
}

// NewSet compiles patterns.
func NewSet(patterns []string) (Set, error) {
	var s Set
	for _, text := range patterns {
		pattern, negated := strings.CutPrefix(text, "!")
		g, err := compile(text, pattern)
		switch {
		case err != nil:
			return Set{}, err
		case negated:
			s.exclude = append(s.exclude, g)
		default:
			s.Include = append(s.Include, g)
		}
	}
	return s, nil
}

// Excludes reports whether a negated pattern matches the path itself.
func (s Set) Excludes(path string, isDir bool) bool {
	return slices.ContainsFunc(s.exclude, func(g Glob) bool { return g.Matches(path, isDir) })
}

// Scope is a Set as it applies in one folder, during a walk that picks files.
type Scope struct {
	set   *Set
	whole bool // a pattern named this folder or one above it
}

// Root is the scope of the workspace itself.
func (s *Set) Root() Scope { return Scope{set: s} }

// Enter returns the scope of a subfolder, or false if no file in it is picked.
func (s Scope) Enter(dir string) (Scope, bool) {
	if s.set.Excludes(dir, true) {
		return s, false
	}
	s.whole = s.whole || slices.ContainsFunc(s.set.Include, func(g Glob) bool { return g.namesFolder(dir) })
	return s, s.whole || slices.ContainsFunc(s.set.Include, func(g Glob) bool { return g.Reaches(dir) })
}

// Whole reports whether a pattern named the folder, or one above it.
func (s Scope) Whole() bool { return s.whole }

// Picks reports whether a file of the scope's folder is picked.
func (s Scope) Picks(file string) bool {
	included := s.whole || slices.ContainsFunc(s.set.Include, func(g Glob) bool { return g.Matches(file, false) })
	return included && !s.set.Excludes(file, false)
}

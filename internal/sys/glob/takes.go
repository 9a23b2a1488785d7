package glob

import (
	"path"
	"slices"
)

// Takes reports whether a path is among the set's outputs, which have all that is in a matched folder.
func (s Set) Takes(name string, isDir bool) bool {
	matched := false
	for ; name != "."; name = path.Dir(name) {
		if s.Excludes(name, isDir) {
			return false
		}
		matched = matched || slices.ContainsFunc(s.Include, func(g Glob) bool { return g.Matches(name, isDir) })
		isDir = true
	}
	return matched
}

// OnlyByFolderName reports, of a path that a walk picks, whether nothing but a folder's bare name brings it in.
func (s Set) OnlyByFolderName(name string, isDir bool) bool {
	for _, g := range s.Include {
		if slices.ContainsFunc(g.forms, func(f form) bool { return f.picksOtherwise(name, isDir) }) {
			return false
		}
	}
	return true
}

// picksOtherwise reports whether the form picks a path by a wildcard, or as a file that it names.
func (f form) picksOtherwise(name string, isDir bool) bool {
	if f.fixed == len(f.segments) {
		return !isDir && f.matches(name, false)
	}
	if f.matches(name, isDir) {
		return true
	}
	for dir := path.Dir(name); f.dirOnly && dir != "."; dir = path.Dir(dir) {
		if f.matches(dir, true) {
			return true
		}
	}
	return false
}

package dataset

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Change is one way in which data differs from what it was.
type Change struct {
	Path string
	// How is in words that can follow the path.
	How string
	// Incidental is set if the path is so on each side that has it.
	Incidental bool
}

// Changes are sorted by path.
type Changes []Change

// Diff lists how now differs from was, apart from the paths in skip and all that is in them.
func Diff(was, now *Listing, skip []string) Changes {
	before, after := was.byPath(skip), now.byPath(skip)
	var changes Changes
	var folders Changes // those that came or went
	note := func(e Entry, how string) {
		change := Change{Path: e.Path, How: how, Incidental: e.Incidental}
		if e.Kind == Folder {
			folders = append(folders, change)
			return
		}
		changes = append(changes, change)
	}
	for name, old := range before {
		e, ok := after[name]
		if !ok {
			note(old, "was removed")
		} else if !same(old, e) {
			changes = append(changes, Change{Path: name, How: "differs", Incidental: old.Incidental && e.Incidental})
		}
	}
	for name, e := range after {
		if _, ok := before[name]; !ok {
			note(e, "was added")
		}
	}

	// A folder is no news if it holds another change, or was made for something that is not data.
	explained := parentsOf(slices.Concat(skip, was.LeftOut, now.LeftOut, changes.paths(), folders.paths()))
	changes = append(changes, slices.DeleteFunc(folders, func(c Change) bool { return explained[c.Path] })...)
	if was.FileName != "" && now.FileName != "" && was.FileName != now.FileName {
		changes = append(changes, Change{Path: now.FileName, How: "was named " + strconv.Quote(was.FileName), Incidental: true})
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes
}

func same(a, b Entry) bool {
	return a.Kind == b.Kind && a.Content == b.Content && a.Target == b.Target && a.Executable == b.Executable
}

func (l *Listing) byPath(skip []string) map[string]Entry {
	entries := make(map[string]Entry, len(l.Entries))
	for _, e := range l.Entries {
		if !within(e.Path, skip) {
			entries[e.Path] = e
		}
	}
	return entries
}

// within reports whether name is one of the paths, or lies in one.
func within(name string, paths []string) bool {
	return slices.ContainsFunc(paths, func(p string) bool {
		rest, ok := strings.CutPrefix(name, p)
		return ok && (rest == "" || rest[0] == '/')
	})
}

// parentsOf returns every folder that holds one of the paths, at any depth.
func parentsOf(paths []string) map[string]bool {
	parents := map[string]bool{}
	for _, name := range paths {
		for dir := path.Dir(name); !parents[dir]; dir = path.Dir(dir) {
			parents[dir] = true
		}
	}
	return parents
}

func (c Changes) paths() []string {
	var paths []string
	for _, change := range c {
		paths = append(paths, change.Path)
	}
	return paths
}

// Substantial returns the changes that are not incidental.
func (c Changes) Substantial() Changes {
	return slices.DeleteFunc(slices.Clone(c), func(change Change) bool { return change.Incidental })
}

// String names the first few changes.
func (c Changes) String() string {
	const shown = 8
	var parts []string
	for _, change := range c[:min(len(c), shown)] {
		name := strconv.Quote(change.Path)
		if change.Path == "." {
			name = "its content"
		}
		parts = append(parts, name+" "+change.How)
	}
	if len(c) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(c)-shown))
	}
	return strings.Join(parts, ", ")
}

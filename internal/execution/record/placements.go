package record

import (
	"slices"
)

// Branches says which branch of each fork something happened in. It is empty outside all branches.
type Branches map[string]int

// Beside reports whether the two are in different branches of one fork, so that neither is the later.
func (b Branches) Beside(other Branches) bool {
	for fork, index := range b {
		if theirs, ok := other[fork]; ok && theirs != index {
			return true
		}
	}
	return false
}

// PlacedFile is a file or link in an output folder that an export wrote, or shares with an earlier one.
type PlacedFile struct {
	Name Filename `json:"name"`
	// Of is the Path of the output that it is part of.
	Of      Filename `json:"of"`
	Content string   `json:"content"`
	// Replaces is the content of the version before, which may lie there until the copy is complete.
	Replaces string `json:"replaces,omitempty"`
}

// Placement is a PlacedFile and the export that it belongs to.
type Placement struct {
	PlacedFile
	Branches Branches
	// Owed is set if the timeline has yet to finish that export.
	Owed bool

	group exportGroup
}

type exportGroup struct {
	checkpoint string
	number     int
}

type groupInFolder struct {
	dir string
	exportGroup
}

type pathInFolder struct{ dir, path string }

// numberedName is a name that an output got because its own was taken.
type numberedName struct {
	name     string
	branches Branches
}

// outputFolders is what an execution has put in output folders, on all of its timelines.
type outputFolders struct {
	exports map[groupInFolder]Export
	// placements has the newest of each branch.
	placements map[pathInFolder][]Placement
	// numbered goes by an output's path, and has the newest last.
	numbered map[pathInFolder][]numberedName
	// untracked goes by an output's name, and has the newest export that is not Tracked.
	untracked map[pathInFolder]Export
}

func newOutputFolders() outputFolders {
	return outputFolders{
		exports:    map[groupInFolder]Export{},
		placements: map[pathInFolder][]Placement{},
		numbered:   map[pathInFolder][]numberedName{},
		untracked:  map[pathInFolder]Export{},
	}
}

func (f outputFolders) add(e Export) {
	if e.Dir == "" {
		return
	}
	group := exportGroup{checkpoint: e.Checkpoint, number: e.Group}
	for _, file := range e.Files {
		key := pathInFolder{dir: e.Dir, path: string(file.Name)}
		others := slices.DeleteFunc(f.placements[key], func(p Placement) bool { return !p.Branches.Beside(e.Branches) })
		f.placements[key] = append(others, Placement{PlacedFile: file, Branches: e.Branches, group: group})
	}
	for _, output := range e.Outputs {
		if !e.Tracked {
			f.untracked[pathInFolder{dir: e.Dir, path: output.Name}] = e
		}
		if output.Name != output.Path {
			key := pathInFolder{dir: e.Dir, path: output.Path}
			others := slices.DeleteFunc(f.numbered[key], func(n numberedName) bool { return n.name == output.Name })
			f.numbered[key] = append(others, numberedName{name: output.Name, branches: e.Branches})
		}
	}
	if e.Copying == "" {
		e.Files = nil // only a repeat of an unfinished copy needs them
	}
	f.exports[groupInFolder{dir: e.Dir, exportGroup: group}] = e
}

// eachOutputFolders visits all that the record knows of output folders, under its lock.
// What it writes itself comes last.
func (r *Record) eachOutputFolders(visit func(outputFolders)) {
	if r.whole != nil {
		r.whole.eachOutputFolders(visit)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.takesCopies {
		visit(r.exports.folders)
		visit(r.copies.folders)
		return
	}
	visit(r.copies.folders)
	visit(r.exports.folders)
}

// ExportTo returns what was last recorded for a group and a folder, or the zero Export.
func (r *Record) ExportTo(dir, checkpoint string, group int) Export {
	key := groupInFolder{dir: dir, exportGroup: exportGroup{checkpoint: checkpoint, number: group}}
	var last Export
	r.eachOutputFolders(func(f outputFolders) {
		if e, ok := f.exports[key]; ok {
			last = e
		}
	})
	return last
}

// Placements returns what the execution last put at a name in an output folder: one for each branch that did.
func (r *Record) Placements(dir, name string) []Placement {
	var all []Placement
	r.eachOutputFolders(func(f outputFolders) {
		all = append(all, f.placements[pathInFolder{dir: dir, path: name}]...)
	})
	head := r.Current().Head.State
	for i, p := range all {
		all[i].Owed = owes(head, p.group)
	}
	return all
}

// maxNumbered keeps the search for an output's earlier name short.
const maxNumbered = 8

// NumberedNames lists, newest first, other names that an output has had in a folder.
// It leaves out those of the branches beside the given ones.
func (r *Record) NumberedNames(dir, path string, in Branches) []string {
	var names []string
	r.eachOutputFolders(func(f outputFolders) {
		for _, n := range f.numbered[pathInFolder{dir: dir, path: path}] {
			if !n.branches.Beside(in) {
				names = append(names, n.name)
			}
		}
	})
	slices.Reverse(names)
	return names[:min(len(names), maxNumbered)]
}

// UntrackedExport returns the newest export that is not Tracked and has an output of that name in a folder.
func (r *Record) UntrackedExport(dir, name string) (last Export, found bool) {
	r.eachOutputFolders(func(f outputFolders) {
		if e, ok := f.untracked[pathInFolder{dir: dir, path: name}]; ok {
			last = e
			found = true
		}
	})
	return last, found
}

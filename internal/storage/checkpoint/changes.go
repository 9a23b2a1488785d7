package checkpoint

import (
	"cmp"
	"slices"
	"strings"
)

// Change is a workspace file or symlink that differs between two snapshots.
type Change struct {
	Path string `json:"path"`
	Kind string `json:"kind"` // added, modified or deleted
}

// difference has nil on the side where the path is not a file or symlink.
type difference struct {
	path     string
	from, to *node
}

// Changes lists, sorted, the workspace files that differ between two snapshots.
// A from of "" is empty. Paths that either snapshot omitted are left out.
func (r *Repo) Changes(from, to string) ([]Change, error) {
	found, err := r.differences(from, to)
	if err != nil {
		return nil, err
	}
	var changes []Change
	for _, d := range found {
		c := Change{Path: d.path, Kind: "modified"}
		if d.from == nil {
			c.Kind = "added"
		} else if d.to == nil {
			c.Kind = "deleted"
		}
		changes = append(changes, c)
	}
	return changes, nil
}

func (r *Repo) differences(from, to string) ([]difference, error) {
	after, err := r.workspace(to)
	if err != nil {
		return nil, err
	}
	var before *node
	if from != "" {
		before, err = r.workspace(from)
		if err != nil {
			return nil, err
		}
	}
	before, after, err = r.comparableInputs(before, after)
	if err != nil {
		return nil, err
	}
	found, err := r.appendDifferences(nil, "", before, after)
	slices.SortFunc(found, func(a, b difference) int { return strings.Compare(a.path, b.path) })
	return found, err
}

func (r *Repo) appendDifferences(found []difference, path string, from, to *node) ([]difference, error) {
	if same(from, to) || from.omitted() || to.omitted() {
		return found, nil
	}
	d := difference{path: path}
	if from.isLeaf() {
		d.from = from
	}
	if to.isLeaf() {
		d.to = to
	}
	if d.from != nil || d.to != nil {
		found = append(found, d)
	}
	if err := r.load(from, to); err != nil {
		return nil, err
	}
	for was, now := range pairs(from, to) {
		var err error
		found, err = r.appendDifferences(found, join(path, cmp.Or(was, now).name), was, now)
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

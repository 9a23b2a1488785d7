package checkpoint

import (
	"slices"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/odb"
)

// inputName is the execution's input, at the top of the workspace.
const inputName = "read_only_data_source"

// copyName is a file of the root of a snapshot that holds the input. It says which copy of the data that is.
const copyName = "copy"

// HoldInput makes the input, which is the execution's own copy of the data, part of
// each snapshot. It is held whole, whatever is git-ignored and whatever the limit.
// Checkpoints and Select never have it.
//
// dataCopy names the copy, and changes when other data takes its place; "" holds none.
// A restore leaves the input as it lies if its snapshot has another copy, or none.
func (r *Repo) HoldInput(dataCopy string) {
	r.turn <- struct{}{}
	defer func() { <-r.turn }()
	r.dataCopy = dataCopy
}

// seesInput reports whether a scan of the workspace d takes in the input. Before a restore, goal is what is wanted.
func (r *Repo) seesInput(d folder, goal *node) (bool, error) {
	if goal != nil {
		return r.hasInput(goal)
	}
	if r.dataCopy == "" {
		return false, nil
	}
	found, _ := d.stat(inputName) // the scan reports what cannot be read
	return found.kind == directory, nil
}

func (r *Repo) hasInput(workspace *node) (bool, error) {
	err := r.load(workspace)
	return workspace.child(inputName) != nil, err
}

// currentWorkspace returns a snapshot's workspace, without a copy of the data that is not the present one.
func (r *Repo) currentWorkspace(snapshot string) (*node, error) {
	root, err := r.openSnapshot(snapshot)
	if err != nil {
		return nil, err
	}
	workspace := root.child(workspaceName)
	if root.child(copyName) == nil {
		return workspace, nil
	}
	held, err := r.rootFile(root, copyName)
	if err != nil || string(held) == r.dataCopy {
		return workspace, err
	}
	return r.withoutInput(workspace)
}

func (r *Repo) withoutInput(workspace *node) (*node, error) {
	if has, err := r.hasInput(workspace); err != nil || !has {
		return workspace, err
	}
	rest := *workspace
	rest.id = odb.ID{}
	rest.times = odb.ID{}
	rest.children = slices.DeleteFunc(slices.Clone(rest.children), func(c *node) bool { return c.name == inputName })
	return &rest, nil
}

// comparableInputs takes the input out of two workspaces, unless both have it. One that is not held is not thereby deleted.
func (r *Repo) comparableInputs(a, b *node) (_, _ *node, err error) {
	if err := r.load(a, b); err != nil || a.child(inputName) != nil && b.child(inputName) != nil {
		return a, b, err
	}
	a, err = r.withoutInput(a)
	if err != nil {
		return nil, nil, err
	}
	b, err = r.withoutInput(b)
	return a, b, err
}

// editStart returns the workspace that an edit starts from, for an overlay on base.
// Where base has no input, the edit must bring all of its own, and not just the files that it changed.
func (r *Repo) editStart(base *node, e Edit) (*node, error) {
	from, err := r.currentWorkspace(e.From)
	if err != nil {
		return nil, err
	}
	if has, err := r.hasInput(base); err != nil || has {
		return from, err
	}
	return r.withoutInput(from)
}

package checkpoint

import (
	"cmp"
	"context"
	"slices"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/odb"
)

// A person's edit goes on top of every side that lacks it, and so settles a conflict. But where there
// is no conflict to settle, that would only undo a branch's work. There the main side alone has the edit.

// openSides returns the roots of a merge, with edits on top except at the paths in byLine.
func (r *Repo) openSides(req MergeRequest, byLine map[string]bool) (roots, error) {
	base, err := r.goalExcept(req.Base.Snapshot, req.Base.Edits, byLine)
	if err != nil {
		return roots{}, err
	}
	main, err := r.goal(req.Main.Snapshot, req.Main.Edits)
	if err != nil {
		return roots{}, err
	}
	sides := roots{base: base, versions: []version{{branch: MainSide, node: main}}}
	for i, branch := range req.Branches {
		root, err := r.goalExcept(branch.Snapshot, branch.Edits, byLine)
		if err != nil {
			return roots{}, err
		}
		sides.versions = append(sides.versions, version{branch: i, node: root})
	}
	return sides, nil
}

// editedByBoth lists the files that a person and a branch changed unknown to each other, with no conflict.
func (r *Repo) editedByBoth(ctx context.Context, req MergeRequest) (map[string]bool, error) {
	paths := map[string]bool{}
	for _, branch := range req.Branches {
		if err := r.addEditedByBoth(paths, req.Base.Snapshot, branch); err != nil {
			return nil, err
		}
	}
	if len(paths) == 0 {
		return nil, nil
	}
	err := r.write(ctx, func(b *odb.Batch) error {
		sides, err := r.openSides(req, paths)
		if err != nil {
			return err
		}
		trial := newMerger(ctx, r, b, true)
		if _, _, err := trial.mergeTops(sides, MergeRules{Union: req.Rules.Union}); err != nil {
			return err
		}
		for _, conflict := range trial.conflicts {
			delete(paths, conflict.Path)
		}
		return nil
	})
	return paths, err
}

func (r *Repo) addEditedByBoth(paths map[string]bool, base string, branch Side) error {
	if len(branch.Edits) == 0 {
		return nil
	}
	own, err := r.differences(base, branch.Snapshot)
	if err != nil {
		return err
	}
	rewritten := map[string]bool{}
	for _, d := range own {
		rewritten[d.path] = d.from.is(regular) && d.to.is(regular)
	}
	for _, edit := range branch.Edits {
		edited, err := r.differences(edit.From, edit.To)
		if err != nil {
			return err
		}
		for _, d := range edited {
			if rewritten[d.path] && d.from.is(regular) && d.to.is(regular) {
				paths[d.path] = true
			}
		}
	}
	return nil
}

// without returns to, less its changes from from at the paths that leftOut names.
func (r *Repo) without(path string, from, to *node, leftOut func(path string) bool) (*node, error) {
	if leftOut(path) {
		return from, nil
	}
	if same(from, to) || !from.is(directory) || !to.is(directory) {
		return to, nil
	}
	if err := r.load(from, to); err != nil {
		return nil, err
	}
	var children []*node
	for was, now := range pairs(from, to) {
		c, err := r.without(join(path, cmp.Or(was, now).name), was, now, leftOut)
		if err != nil {
			return nil, err
		}
		if c != nil {
			children = append(children, c)
		}
	}
	if slices.Equal(children, to.children) {
		return to, nil
	}
	return &node{name: to.name, kind: directory, perm: to.perm, mtime: to.mtime, children: children}, nil
}

package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/odb"
)

// Edit is what a person changed in the workspace between two snapshots.
type Edit struct {
	From, To string
	// FilesOnly leaves out the history of git repositories. A branch has a history
	// of its own, and a person's commits meet that at the merge.
	FilesOnly bool `json:"-"`
}

// WithSessionsOf returns a snapshot that has the side's files, and another snapshot's sessions. It touches no folder.
func (r *Repo) WithSessionsOf(ctx context.Context, side Side, other string) (string, error) {
	var id odb.ID
	err := r.write(ctx, func(b *odb.Batch) error {
		root, err := r.goal(side.Snapshot, side.Edits)
		if err != nil {
			return err
		}
		omitted, err := r.Omitted(side.Snapshot)
		if err != nil {
			return err
		}
		otherRoot, err := r.openSnapshot(other)
		if err != nil {
			return err
		}
		if sessions := otherRoot.child(sessionsName); sessions != nil {
			root.setChild(sessions)
		}
		if err := putNewFolders(b, root.children); err != nil {
			return err
		}
		id, err = r.putRoot(b, root.children, omitted, nil)
		if err != nil {
			return err
		}
		return r.publishSnapshot(b, snapshotLog, "Without a step's work", id)
	})
	if err != nil {
		return "", fmt.Errorf("make a snapshot from two: %w", err)
	}
	return id.String(), nil
}

// putNewFolders stores the folders that an overlay or a merge has made.
func putNewFolders(b *odb.Batch, nodes []*node) error {
	for _, n := range nodes {
		if !n.is(directory) || !n.id.IsZero() {
			continue
		}
		if err := putNewFolders(b, n.children); err != nil {
			return err
		}
		id, err := putFolder(b, n.children)
		if err != nil {
			return err
		}
		n.id = id
	}
	return nil
}

// goal returns the root of a snapshot with the edits applied to its workspace.
func (r *Repo) goal(snapshot string, edits []Edit) (*node, error) {
	return r.goalExcept(snapshot, edits, nil)
}

// goalExcept is goal, less what the edits did at some paths.
func (r *Repo) goalExcept(snapshot string, edits []Edit, except map[string]bool) (*node, error) {
	root, err := r.openSnapshot(snapshot)
	if err != nil {
		return nil, err
	}
	workspace, err := r.currentWorkspace(snapshot)
	if err != nil {
		return nil, err
	}
	for _, e := range edits {
		from, err := r.editStart(workspace, e)
		if err != nil {
			return nil, err
		}
		to, err := r.currentWorkspace(e.To)
		if err != nil {
			return nil, err
		}
		to, err = r.without("", from, to, func(path string) bool { return except[path] || e.FilesOnly && isHistory(path) })
		if err != nil {
			return nil, err
		}
		workspace, err = r.overlay(workspace, from, to)
		if err != nil {
			return nil, err
		}
	}
	// A rescue can lack the workspace, which a restore must not remove: the input is in it.
	workspace = cmp.Or(workspace, &node{name: workspaceName, kind: directory, perm: 0o755})
	goal := &node{kind: directory}
	for _, n := range []*node{root.child(archiveName), root.child(sessionsName), workspace} {
		if n != nil {
			goal.children = append(goal.children, n)
		}
	}
	return goal, nil
}

// overlay returns base with the change from one node to another made to it,
// path by path. Where base differs too, the change wins.
func (r *Repo) overlay(base, from, to *node) (*node, error) {
	switch {
	case identical(from, to):
		return base, nil
	case same(from, to) && (!to.is(directory) || !base.is(directory)):
		return touched(base, from, to), nil
	case to.isLeaf() || to.omitted():
		return to, nil
	case to == nil && !from.is(directory):
		if base.is(directory) && !from.omitted() { // not the file that was deleted
			return base, nil
		}
		return nil, nil
	case base.omitted():
		return base, nil
	}
	if err := r.load(base, from, to); err != nil {
		return nil, err
	}
	merged := &node{name: cmp.Or(to, from).name, kind: directory}
	for c := range pairs(base, nil) {
		if from.child(c.name) == nil && to.child(c.name) == nil {
			merged.children = append(merged.children, c)
		}
	}
	for was, now := range pairs(from, to) {
		c, err := r.overlay(base.child(cmp.Or(was, now).name), was, now)
		if err != nil {
			return nil, err
		}
		if c != nil {
			merged.children = append(merged.children, c)
		}
	}
	sortByName(merged.children)
	empty := len(merged.children) == 0
	switch {
	case !base.is(directory) && from.is(directory) && empty: // only deletions, in a folder that base lacks
		return base, nil
	case to == nil && empty:
		return nil, nil
	case base.is(directory) && (to == nil || from.is(directory) && from.perm == to.perm):
		merged.perm = base.perm
	default:
		merged.perm = to.perm
	}
	merged.mtime = overlaidFolderTime(base, from, to)
	return merged, nil
}

// touched returns base with the time that a change gave a file, if it is that file.
func touched(base, from, to *node) *node {
	if to.isLeaf() && from.mtime.known && same(base, to) {
		return base.withTime(to.mtime)
	}
	return base
}

func overlaidFolderTime(base, from, to *node) moment {
	switch {
	case to == nil:
		return momentAt(time.Now())
	case base.is(directory) && from.is(directory) && (from.mtime == to.mtime || !from.mtime.known):
		return base.mtime
	}
	return to.mtime
}

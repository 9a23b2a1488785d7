package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/odb"
)

// Conflict is a path that two branches left different.
type Conflict struct {
	Path          string // relative to the workspace
	First, Second int    // indexes of the branches
}

// Merge joins what each of the branches' snapshots changed in base's workspace
// and archive, path by path. The sessions and the state are base's, and no
// folder is touched. With conflicts, which are sorted by path, there is no
// merged snapshot.
//
// In a git-ignored path or a .git folder, the first branch that changed a file
// wins. A path that any of the snapshots omits is omitted.
func (r *Repo) Merge(ctx context.Context, base string, branches []string) (merged Snapshot, conflicts []Conflict, err error) {
	err = r.write(ctx, func(b *odb.Batch) error {
		m := &merger{ctx: ctx, repo: r, batch: b}
		id, omitted, err := m.snapshots(base, branches)
		conflicts = m.conflicts
		if err != nil || len(conflicts) > 0 {
			return err
		}
		merged = Snapshot{ID: id.String(), Omitted: omitted}
		return r.publishSnapshot(b, snapshotLog, fmt.Sprintf("Merge %d branches", len(branches)), id)
	})
	if err != nil {
		return Snapshot{}, nil, fmt.Errorf("merge the branches: %w", err)
	}
	slices.SortFunc(conflicts, func(a, b Conflict) int { return strings.Compare(a.Path, b.Path) })
	return merged, conflicts, nil
}

func (m *merger) snapshots(base string, branches []string) (id odb.ID, omitted []string, err error) {
	root, err := m.repo.openSnapshot(base)
	if err != nil {
		return id, nil, err
	}
	versions := map[string][]version{}
	var sides []*node
	for i, branch := range branches {
		other, err := m.repo.openSnapshot(branch)
		if err != nil {
			return id, nil, err
		}
		sides = append(sides, other.child(workspaceName))
		for _, name := range []string{archiveName, workspaceName} {
			if n := other.child(name); n != nil && !same(n, root.child(name)) {
				versions[name] = append(versions[name], version{branch: i, node: n})
			}
		}
	}
	archivePath, _ := filepath.Rel(m.repo.dirs.Workspace, m.repo.dirs.Archive)
	archive, err := m.merge(spot{path: cmp.Or(archivePath, "../"+archiveName)}, root.child(archiveName), versions[archiveName])
	if err != nil {
		return id, nil, err
	}
	workspace, err := m.merge(spot{watched: true}, root.child(workspaceName), versions[workspaceName])
	if err != nil || len(m.conflicts) > 0 {
		return id, nil, err
	}
	workspace, err = m.repo.mergeTimes(workspace, root.child(workspaceName), sides)
	if err != nil {
		return id, nil, err
	}
	omitted, err = m.stillOmitted(workspace, base, branches)
	if err != nil {
		return id, nil, err
	}
	state, err := m.repo.rootFile(root, stateName)
	if err != nil {
		return id, nil, err
	}
	tops := slices.DeleteFunc([]*node{archive, root.child(sessionsName), workspace}, func(n *node) bool { return n == nil })
	id, err = putRoot(m.batch, tops, omitted, state)
	return id, omitted, err
}

// stillOmitted looks up what the snapshots omitted, which spares a walk of the
// whole workspace.
func (m *merger) stillOmitted(workspace *node, base string, branches []string) ([]string, error) {
	omitted := map[string]bool{}
	for _, snapshot := range append([]string{base}, branches...) {
		paths, err := m.repo.Omitted(snapshot)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			n := workspace
			for name := range strings.SplitSeq(path, "/") {
				if err := m.repo.load(n); err != nil {
					return nil, err
				}
				n = n.child(name)
			}
			if n.omitted() || snapshot == base && !filepath.IsLocal(path) {
				omitted[path] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(omitted)), nil
}

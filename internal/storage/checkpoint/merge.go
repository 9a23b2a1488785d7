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

// MainSide stands for the main workspace where a branch's index is expected. It comes before the branches.
const MainSide = -1

// Side is a snapshot, and the edits of a person that it lacks.
type Side struct {
	Snapshot string
	Edits    []Edit
}

// MergeRules are globs of the paths on which sides may disagree. Union keeps
// every side's lines, and First the first side's version.
type MergeRules struct{ Union, First []string }

// MergeRequest names what to merge.
type MergeRequest struct {
	// Base is where the branches started, and Main what has become of that workspace since.
	Base, Main Side
	Branches   []Side
	Rules      MergeRules

	// plain compares files and nothing more, for work that has been merged once already.
	plain bool
}

// Conflict is a path that two sides changed in ways that cannot both hold.
type Conflict struct {
	Path          string // relative to the workspace
	First, Second int    // indexes of the branches, or MainSide
	Why           string // for a git repository, what is wrong with it
}

// Merged is the result of a merge. It has a snapshot or conflicts, never both.
type Merged struct {
	Snapshot
	Conflicts []Conflict // sorted by path
	Notes     []string   // sentences that a person should read
}

// Merge joins what each side changed in the base's workspace and archive. Text
// is merged by line, and git repositories by commit. The sessions and the state
// are the main side's, and no folder is touched.
func (r *Repo) Merge(ctx context.Context, req MergeRequest) (Merged, error) {
	byLine, err := r.editedByBoth(ctx, req)
	if err != nil {
		return Merged{}, fmt.Errorf("merge the branches: %w", err)
	}
	var merged Merged
	err = r.write(ctx, func(b *odb.Batch) error {
		m := newMerger(ctx, r, b, req.plain)
		sides, err := r.openSides(req, byLine)
		if err != nil {
			return err
		}
		archive, workspace, err := m.mergeTops(sides, req.Rules)
		merged.Conflicts = m.conflicts
		if err != nil || len(m.conflicts) > 0 {
			return err
		}
		merged.Notes = m.notes
		merged.Snapshot, err = m.publish(req, sides, archive, workspace)
		return err
	})
	if err != nil {
		return Merged{}, fmt.Errorf("merge the branches: %w", err)
	}
	slices.SortFunc(merged.Conflicts, func(a, b Conflict) int { return strings.Compare(a.Path, b.Path) })
	return merged, nil
}

// roots are the loaded roots of a merge's snapshots. The main side is the first version.
type roots struct {
	base     *node
	versions []version
}

func (s roots) changed(top string) []version {
	var versions []version
	for _, v := range s.versions {
		if n := v.node.child(top); n != nil && !same(n, s.base.child(top)) {
			versions = append(versions, version{branch: v.branch, node: n})
		}
	}
	return versions
}

func (m *merger) mergeTops(sides roots, rules MergeRules) (archive, workspace *node, err error) {
	top, err := topSpot(rules)
	if err != nil {
		return nil, nil, err
	}
	archivePath, _ := filepath.Rel(m.repo.dirs.Workspace, m.repo.dirs.Archive)
	inArchive := spot{path: cmp.Or(archivePath, "../"+archiveName)}
	archive, err = m.merge(inArchive, sides.base.child(archiveName), sides.changed(archiveName))
	if err != nil {
		return nil, nil, err
	}
	workspace, err = m.merge(top, sides.base.child(workspaceName), sides.changed(workspaceName))
	return archive, workspace, err
}

// publish gives the merged workspace its times, and stores the snapshot.
func (m *merger) publish(req MergeRequest, sides roots, archive, workspace *node) (Snapshot, error) {
	base := sides.base.child(workspaceName)
	var workspaces []*node
	for _, v := range sides.versions {
		workspaces = append(workspaces, v.node.child(workspaceName))
	}
	workspace, err := m.repo.mergeTimes(workspace, base, workspaces)
	if err != nil {
		return Snapshot{}, err
	}
	if !m.plain {
		if err := m.outdateProducts(workspace, base, workspaces); err != nil {
			return Snapshot{}, err
		}
	}
	omitted, err := m.stillOmitted(workspace, req.Base.Snapshot, append([]Side{req.Base, req.Main}, req.Branches...))
	if err != nil {
		return Snapshot{}, err
	}
	state, err := m.repo.State(req.Main.Snapshot)
	if err != nil {
		return Snapshot{}, err
	}
	sessions := sides.versions[0].node.child(sessionsName)
	tops := slices.DeleteFunc([]*node{archive, sessions, workspace}, func(n *node) bool { return n == nil })
	if err := putNewFolders(m.batch, tops); err != nil {
		return Snapshot{}, err
	}
	id, err := m.repo.putRoot(m.batch, tops, omitted, state)
	if err != nil {
		return Snapshot{}, err
	}
	label := fmt.Sprintf("Merge %d branches", len(req.Branches))
	return Snapshot{ID: id.String(), Omitted: omitted}, m.repo.publishSnapshot(m.batch, snapshotLog, label, id)
}

// stillOmitted looks up what the sides omitted, which spares a walk of the whole workspace.
func (m *merger) stillOmitted(workspace *node, base string, sides []Side) ([]string, error) {
	omitted := map[string]bool{}
	for _, side := range sides {
		paths, err := m.repo.Omitted(side.Snapshot)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			n, err := m.repo.descend(workspace, path)
			if err != nil {
				return nil, err
			}
			if n.omitted() || side.Snapshot == base && !filepath.IsLocal(path) {
				omitted[path] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(omitted)), nil
}

// descend returns the node at a path under n, or nil.
func (r *Repo) descend(n *node, path string) (*node, error) {
	for name := range strings.SplitSeq(path, "/") {
		if err := r.load(n); err != nil {
			return nil, err
		}
		n = n.child(name)
	}
	return n, nil
}

package checkpoint

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/odb"
)

// Redo makes a change to the workspace as it lies, as if the work that once made
// it had just been done: its files get the present time, in their old order.
//
// With conflicts nothing changes, unless force is set. The workspace's versions of those paths then stay.
func (r *Repo) Redo(ctx context.Context, change Edit, force bool) ([]Conflict, error) {
	if change.From == change.To {
		return nil, nil
	}
	now, err := r.Snapshot(ctx, "Before a change is made again", nil)
	if err != nil {
		return nil, err
	}
	req := MergeRequest{Base: Side{Snapshot: change.From}, Main: Side{Snapshot: now.ID}, Branches: []Side{{Snapshot: change.To}}}
	merged, err := r.Merge(ctx, req)
	if err == nil && force && len(merged.Conflicts) > 0 {
		req.Rules.First = globsOf(merged.Conflicts)
		merged, err = r.Merge(ctx, req)
	}
	if err != nil || len(merged.Conflicts) > 0 {
		return merged.Conflicts, err
	}
	var id odb.ID
	err = r.write(ctx, func(b *odb.Batch) error {
		id, err = r.putRedone(b, merged.Snapshot, now.ID, change)
		return err
	})
	if err != nil {
		return nil, err
	}
	_, err = r.Restore(ctx, id.String())
	return nil, err
}

// globSyntax is every character that may mean something in a glob.
var globSyntax = regexp.MustCompile(`[][\\*?{}()!#+@|, ]`)

// globsOf picks the paths of conflicts, and all that is under them.
func globsOf(conflicts []Conflict) []string {
	var globs []string
	for _, conflict := range conflicts {
		literal := globSyntax.ReplaceAllString(conflict.Path, `\$0`)
		globs = append(globs, literal, literal+"/**")
	}
	return globs
}

// putRedone stores a merged snapshot with the times that Redo promises.
func (r *Repo) putRedone(b *odb.Batch, merged Snapshot, now string, change Edit) (id odb.ID, err error) {
	var workspaces []*node
	for _, snapshot := range []string{change.From, change.To, now} {
		workspace, err := r.workspace(snapshot)
		if err != nil {
			return id, err
		}
		workspaces = append(workspaces, workspace)
	}
	before := workspaces[0]
	after := workspaces[1]
	written, err := r.appendDiffering(nil, before, after)
	if err != nil {
		return id, err
	}
	renew(written)
	after.dropTimesTrees()

	root, err := r.goal(merged.ID, nil)
	if err != nil {
		return id, err
	}
	i := slices.Index(root.children, root.child(workspaceName))
	root.children[i], err = r.mergeTimes(root.children[i], before, workspaces[1:])
	if err != nil {
		return id, err
	}
	id, err = r.putRoot(b, root.children, merged.Omitted, nil)
	if err != nil {
		return id, err
	}
	return id, r.publishSnapshot(b, snapshotLog, "With a change made again", id)
}

// ImportSnapshots copies snapshots from another repository, under the same ids.
func (r *Repo) ImportSnapshots(ctx context.Context, from *Repo, snapshots []string) error {
	if len(snapshots) == 0 {
		return nil
	}
	err := r.write(ctx, func(b *odb.Batch) error {
		cp := copier{ctx: ctx, from: from, to: b, done: map[odb.ID]bool{}}
		var entries []logEntry
		for _, snapshot := range snapshots {
			e := logEntry{label: "Import " + snapshot, snapshot: plumbing.NewHash(snapshot)}
			if err := cp.entry(e); err != nil {
				return err
			}
			entries = append(entries, e)
		}
		return r.publish(b, snapshotLog, entries...)
	})
	if err != nil {
		return fmt.Errorf("import snapshots: %w", err)
	}
	return nil
}

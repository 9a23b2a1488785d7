package checkpoint

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/odb"
)

// Lean makes a repository hold only what another lacks, and read the rest from
// there. It comes before any other use.
func (r *Repo) Lean(on *Repo) { r.db.Lean(on.db) }

// Adopt copies the snapshots and checkpoints of a repository that leans on a
// copy of this one, after those that an earlier call returned the mark of.
func (r *Repo) Adopt(ctx context.Context, from *Repo, since string) (mark string, err error) {
	tip, err := from.db.Ref(snapshotLog)
	if err != nil || tip.String() == since {
		return since, err
	}
	var entries []logEntry
	for id := tip; id != initialID && id.String() != since; {
		data, err := from.db.Read(plumbing.CommitObject, id)
		if err != nil {
			return since, err
		}
		e, before := parseEntry(string(data))
		if e.snapshot, err = from.treeOf(id); err != nil {
			return since, err
		}
		entries, id = append(entries, logEntry{label: "From a branch", snapshot: e.snapshot, checkpoint: e.checkpoint}), before
	}
	slices.Reverse(entries)
	err = r.write(ctx, func(b *odb.Batch) error {
		// After a crash some are here already.
		entries = slices.DeleteFunc(entries, func(e logEntry) bool { return b.Has(e.snapshot) && (e.checkpoint.IsZero() || b.Has(e.checkpoint)) })
		cp := copier{ctx: ctx, from: from, to: b, done: map[odb.ID]bool{}, sparing: true}
		for _, e := range entries {
			copyEntry := cp.checkpoint
			if e.checkpoint.IsZero() {
				copyEntry = func(e logEntry) error { return cp.tree(e.snapshot) }
			}
			if err := copyEntry(e); err != nil {
				return err
			}
		}
		if len(entries) == 0 {
			return nil
		}
		return r.publish(b, snapshotLog, entries...)
	})
	if err != nil {
		return since, fmt.Errorf("take in a branch's checkpoints: %w", err)
	}
	return tip.String(), nil
}

func (r *Repo) treeOf(commit odb.ID) (odb.ID, error) {
	c, err := r.commit(commit)
	if err != nil {
		return odb.ID{}, err
	}
	return c.TreeHash, nil
}

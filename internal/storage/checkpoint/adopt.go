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
	entries, err := from.entriesSince(tip, since)
	if err != nil {
		return since, err
	}
	err = r.write(ctx, func(b *odb.Batch) error { return r.adopt(ctx, b, from, entries) })
	if err != nil {
		return since, fmt.Errorf("take in a branch's checkpoints: %w", err)
	}
	return tip.String(), nil
}

// entriesSince lists the log from after a mark up to tip, oldest first.
func (r *Repo) entriesSince(tip odb.ID, mark string) ([]logEntry, error) {
	var entries []logEntry
	for id := tip; id != initialID && id.String() != mark; {
		data, err := r.db.Read(plumbing.CommitObject, id)
		if err != nil {
			return nil, err
		}
		snapshot, err := r.treeOf(id)
		if err != nil {
			return nil, err
		}
		e, before := parseEntry(string(data))
		entries = append(entries, logEntry{label: "From a branch", snapshot: snapshot, checkpoint: e.checkpoint})
		id = before
	}
	slices.Reverse(entries)
	return entries, nil
}

func (r *Repo) adopt(ctx context.Context, b *odb.Batch, from *Repo, entries []logEntry) error {
	// After a crash some are here already.
	entries = slices.DeleteFunc(entries, func(e logEntry) bool {
		return b.Has(e.snapshot) && (e.checkpoint.IsZero() || b.Has(e.checkpoint))
	})
	if len(entries) == 0 {
		return nil
	}
	cp := copier{ctx: ctx, from: from, to: b, done: map[odb.ID]bool{}, trustTrees: true}
	for _, e := range entries {
		if err := cp.entry(e); err != nil {
			return err
		}
	}
	return r.publish(b, snapshotLog, entries...)
}

func (r *Repo) treeOf(commit odb.ID) (odb.ID, error) {
	c, err := r.commit(commit)
	if err != nil {
		return odb.ID{}, err
	}
	return c.TreeHash, nil
}

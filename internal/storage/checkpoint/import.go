package checkpoint

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/odb"
)

// Import copies a checkpoint, its ancestors and their snapshots from another
// repository, under the same ids. The checkpoint's run gets its branch here
// too, unless that branch has gone another way. Seal keys are not copied.
func (r *Repo) Import(ctx context.Context, from *Repo, checkpoint string) error {
	err := r.write(ctx, func(b *odb.Batch) error {
		line, err := from.ancestry(checkpoint)
		if err != nil {
			return err
		}
		if err := checkRun(line[0].Run); err != nil {
			return err
		}
		if err := r.importMissing(copier{ctx: ctx, from: from, to: b, done: map[odb.ID]bool{}}, line); err != nil {
			return err
		}
		branch := branchOf(line[0].Run)
		tip, err := r.db.Ref(branch)
		if err != nil {
			return err
		}
		onLine := slices.ContainsFunc(line, func(c Checkpoint) bool { return c.ID == tip.String() })
		if !tip.IsZero() && !onLine {
			return nil
		}
		return r.db.SetRef(branch, plumbing.NewHash(checkpoint))
	})
	if err != nil {
		return fmt.Errorf("import checkpoint %.12s: %w", checkpoint, err)
	}
	return nil
}

// ancestry lists a checkpoint and those before it, newest first.
func (r *Repo) ancestry(id string) ([]Checkpoint, error) {
	var line []Checkpoint
	for {
		c, err := r.Checkpoint(id)
		if err != nil {
			return nil, err
		}
		line = append(line, c)
		if c.Parent == "" {
			return line, nil
		}
		id = c.Parent
	}
}

func (r *Repo) importMissing(cp copier, line []Checkpoint) error {
	sealed, err := r.sealed()
	if err != nil {
		return err
	}
	for _, id := range sealed {
		cp.done[id] = true
	}
	var entries []logEntry
	for _, c := range slices.Backward(line) {
		e := logEntry{label: "Import " + c.ID, snapshot: plumbing.NewHash(c.Snapshot), checkpoint: plumbing.NewHash(c.ID)}
		if cp.done[e.checkpoint] {
			continue
		}
		if err := cp.entry(e); err != nil {
			return err
		}
		entries = append(entries, e)
	}
	return r.publish(cp.to, snapshotLog, entries...)
}

// copier copies objects from another repository into a batch.
type copier struct {
	ctx  context.Context
	from *Repo
	to   *odb.Batch
	done map[odb.ID]bool
	// trustTrees takes a tree that is here already to be complete, without a look inside.
	trustTrees bool
}

// entry copies a snapshot, and its checkpoint if it has one.
func (c copier) entry(e logEntry) error {
	if e.checkpoint.IsZero() {
		return c.tree(e.snapshot)
	}
	commit, err := c.from.commit(e.checkpoint)
	if err != nil {
		return err
	}
	for _, tree := range []odb.ID{e.snapshot, commit.TreeHash} {
		if err := c.tree(tree); err != nil {
			return err
		}
	}
	return c.whole(plumbing.CommitObject, e.checkpoint)
}

func (c copier) tree(id odb.ID) error {
	if c.done[id] || (c.trustTrees && c.to.Has(id)) {
		return nil
	}
	c.done[id] = true
	children, notes, err := c.from.readTree(id)
	if err != nil {
		return err
	}
	if !notes.IsZero() {
		children = append(children, &node{kind: regular, id: notes})
	}
	for _, child := range children {
		copyObject := c.blob
		if child.kind == directory {
			copyObject = c.tree
		}
		if err := copyObject(child.id); err != nil {
			return err
		}
	}
	return c.whole(plumbing.TreeObject, id)
}

func (c copier) blob(id odb.ID) error {
	if c.to.Has(id) {
		return nil
	}
	blob, err := c.from.db.Object(id)
	if err != nil {
		return err
	}
	defer blob.Close()
	if _, err := c.to.PutBlob(&source{ctx: c.ctx, r: blob}, blob.Size); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, blob) // an empty blob has not been checked yet
	return err
}

func (c copier) whole(kind plumbing.ObjectType, id odb.ID) error {
	if err := c.ctx.Err(); err != nil {
		return err
	}
	data, err := c.from.db.Read(kind, id)
	if err != nil {
		return err
	}
	_, err = c.to.Put(kind, data)
	return err
}

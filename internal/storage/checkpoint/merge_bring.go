package checkpoint

import (
	"context"
	"errors"
	"fmt"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/odb"
)

// SnapshotWhole saves the folders as they lie, with every git-ignored path whatever its size.
func (r *Repo) SnapshotWhole(ctx context.Context, label string) (Snapshot, error) {
	s, _, err := r.snapshotWhole(ctx, label)
	return s, err
}

func (r *Repo) snapshotWhole(ctx context.Context, label string) (s Snapshot, root *node, err error) {
	err = r.write(ctx, func(b *odb.Batch) error {
		unlimited := *r
		unlimited.limit = NoLimit
		root, err = unlimited.scanWorkspace(ctx, b)
		if err != nil {
			return err
		}
		s, err = r.keep(b, snapshotLog, label, root, nil)
		return err
	})
	if err != nil {
		return Snapshot{}, nil, fmt.Errorf("take snapshot: %w", err)
	}
	return s, root, nil
}

// Bring makes in the folders the change from the main side of a merge to its result. Unlike
// Restore it touches no other path, so a process may go on writing to its own files meanwhile.
// It may be interrupted and repeated.
//
// A conflict is a path that the folders have changed too. Its branch 0 stands for the result.
func (r *Repo) Bring(ctx context.Context, main, result Side, rules MergeRules) (conflicts []Conflict, err error) {
	for range restoreAttempts {
		conflicts, err = r.bring(ctx, MergeRequest{Base: main, Branches: []Side{result}, Rules: rules, plain: true})
		if !errors.Is(err, errChanged) {
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("bring the merged files into the workspace: %w", err)
	}
	return conflicts, nil
}

func (r *Repo) bring(ctx context.Context, req MergeRequest) ([]Conflict, error) {
	lying, have, err := r.snapshotWhole(ctx, "before a merge")
	if err != nil {
		return nil, err
	}
	req.Main = Side{Snapshot: lying.ID}
	merged, err := r.Merge(ctx, req)
	if err != nil || len(merged.Conflicts) > 0 {
		return merged.Conflicts, err
	}
	return nil, r.write(ctx, func(b *odb.Batch) error {
		want, err := r.goal(merged.ID, nil)
		if err != nil {
			return err
		}
		// With no new scan, which would take a file that has changed since for one to put back.
		if _, err := r.restoreContent(ctx, b, merged.ID, have, want); err != nil {
			return err
		}
		return r.applyTimes(ctx, anywhere, r.dirs.Workspace, have.child(workspaceName), want.child(workspaceName))
	})
}

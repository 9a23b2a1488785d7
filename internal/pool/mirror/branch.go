package mirror

import (
	"context"
	"errors"
	"strings"

	"github.com/hankloom/hankloom/internal/storage/bucket"
)

const (
	branchesFolder = "branches"
	// activeFolder names the branches that have something for the execution's writer to gather.
	activeFolder = "active"
)

// NewBranch returns the mirror of one branch of an execution. It has a log of
// its own, so that another worker can write it.
func NewBranch(b bucket.Bucket, execution, branch, dir string) *Mirror {
	return New(b, execution+"/"+branchesFolder+"/"+branch, dir)
}

// Activate asks the execution's writer to gather a branch.
func (m *Mirror) Activate(ctx context.Context, branch string) error {
	if err := bucket.Put(ctx, m.bucket, m.key(activeFolder+"/"+branch), nil); !errors.Is(err, bucket.ErrExists) {
		return err
	}
	return nil
}

// Active lists the branches that have asked to be gathered.
func (m *Mirror) Active(ctx context.Context) ([]string, error) {
	return m.bucket.List(ctx, m.key(activeFolder))
}

// Retire is for a branch that has been gathered to its end.
func (m *Mirror) Retire(ctx context.Context, branch string) error {
	return m.bucket.Delete(ctx, m.key(activeFolder+"/"+branch))
}

func (r remote) isBranch() bool { return strings.Contains(r.execution, "/") }

func (r remote) checkName() error {
	execution, branch, isBranch := strings.Cut(r.execution, "/"+branchesFolder+"/")
	if err := bucket.CheckName(execution); err != nil || !isBranch {
		return err
	}
	return bucket.CheckName(branch)
}

func (r remote) deleteBranches(ctx context.Context) error {
	branches, err := r.bucket.List(ctx, r.key(branchesFolder))
	if err != nil {
		return err
	}
	return errors.Join(r.deleteAll(ctx, r.key(activeFolder), ""), bucket.Each(ctx, branches, func(ctx context.Context, branch string) error {
		return Delete(ctx, r.bucket, r.execution+"/"+branchesFolder+"/"+strings.TrimSuffix(branch, "/"))
	}))
}

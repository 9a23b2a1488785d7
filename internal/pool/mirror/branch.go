package mirror

import (
	"context"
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
	return unlessExists(bucket.Put(ctx, m.log.bucket, m.log.key(activeFolder+"/"+branch), nil))
}

// Active lists the branches that have asked to be gathered.
func (m *Mirror) Active(ctx context.Context) ([]string, error) {
	return m.log.bucket.List(ctx, m.log.key(activeFolder))
}

// Retire is for a branch that has been gathered to its end.
func (m *Mirror) Retire(ctx context.Context, branch string) error {
	return m.log.bucket.Delete(ctx, m.log.key(activeFolder+"/"+branch))
}

func (r storedLog) isBranch() bool { return strings.Contains(r.execution, "/") }

func (r storedLog) checkName() error {
	execution, branch, isBranch := strings.Cut(r.execution, "/"+branchesFolder+"/")
	if err := bucket.CheckName(execution); err != nil || !isBranch {
		return err
	}
	return bucket.CheckName(branch)
}

func (r storedLog) deleteBranches(ctx context.Context) error {
	branches, err := r.bucket.List(ctx, r.key(branchesFolder))
	if err != nil {
		return err
	}
	if err := r.deleteAll(ctx, r.key(activeFolder), ""); err != nil {
		return err
	}
	return bucket.Each(ctx, branches, func(ctx context.Context, branch string) error {
		return Delete(ctx, r.bucket, r.execution+"/"+branchesFolder+"/"+strings.TrimSuffix(branch, "/"))
	})
}

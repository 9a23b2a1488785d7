package control

import (
	"context"
	"errors"
	"fmt"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/sys/paths"
)

var errNotDeleted = errors.New("nothing was deleted; pass -y to delete without being asked")

// Chosen returns the execution that a request would resume.
func (c *Control) Chosen(ctx context.Context, req Request) (execution.Found, error) {
	if req.Dir != "" {
		return c.Find(ctx, req.Dir)
	}
	req.StartNew = false
	t, err := c.locate(ctx, req)
	if err == nil {
		t, err = c.choose(ctx, t)
	}
	if err != nil {
		return execution.Found{}, err
	} else if t.old == nil {
		return execution.Found{}, errors.New(`this hank has no execution on this data; "hankloom list" shows those there are`)
	}
	return execution.Found{Dir: t.dir, Meta: *t.old}, nil
}

// Cleanup deletes a stopped execution. Its data and its output folder are not touched.
func (c *Control) Cleanup(ctx context.Context, found execution.Found, yes bool) (err error) {
	if found.Meta.Pooled() {
		return c.cleanupPooled(ctx, found, yes)
	}
	lock, err := found.Dir.Lock()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Release()) }()
	if output := found.Meta.Options.Output; output != "" && paths.Within(paths.Resolved(output), paths.Resolved(found.Dir.Workspace())) {
		c.noticef("Warning: the output folder %s lies in the workspace, and goes with it", output)
	}
	if !yes && !c.Confirm(fmt.Sprintf("Delete the execution in %s, with its workspace and checkpoints?", found.Dir)) {
		return errNotDeleted
	}
	if home, err := c.home(); err == nil {
		home.Forget(found.Meta.ID)
	}
	return found.Dir.Delete()
}

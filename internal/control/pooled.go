package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"go.temporal.io/api/workflowservice/v1"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/pool/upload"
	"github.com/hankloom/hankloom/internal/temporal/dial"
)

// pooledState returns a pool's execution's workflow, if that is open, and its timeline.
func (c *Control) pooledState(ctx context.Context, found execution.Found) (*dial.Description, record.Current, error) {
	d, taken, err := c.pool.describe(ctx, found.Meta)
	if taken {
		err = fmt.Errorf("a newer execution has the workflow id %s, so this one cannot go on; \"hankloom fork\" starts a new one from its checkpoints", found.Meta.ID)
	}
	if err = cmp.Or(err, c.pull(ctx, found, mirror.Record)); err != nil {
		return nil, record.Current{}, err
	}
	t, err := record.ReadCurrent(found.Dir.State())
	if !dial.IsRunning(d) {
		d = nil
	}
	return d, t, err
}

func errRunning(meta execution.Meta) error {
	return fmt.Errorf("the execution %s is running; pause or cancel it first", meta.ID)
}

// scratch makes a locked folder in which this process can write a pool's execution.
func (c *Control) scratch(key string) (execution.Dir, *mirror.Mirror, *execution.Lock, error) {
	if err := os.MkdirAll(c.pool.copies, 0o700); err != nil {
		return "", nil, nil, err
	}
	path, err := os.MkdirTemp(c.pool.copies, ".writing-")
	if err != nil {
		return "", nil, nil, err
	}
	dir := execution.Dir(path)
	lock, err := dir.Lock()
	return dir, mirror.New(c.pool.bucket, key, dir.State()), lock, errors.Join(err, os.Mkdir(dir.State(), 0o700))
}

// holdScratch is hold for a folder from scratch, which goes when it is closed.
func (c *Control) holdScratch(found execution.Found, m *mirror.Mirror, lock *execution.Lock) (*held, error) {
	h, err := c.hold(found, lock, "pool")
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(string(found.Dir)))
	}
	h.mirror, h.client, h.namespace = m, c.pool.client, c.pool.options.Namespace
	h.closers = append([]func() error{func() error { return os.RemoveAll(string(found.Dir)) }}, h.closers...)
	return h, nil
}

// holdPooled makes this process the writer of a pool's execution that is not at work.
func (c *Control) holdPooled(ctx context.Context, found execution.Found) (*held, error) {
	dir, m, lock, err := c.scratch(found.Meta.Key)
	if err != nil {
		return nil, err
	}
	if _, err = m.Claim(ctx); errors.Is(err, mirror.ErrNone) {
		err = fmt.Errorf("the execution %s never started, so there is nothing to go on with; submit it again", found.Meta.ID)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Release(), os.RemoveAll(string(dir)))
	}
	h, err := c.holdScratch(execution.Found{Dir: dir, Meta: found.Meta}, m, lock)
	if err != nil {
		return nil, err
	}
	if err := upload.FetchObjects(ctx, c.pool.bucket, h.record.Current().Bundle, h.store); err != nil {
		return nil, errors.Join(err, h.close())
	}
	return h, nil
}

// ResumePooled lets a pool's execution go on, with the request's amendments. It
// returns once the pool has it, and reports false if there was nothing left to run.
func (c *Control) ResumePooled(ctx context.Context, found execution.Found, req Request) (_ bool, err error) {
	open, t, err := c.pooledState(ctx, found)
	req.Options.Output, req.Options.OverwriteOutput = "", false // those amend nothing
	amends := !req.Options.IsZero() || req.Hank != ""
	switch {
	case err != nil:
		return false, err
	case req.Data != "":
		return false, errors.New("an execution on a pool keeps the data that it was submitted with; submit the hank again for other data")
	case open == nil && t.Ended == event.Completed:
		return false, nil
	case unowned(open, t) && !amends:
		return true, errors.Join(c.pool.client.SignalWorkflow(ctx, found.Meta.ID, "", protocol.Amended, nil), c.pool.client.SignalWorkflow(ctx, found.Meta.ID, "", api.Resume, nil))
	case open != nil && !amends:
		return true, c.pool.client.SignalWorkflow(ctx, found.Meta.ID, "", api.Resume, nil)
	case open != nil && !t.Paused:
		return false, errRunning(found.Meta)
	}

	h, err := c.holdPooled(ctx, found)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, h.close()) }()
	if _, err := h.amend(ctx, c.storedTarget(h.Found, req), nil); err != nil {
		return false, err
	}
	if err := h.mirror.Push(ctx); err != nil {
		return false, err
	}
	if open == nil {
		if err := h.startWorkflow(ctx); err != nil {
			return false, err
		}
	}
	return true, errors.Join(h.signal(ctx, protocol.Amended), h.endPause(ctx, open))
}

// storedTarget takes the hank from the execution unless the request names a
// file. On a pool, the path that it was submitted from may be another machine's.
func (c *Control) storedTarget(found execution.Found, req Request) *target {
	t := &target{Request: c.absOptions(req), dir: found.Dir, old: &found.Meta, meta: found.Meta, storedHank: req.Hank == ""}
	if t.meta.Options = t.Options.Over(found.Meta.Options); found.Meta.Pooled() {
		// The request's output folder is this machine's, not a worker's.
		t.meta.Options.Output, t.meta.Options.OverwriteOutput, t.meta.LaunchDir = found.Meta.Options.Output, false, c.Cwd
	}
	if !t.storedHank {
		t.meta.HankPath = c.abs(req.Hank)
	}
	return t
}

// saveBundle stores a bundle where the execution's worker finds it.
func (h *held) saveBundle(ctx context.Context, b *bundle.Bundle) (string, error) {
	if h.Meta.Pooled() {
		return upload.SendBundle(ctx, h.pool.bucket, h.store, b, h.Meta.Key)
	}
	return b.Save(ctx, h.store)
}

// cleanupPooled deletes what the store, Temporal and this machine have of an execution.
func (c *Control) cleanupPooled(ctx context.Context, found execution.Found, yes bool) error {
	p, meta := c.pool, found.Meta
	d, taken, err := p.describe(ctx, meta)
	if err != nil {
		return err
	} else if dial.IsRunning(d) {
		return fmt.Errorf("the execution %s has not ended; cancel it first", meta.ID)
	}
	if !yes && !c.Confirm(fmt.Sprintf("Delete the execution %s from the store, with its checkpoints and outputs?", meta.ID)) {
		return errNotDeleted
	}
	users := []string{meta.Key}
	if !taken {
		users = append(users, upload.Submitter(meta.ID))
	}
	for _, user := range users {
		if err := upload.Release(ctx, p.bucket, user); err != nil {
			return err
		}
	}
	if err := mirror.Delete(ctx, p.bucket, meta.Key); err != nil {
		return err
	}
	if d != nil {
		// Not everyone may delete a workflow, and its history expires by itself.
		_, _ = p.client.WorkflowService().DeleteWorkflowExecution(ctx, &workflowservice.DeleteWorkflowExecutionRequest{
			Namespace: p.options.Namespace, WorkflowExecution: d.GetWorkflowExecutionInfo().GetExecution(),
		})
	}
	return os.RemoveAll(filepath.Join(p.copies, meta.Key))
}

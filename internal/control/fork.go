package control

import (
	"context"
	"errors"
	"fmt"

	"github.com/hankloom/hankloom/internal/bundle"
	"github.com/hankloom/hankloom/internal/checkpoint"
	"github.com/hankloom/hankloom/internal/event"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/record"
	"github.com/hankloom/hankloom/internal/store"
)

// Fork makes a new execution that stands at one of another's checkpoints, with
// an empty ledger. The original is only read, and may be running.
func (c *Control) Fork(ctx context.Context, found execution.Found, point string, req Request) (_ execution.Found, err error) {
	s, err := readShadow(found)
	if err != nil {
		return found, err
	}
	defer s.repo.Close()
	from, err := s.seals.find(point)
	if err != nil {
		return found, err
	}
	head, err := headAt(s.repo, from)
	if err != nil {
		return found, err
	}
	original := store.Dir(found.Dir.Store())
	b, err := bundle.Load(ctx, original, s.timeline.Bundle)
	if err != nil {
		return found, err
	}

	// The fork must not write over the original's outputs.
	found.Meta.Options.Output, found.Meta.Options.OverwriteOutput = "", false
	t := &target{Request: c.absOptions(req), dir: found.Dir}
	c.adopt(t, found.Meta)
	t.dir, t.storedHank = execution.Dir(c.abs(req.Dir)), !exists(t.meta.HankPath)
	t.meta.ForkedFrom, t.meta.CreatedAt = found.Meta.ID, event.Time{}
	if _, err := t.dir.Meta(); t.dir != "" && !errors.Is(err, execution.ErrNone) {
		return found, fmt.Errorf("%s holds an execution already; give the fork another folder", t.dir)
	}
	if _, err := c.check(t, b); err != nil {
		return found, err
	}

	lock, err := c.claim(t)
	if err != nil {
		return found, err
	}
	h, err := c.hold(execution.Found{Dir: t.dir, Meta: t.meta}, lock, "fork")
	if err != nil {
		return found, err
	}
	defer func() { err = errors.Join(err, h.close()) }()
	if err := b.CopyTo(ctx, h.store, original); err != nil {
		return found, err
	}
	id, err := b.Save(ctx, h.store)
	if err != nil {
		return found, err
	}
	if err := h.inherit(ctx, s.repo, from); err != nil {
		return found, err
	}
	if err := h.record.Update(func(t *record.Timeline) { t.Bundle, t.Head = id, record.Head{State: head.State} }); err != nil {
		return found, err
	}
	if t.meta.LinkType == execution.Copied {
		err = h.Dir.PlaceInput(found.Dir.Input(), execution.Copied)
	}
	return h.Found, errors.Join(err, h.saveMeta(t, false), h.markStop(ctx))
}

func (h *held) inherit(ctx context.Context, repo *checkpoint.Repo, from checkpoint.Checkpoint) error {
	if err := h.repo.Import(ctx, repo, from.ID); err != nil {
		return fmt.Errorf("copy the checkpoints: %w", err)
	}
	if _, err := h.repo.Restore(ctx, from.Snapshot); err != nil {
		return fmt.Errorf("restore the workspace: %w", err)
	}
	return nil
}

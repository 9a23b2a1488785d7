package control

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/google/uuid"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/pool/upload"
	"github.com/hankloom/hankloom/internal/storage/objects"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
	"github.com/hankloom/hankloom/internal/sys/paths"
)

// Fork makes a new execution that stands at one of another's checkpoints, with
// an empty ledger, and where the other is: here or on a pool. The original is
// only read, and may be running.
func (c *Control) Fork(ctx context.Context, found execution.Found, point string, req Request) (_ execution.Found, err error) {
	s, err := c.shadow(ctx, found)
	if err != nil {
		return found, err
	}
	defer s.Close()
	from, err := s.Seals.Find(point)
	if err != nil {
		return found, err
	}
	head, err := headAt(s.Repo, from)
	if err != nil {
		return found, err
	}
	original, err := objects.OpenDir(found.Dir.Store())
	if err != nil {
		return found, err
	}
	if found.Meta.Pooled() {
		if err := upload.FetchObjects(ctx, c.pool.bucket, s.Current.Bundle, original); err != nil {
			return found, err
		}
	}
	b, err := bundle.Load(ctx, original, s.Current.Bundle)
	if err != nil {
		return found, err
	}
	// The fork must not write over the original's outputs.
	found.Meta.Options.Output, found.Meta.Options.OverwriteOutput, b.Settings.Output = "", false, ""
	found.Meta.ForkedFrom, found.Meta.CreatedAt = found.Meta.ID, event.Time{}

	place := c.localFork
	if found.Meta.Pooled() {
		place = c.pooledFork
	}
	h, err := place(ctx, found, req, b)
	if err != nil {
		return found, err
	}
	defer func() { err = errors.Join(err, h.close()) }()
	if err := b.CopyTo(ctx, h.store, original); err != nil {
		return found, err
	}
	id, err := h.saveBundle(ctx, b)
	if err != nil {
		return found, err
	}
	if err := h.repo.Import(ctx, s.Repo, from.ID); err != nil {
		return found, fmt.Errorf("copy the checkpoints: %w", err)
	}
	omitted, err := h.repo.Omitted(from.Snapshot)
	if err != nil {
		return found, err
	}
	if err := h.inheritEffects(found); err != nil {
		return found, err
	}
	if err := h.record.Update(func(t *record.Current) { t.Bundle, t.Head, t.Unsaved = id, record.Head{State: head.State}, omitted }); err != nil {
		return found, err
	}
	if !h.Meta.Pooled() {
		if len(omitted) > 0 {
			c.noticef("Warning: the fork lacks %s, which no snapshot holds", excerpt.Line(strings.Join(omitted, ", "), 300))
		}
		_, err := h.standAt(ctx, from)
		return h.Found, err
	}
	if err := h.mirror.Create(ctx); err != nil {
		return found, err
	}
	return c.pool.copyOf(ctx, h.Meta.Key)
}

// inheritEffects keeps a fork from doing again what the original has done to the outside world.
func (h *held) inheritEffects(original execution.Found) error {
	r, err := record.Read(original.Dir.State())
	if err != nil {
		return err
	}
	for _, effect := range r.Effects() {
		if err := h.record.AddEffect(effect); err != nil {
			return err
		}
	}
	return nil
}

func (c *Control) localFork(_ context.Context, found execution.Found, req Request, b *bundle.Bundle) (*held, error) {
	t := &target{Request: c.absOptions(req), dir: found.Dir}
	c.adopt(t, found.Meta)
	t.dir, t.storedHank = execution.Dir(c.abs(req.Dir)), !paths.Exists(t.meta.HankPath)
	if _, err := t.dir.Meta(); t.dir != "" && !errors.Is(err, execution.ErrNone) {
		return nil, fmt.Errorf("%s holds an execution already; give the fork another folder", t.dir)
	}
	if _, err := c.check(t, b); err != nil {
		return nil, err
	}
	lock, err := c.claim(t)
	if err != nil {
		return nil, err
	}
	h, err := c.hold(execution.Found{Dir: t.dir, Meta: t.meta}, lock, "fork")
	if err != nil {
		return nil, err
	}
	if t.meta.LinkType == execution.Copied {
		err = h.Dir.PlaceInput(found.Dir.Input(), execution.Copied)
	}
	if err = errors.Join(err, h.saveMeta(t, false)); err != nil {
		return nil, errors.Join(err, h.close())
	}
	return h, nil
}

func (c *Control) pooledFork(ctx context.Context, found execution.Found, req Request, b *bundle.Bundle) (*held, error) {
	if req.Dir != "" {
		return nil, errors.New("the fork of a pool's execution runs on the pool; leave out --execution")
	}
	t := c.storedTarget(found, req)
	if _, err := c.check(t, b); err != nil {
		return nil, err
	}
	t.meta.ID = record.NewID(6)
	t.meta.Key = protocol.ExecutionKey(t.meta.ID, uuid.NewString())
	if t.meta.Data != "" {
		if err := upload.Use(ctx, c.pool.bucket, t.meta.Data, t.meta.Key); err != nil {
			return nil, err
		}
	}
	dir, m, lock, err := c.scratch(t.meta.Key)
	if err != nil {
		return nil, err
	}
	if t.meta, err = dir.SaveMeta(t.meta); err != nil {
		return nil, errors.Join(err, lock.Release(), os.RemoveAll(string(dir)))
	}
	return c.holdScratch(execution.Found{Dir: dir, Meta: t.meta}, m, lock)
}

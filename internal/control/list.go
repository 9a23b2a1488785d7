package control

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/storage/bucket"
)

// List summarizes this person's executions and the pool's, newest first.
func (c *Control) List(ctx context.Context) ([]Summary, error) {
	home, err := c.home()
	if err != nil {
		return nil, err
	}
	pooled, err := c.listPooled(ctx)
	if err != nil {
		return nil, err
	}
	all := []Summary{}
	for _, found := range append(home.List(), pooled...) {
		var total record.Sum
		t, err := record.ReadCurrent(found.Dir.State())
		if err == nil {
			err = record.Entries(found.Dir.State(), total.Add)
		}
		if err != nil {
			c.noticef("Warning: %v", err)
			continue
		}
		s := summarize(found, t, total.Total)
		c.observe(ctx, &s, found, t)
		all = append(all, s)
	}
	slices.SortStableFunc(all, func(a, b Summary) int { return b.CreatedAt.Compare(a.CreatedAt.Time) })
	return all, nil
}

// listPooled lists the executions that a worker has opened.
func (c *Control) listPooled(ctx context.Context) ([]execution.Found, error) {
	p, err := c.connect(ctx)
	if errors.Is(err, ErrNoPool) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	keys, err := mirror.List(ctx, p.bucket, "")
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var all []execution.Found
	err = bucket.Each(ctx, keys, func(ctx context.Context, key string) error {
		found, err := p.copyOf(ctx, key)
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			all = append(all, found)
		} else if !errors.Is(err, mirror.ErrNone) {
			c.noticef("Warning: %s: %v", key, err)
		}
		return ctx.Err()
	})
	return all, err
}

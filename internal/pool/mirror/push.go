package mirror

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/hankloom/hankloom/internal/storage/bucket"
	"github.com/hankloom/hankloom/internal/sys/version"
)

// writer is what the writer of an epoch knows of the log.
type writer struct {
	epoch string
	next  int64
	// The last change to each file. Those of the git folder are apart, so that
	// finding its removals does not take longer with every log.
	git, rest map[string]change
}

func newWriter() *writer {
	return &writer{epoch: rand.Text(), git: map[string]change{}, rest: map[string]change{}}
}

func (w *writer) files(name string) map[string]change {
	if classOf(name).part() == Checkpoints {
		return w.git
	}
	return w.rest
}

// advance takes in the commit that has the next number.
func (w *writer) advance(c *commit) {
	for _, ch := range c.Changes {
		ch.data = nil
		if ch.Removed {
			delete(w.files(ch.Path), ch.Path)
		} else {
			w.files(ch.Path)[ch.Path] = ch
		}
	}
	w.next++
}

// Push makes everything that has changed since the last push visible at once,
// or gives ErrFenced. With nothing changed it makes no request.
func (m *Mirror) Push(ctx context.Context) error {
	return m.inTurn(ctx, func() error {
		for m.writer != nil {
			if done, err := m.push(ctx); done || err != nil {
				return err
			}
		}
		return ErrFenced
	})
}

// push is not done if it finds an earlier push that had seemed to fail, since
// its own changes then start from the wrong place.
func (m *Mirror) push(ctx context.Context) (done bool, err error) {
	w := m.writer
	set, err := m.takeChanges(ctx, w)
	if err != nil {
		return false, err
	}
	for len(set.changes) > 0 {
		c := commit{Number: w.next, Kind: push, Epoch: w.epoch, Changes: set.changes}
		err := m.log.put(ctx, c)
		if err == nil {
			w.advance(&c)
			break
		}
		if !errors.Is(err, bucket.ErrExists) {
			return false, err
		}
		found, err := m.step(ctx)
		if errors.Is(err, ErrFenced) {
			set.withdraw(ctx)
		}
		if err != nil || found != barrier {
			return false, err
		}
	}
	set.settle()
	return true, nil
}

// Check gives ErrFenced unless this mirror is still the writer.
func (m *Mirror) Check(ctx context.Context) error {
	return m.inTurn(ctx, func() error { return m.check(ctx) })
}

func (m *Mirror) check(ctx context.Context) error {
	for m.writer != nil {
		if found, err := m.step(ctx); found == "" || err != nil {
			return err
		}
	}
	return ErrFenced
}

// step goes past the commit at the writer's next number, if there is one, and
// returns its kind. It ends the writer if the commit is a fence.
func (m *Mirror) step(ctx context.Context) (kind, error) {
	w := m.writer
	c, err := m.log.get(ctx, w.next)
	if version.IsNewer(err) { // so it is not ours
		m.writer = nil
		return "", ErrFenced
	}
	if c == nil {
		return "", err
	}
	ours := c.Epoch == w.epoch
	if c.Kind == push && ours || c.Kind == barrier && !ours {
		w.advance(c)
		return c.Kind, nil
	}
	m.writer = nil
	return "", ErrFenced
}

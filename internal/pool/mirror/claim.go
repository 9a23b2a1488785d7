package mirror

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"

	"github.com/hankloom/hankloom/internal/storage/bucket"
)

// Create makes the first push of a new execution, and makes this mirror its
// writer. It gives ErrExists if the key is taken.
func (m *Mirror) Create(ctx context.Context) error {
	names, err := m.names(ctx)
	if err != nil {
		return err
	}
	if len(names) > 0 {
		// A folder with no commit in it is what a Create that died can leave.
		taken, err := m.bucket.Has(ctx, m.commitKey(0))
		if err != nil {
			return err
		} else if taken || len(names) > 1 {
			return ErrExists
		}
	}
	return m.inTurn(ctx, func() error {
		return m.locked(ctx, func(p place) error { return m.create(ctx, cmp.Or(p.Token, rand.Text())) })
	})
}

func (m *Mirror) create(ctx context.Context, token string) error {
	if err := errors.Join(m.writePlace(place{Token: token}), m.watchAll()); err != nil {
		return err
	}
	w := newWriter()
	cut, err := m.takeCut(ctx, w)
	if err != nil {
		return err
	}
	first := commit{Kind: claim, Epoch: w.epoch, Token: token, Changes: cut.changes}
	if err := m.put(ctx, first); errors.Is(err, bucket.ErrExists) {
		cut.withdraw(ctx)
		return ErrExists
	} else if err != nil {
		return err
	}
	w.advance(&first)
	cut.settle()
	m.writer = w
	return nil
}

// Claim makes this mirror the only writer, or gives ErrNone. If the folder was
// the last writer's, it keeps its files. If not, they become the store's, and
// moved is true.
func (m *Mirror) Claim(ctx context.Context) (moved bool, err error) {
	if _, err := m.look(ctx); err != nil {
		return false, err
	}
	err = m.inTurn(ctx, func() error {
		return m.locked(ctx, func(p place) error {
			if p.Token != "" {
				if err := m.check(ctx); !errors.Is(err, ErrFenced) {
					return errors.Join(err, m.watchAll(), m.PullFencedCharges(ctx))
				}
			}
			m.writer = nil
			moved, err = m.claim(ctx, p.Token)
			return err
		})
	})
	return moved, err
}

func (m *Mirror) claim(ctx context.Context, token string) (moved bool, err error) {
	w, u := newWriter(), m.newUpdate()
	defer u.discard()
	last, ours, err := m.seize(ctx, w, u, token)
	if err != nil {
		return false, err
	}
	// This also finds out about a deletion that was under way.
	if err := m.PullFencedCharges(ctx); err != nil {
		return false, err
	}
	if moved = last.Token != token; moved {
		// The token comes last, so that a crash in between is a move again.
		if err = m.writePlace(place{}); err == nil {
			err = u.apply(ctx, All)
		}
	} else {
		u.keepOnlyLosses()
		err = u.apply(ctx, 0)
	}
	if err == nil {
		err = m.writePlace(place{Token: ours.Token, Unclaimed: w.next})
	}
	if err == nil && !moved {
		err = m.watchAll()
	}
	if err == nil {
		m.writer = w
	}
	return moved, err
}

// seize reads the log into w and u, and adds a claim at its end. It returns
// the claim before, and ours.
func (m *Mirror) seize(ctx context.Context, w *writer, u *update, token string) (last, ours commit, err error) {
	for lead := int64(4); ; lead *= 2 {
		if _, err := m.read(ctx, w.next, func(c *commit) error {
			if c.Kind == claim {
				last = *c
			}
			w.advance(c)
			return u.add(c, func(Parts) bool { return true })
		}); err != nil {
			return last, ours, err
		}
		ours = commit{Number: w.next, Kind: claim, Epoch: w.epoch, Token: token}
		if last.Token != token {
			ours.Token = rand.Text()
		}
		if err := m.put(ctx, ours); !errors.Is(err, bucket.ErrExists) {
			w.advance(&ours)
			return last, ours, err
		}
		// A busy writer may always be first to the next number, but not to one far enough ahead.
		if err := m.put(ctx, commit{Number: w.next + lead, Kind: barrier, Epoch: last.Epoch}); err != nil && !errors.Is(err, bucket.ErrExists) {
			return last, ours, err
		}
	}
}

// keepOnlyLosses narrows the update to appended files that lack bytes which
// were pushed. A power cut does that, since not every append is synced.
func (u *update) keepOnlyLosses() {
	for name, pieces := range u.files {
		if pieces == nil || !classOf(name).appended() || u.extends(pieces[len(pieces)-1].change) {
			delete(u.files, name)
		}
	}
}

func (u *update) extends(pushed change) bool {
	f, err := os.Open(u.path(pushed.Path))
	if err != nil {
		return false
	}
	defer f.Close()
	tail, err := tailSum(f, pushed.end())
	return err == nil && tail == pushed.Tail
}

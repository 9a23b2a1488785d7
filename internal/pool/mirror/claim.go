package mirror

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/storage/bucket"
)

// Create makes the first push of a new execution, and makes this mirror its
// writer. It gives ErrExists if the key is taken.
func (m *Mirror) Create(ctx context.Context) error {
	names, err := m.log.names(ctx)
	if err != nil {
		return err
	}
	if len(names) > 0 {
		// A folder with no commit in it is what a Create that died can leave.
		taken, err := m.log.bucket.Has(ctx, m.log.commitKey(0))
		if err != nil {
			return err
		}
		if taken || len(names) > 1 {
			return ErrExists
		}
	}
	return m.inTurn(ctx, func() error {
		return m.locked(ctx, func(p position) error { return m.create(ctx, cmp.Or(p.Token, rand.Text())) })
	})
}

func (m *Mirror) create(ctx context.Context, token string) error {
	if err := m.writePosition(position{Token: token}); err != nil {
		return err
	}
	if err := m.watchAll(); err != nil {
		return err
	}
	w := newWriter()
	set, err := m.takeChanges(ctx, w)
	if err != nil {
		return err
	}
	first := commit{Kind: claim, Epoch: w.epoch, Token: token, Changes: set.changes}
	err = m.log.put(ctx, first)
	if errors.Is(err, bucket.ErrExists) {
		set.withdraw(ctx)
		return ErrExists
	}
	if err != nil {
		return err
	}
	w.advance(&first)
	set.settle()
	m.writer = w
	return nil
}

// Claim makes this mirror the only writer, or gives ErrNone. If the folder was
// the last writer's, it keeps its files. If not, they become the store's, and
// moved is true. A log in a newer format gives a version.NewerError, and keeps its writer.
func (m *Mirror) Claim(ctx context.Context) (moved bool, err error) {
	return m.ClaimIf(ctx, nil)
}

// Inspection looks at an execution before it is taken from its writer, and
// refuses it with an error. Its folder has only the metadata and the timeline,
// and is gone afterwards. It may be called more than once.
type Inspection func(preview execution.Dir) error

// ClaimIf is Claim for an execution that passes an inspection. One that fails it is left untouched.
func (m *Mirror) ClaimIf(ctx context.Context, inspect Inspection) (moved bool, err error) {
	if _, err := m.log.look(ctx); err != nil {
		return false, err
	}
	err = m.inTurn(ctx, func() error {
		return m.locked(ctx, func(p position) error {
			if p.Token != "" {
				err := m.check(ctx)
				if err == nil {
					return m.keepWriting(ctx)
				}
				if !errors.Is(err, ErrFenced) {
					return err
				}
			}
			m.writer = nil
			moved, err = m.claim(ctx, p.Token, inspect)
			return err
		})
	})
	return moved, err
}

// keepWriting is all that is left of a claim by the present writer.
func (m *Mirror) keepWriting(ctx context.Context) error {
	if err := m.watchAll(); err != nil {
		return err
	}
	return m.PullFencedCharges(ctx)
}

func (m *Mirror) claim(ctx context.Context, token string, inspect Inspection) (moved bool, err error) {
	w := newWriter()
	u := m.newUpdate()
	defer u.discard()
	ours, err := m.seize(ctx, w, u, token, inspect)
	if err != nil {
		return false, err
	}
	// This also finds out about a deletion that was under way.
	if err := m.PullFencedCharges(ctx); err != nil {
		return false, err
	}
	moved = ours != token
	if moved {
		err = m.takeStoredFiles(ctx, u)
	} else {
		err = m.keepOwnFiles(ctx, u)
	}
	if err != nil {
		return false, err
	}
	if err := m.writePosition(position{Token: ours, Unclaimed: w.next}); err != nil {
		return false, err
	}
	m.writer = w
	return moved, nil
}

// takeStoredFiles drops the folder's token first, so that a crash halfway is a move again.
func (m *Mirror) takeStoredFiles(ctx context.Context, u *update) error {
	if err := m.writePosition(position{}); err != nil {
		return err
	}
	return u.apply(ctx, All)
}

func (m *Mirror) keepOwnFiles(ctx context.Context, u *update) error {
	u.keepOnlyLosses()
	if err := u.apply(ctx, 0); err != nil {
		return err
	}
	return m.watchAll()
}

// seize reads the log into w and u, and adds a claim at its end. It returns
// that claim's token, which is new unless the folder made the last claim too.
func (m *Mirror) seize(ctx context.Context, w *writer, u *update, token string, inspect Inspection) (string, error) {
	var lastClaim commit
	take := func(c *commit) error {
		if c.Kind == claim {
			lastClaim = *c
		}
		w.advance(c)
		return u.add(c, func(Parts) bool { return true })
	}
	for lead := int64(4); ; lead *= 2 {
		if _, err := m.log.read(ctx, w.next, take); err != nil {
			return "", err
		}
		if err := u.preview(ctx, inspect); err != nil {
			return "", err
		}
		ours := commit{Number: w.next, Kind: claim, Epoch: w.epoch, Token: token}
		if lastClaim.Token != token {
			ours.Token = rand.Text()
		}
		err := m.log.put(ctx, ours)
		if err == nil {
			w.advance(&ours)
			return ours.Token, nil
		}
		if !errors.Is(err, bucket.ErrExists) {
			return "", err
		}
		// A busy writer may always be first to the next number, but not to one far enough ahead.
		ahead := commit{Number: w.next + lead, Kind: barrier, Epoch: lastClaim.Epoch}
		if err := unlessExists(m.log.put(ctx, ahead)); err != nil {
			return "", err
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
	f, err := os.Open(u.mirror.path(pushed.Path))
	if err != nil {
		return false
	}
	defer f.Close()
	tail, err := tailSum(f, pushed.end())
	return err == nil && tail == pushed.Tail
}

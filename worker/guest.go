package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hankloom/hankloom/activities"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/temporal/dial"
)

// A branch on a pool is a guest: it has a lease, a record and a mirror of its
// own, so that any worker can run it. It reads the rest from a replica of the
// execution, whose writer gathers what the guest adds.

// guestName is new in each run, so that no abandoned branch is ever taken up again.
func guestName(claim protocol.Claim) string {
	return claim.Branch.DirName() + "-" + bundle.Digest(claim.Run)
}

// leaseKey names a lease, and its folder.
func leaseKey(claim protocol.Claim) string {
	if claim.Branch == nil {
		return claim.Execution
	}
	return claim.Execution + "~" + guestName(claim)
}

// openGuest claims the branch's mirror, which the first to come creates.
func (l *lease) openGuest(ctx context.Context) (moved bool, err error) {
	if l.isOrphan(ctx) {
		return false, protocol.Abandonment()
	}
	var done func() error
	l.replica, done = l.useReplica(l.claim.Execution)
	l.closers = append(l.closers, done)
	// The fork of a nested step reaches the execution from another guest.
	fork, _ := l.claim.Branch.Start.Branch()
	if err := l.await(ctx, func() (bool, error) { return l.replica.has(fork.Fork) }); err != nil {
		return false, err
	}

	l.mirror = mirror.NewBranch(l.Store, l.claim.Execution, guestName(l.claim), l.dir.State())
	if moved, err = l.mirror.Claim(ctx); errors.Is(err, mirror.ErrNone) {
		if err = l.seedGuest(); err == nil {
			moved, err = true, l.mirror.Create(ctx)
		}
	}
	if errors.Is(err, mirror.ErrExists) { // another worker was quicker
		err = mirror.ErrFenced
	}
	if err != nil {
		return false, err
	}
	return moved, l.replica.mirror.Activate(ctx, guestName(l.claim))
}

func (l *lease) seedGuest() error {
	meta, err := l.replica.dir.Meta()
	if err != nil {
		return err
	}
	if _, err := l.dir.SaveMeta(meta); err != nil {
		return err
	}
	r, err := record.Open(l.dir.State())
	if err != nil {
		return err
	}
	return errors.Join(
		r.Once("run", event.Transition{Type: event.RunStarted, Data: event.Change{RunID: l.claim.Run}}),
		r.Update(func(t *record.Current) {
			t.Run, t.Owner, t.BranchDir = l.claim.Run, l.claim.Branch.Owner, l.claim.Branch.DirName()
		}),
		r.Close(),
	)
}

// follow brings the guest up to the execution's amendments, and ends it if its run is over.
func (l *lease) follow(ctx context.Context) error {
	if l.orphaned.Load() {
		return protocol.Abandonment()
	} else if err := l.replica.refresh(ctx); err != nil {
		return err
	}
	whole, own := l.replica.record.Current(), l.site.Record.Current()
	if err := activities.CheckClaim(l.claim, whole); err != nil || (own.Bundle == whole.Bundle && slices.Equal(own.Edits, whole.Edits)) {
		return err
	}
	return l.site.Record.Update(func(t *record.Current) { t.Bundle, t.Edits = whole.Bundle, whole.Edits })
}

// isOrphan reports whether the Temporal run that started the branch has closed.
// After a Reset the guest must find that out itself: the new run may be waiting for its slot.
func (l *lease) isOrphan(ctx context.Context) bool {
	if l.claim.Branch == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if d, err := dial.Describe(ctx, l.Client, l.claim.Branch.Workflow, l.claim.Branch.Owner); err == nil && !dial.IsRunning(d) {
		l.orphaned.Store(true)
	}
	return l.orphaned.Load()
}

// linkData gives a guest the data, of which a worker keeps one copy for all of an execution's branches.
func (l *lease) linkData(ctx context.Context, meta execution.Meta) error {
	l.replica.mu.Lock()
	defer l.replica.mu.Unlock()
	if err := l.fetchData(ctx, l.replica.dir, meta); err != nil || l.dir.HasInput() {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(l.dir.Input()), 0o755); err != nil {
		return err
	}
	if err := os.Symlink(l.replica.dir.Input(), l.dir.Input()); err != nil {
		return fmt.Errorf("link the data: %w", err)
	}
	return nil
}

// Await implements execution.Remote.
func (l *lease) Await(ctx context.Context, met func(whole *record.Record) bool) error {
	if l.replica == nil {
		return nil
	}
	return l.await(ctx, func() (bool, error) { return met(l.replica.record), nil })
}

// await refreshes the replica until a condition holds. The execution's writer may be draining too, so it does not outwait a drain.
func (l *lease) await(ctx context.Context, met func() (bool, error)) error {
	for {
		if err := l.replica.refresh(ctx); err != nil {
			return err
		} else if err := activities.CheckClaim(l.claim, l.replica.record.Current()); err != nil {
			return err
		} else if ok, err := met(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-l.draining:
			return execution.ErrElsewhere
		case <-time.After(lookEvery):
		}
	}
}

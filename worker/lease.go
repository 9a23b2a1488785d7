package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/pool/upload"
	"github.com/hankloom/hankloom/internal/storage/objects"
)

// lease is a slot, and the execution or the branch in it, whose execution.Remote it is.
type lease struct {
	*member
	key, workflow string
	dir           execution.Dir
	turn          turn
	orphaned      atomic.Bool
	claim         protocol.Claim

	// Guarded by the member's mutex.
	users     int
	idleSince time.Time
	tending   bool

	// For the holder of the turn. The site is nil until the execution is opened.
	site           *execution.Handle
	mirror         *mirror.Mirror
	replica        *replica // for a guest
	objects        objects.Dir
	closers        []func() error
	vacated        bool
	unopenedChecks int
}

// ready makes this worker the execution's only writer, with its files in place.
func (l *lease) ready(ctx context.Context) error {
	err := l.own(ctx)
	if err == nil && l.claim.Branch != nil {
		err = l.follow(ctx)
	}
	if known, ok := errors.AsType[*temporal.ApplicationError](err); ok && known.Type() == protocol.Abandoned {
		l.vacated = true
	}
	return err
}

func (l *lease) own(ctx context.Context) error {
	if l.site != nil {
		if err := l.mirror.Check(ctx); !errors.Is(err, mirror.ErrFenced) {
			return err
		}
		l.close()
	}
	// A task that has been given up on must not take the execution from its successor.
	if err := activity.GetClient(ctx).RecordActivityHeartbeat(ctx, activity.GetInfo(ctx).TaskToken); err != nil {
		return errors.Join(execution.ErrTakenOver, err)
	}
	err := l.open(ctx)
	if err != nil {
		l.close()
	}
	if errors.Is(err, mirror.ErrNone) {
		l.vacated = true
		return protocol.FailRun("The store no longer has this execution. It was cleaned up, or this worker has another --store than the others")
	}
	return takenOver(err)
}

func (l *lease) open(ctx context.Context) error {
	if err := os.MkdirAll(l.dir.State(), 0o700); err != nil {
		return err
	}
	lock, err := l.dir.Lock()
	if err != nil {
		return err
	}
	l.closers = append(l.closers, lock.Release)
	// The marker says that the workspace is as this folder's record left it.
	marker := filepath.Join(l.dir.State(), "in-place")
	inPlace := os.Remove(marker) == nil
	var moved bool
	if l.claim.Branch != nil {
		moved, err = l.openGuest(ctx)
	} else {
		l.mirror = mirror.New(l.Store, l.key, l.dir.State())
		moved, err = l.mirror.Claim(ctx)
	}
	if err != nil {
		return err
	}
	meta, err := l.dir.Meta()
	if err != nil {
		return err
	}
	site, err := l.openSite(meta, lock)
	if err != nil {
		return err
	}
	if moved || !inPlace {
		if err := l.moveIn(ctx, site); err != nil {
			return err
		}
	}
	if l.claim.Branch != nil {
		err = l.linkData(ctx, meta)
	} else {
		err = l.fetchData(ctx, l.dir, meta)
	}
	if err != nil {
		return err
	}
	if err := os.WriteFile(marker, nil, 0o644); err != nil {
		return err
	}
	l.site = site
	l.keepPushing()
	l.Log.Info("execution opened", "execution", l.key, "moved", moved)
	return nil
}

func (l *lease) openSite(meta execution.Meta, lock *execution.Lock) (*execution.Handle, error) {
	opts := execution.OpenOptions{Lock: lock, Meta: &meta, Remote: l, Branch: l.claim.Branch}
	if l.claim.Branch != nil {
		opts.Whole = &execution.Handle{Dir: l.replica.dir, Record: l.replica.record, Repo: l.replica.repo}
	}
	site, err := execution.Open(l.dir, opts)
	if err != nil {
		return nil, err
	}
	l.closers = append(l.closers, site.Close)
	l.objects = site.Objects
	site.StopBranches = l.stopBranches
	return site, nil
}

func (m *member) fetchData(ctx context.Context, dir execution.Dir, meta execution.Meta) error {
	if err := os.MkdirAll(dir.Workspace(), 0o755); err != nil || dir.HasInput() {
		return err
	} else if meta.Data == "" {
		return os.Mkdir(dir.Input(), 0o755)
	}
	if err := upload.FetchTree(ctx, m.Store, meta.Data, dir.Input()); err != nil {
		return fmt.Errorf("fetch the data: %w", err)
	}
	return nil
}

// moveIn brings the files and the conversation as they were last saved.
func (l *lease) moveIn(ctx context.Context, site *execution.Handle) error {
	workspace := l.dir.BranchDir(site.BranchDir).Workspace()
	t := site.Record.Current()
	if t.Saved != "" {
		if _, err := site.Repo.Restore(ctx, t.Saved); err != nil {
			return fmt.Errorf("restore the workspace: %w", err)
		}
	}
	for _, path := range t.Unsaved {
		if _, err := os.Lstat(filepath.Join(workspace, path)); err != nil {
			site.Missing = append(site.Missing, path)
		}
	}
	if t.Worker == l.Name {
		return nil
	}
	if err := site.Record.Emit(event.Info{Message: "Running on the worker " + l.Name}); err != nil {
		return err
	}
	return site.Record.Update(func(t *record.Current) { t.Worker = l.Name })
}

// keepPushing lets people follow the journal, and stops the work if another writer has taken over.
func (l *lease) keepPushing() {
	ctx, cancel := context.WithCancel(context.Background())
	done, m := make(chan struct{}), l.mirror
	l.closers = append(l.closers, func() error {
		cancel()
		<-done
		return nil
	})
	go func() {
		defer close(done)
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Second):
			}
			// Any other error comes again at the activity's own push.
			if errors.Is(m.Push(ctx), mirror.ErrFenced) || l.isOrphan(ctx) {
				l.turn.replace(nil)
				return
			}
		}
	}()
}

func (l *lease) close() {
	for _, closer := range slices.Backward(l.closers) {
		if err := closer(); err != nil {
			l.Log.Warn("could not close an execution", "execution", l.key, "error", err)
		}
	}
	l.site, l.closers = nil, nil
}

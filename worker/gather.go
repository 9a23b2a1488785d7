package worker

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/storage/bucket"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
	"github.com/hankloom/hankloom/internal/sys/paths"
)

// Gather implements execution.Remote.
func (l *lease) Gather(ctx context.Context) error {
	if l.replica != nil {
		return l.replica.refresh(ctx)
	}
	return l.gatherAll(ctx, false)
}

// stopBranches takes their mirrors from the guests, which stops them as a takeover would.
func (l *lease) stopBranches(ctx context.Context) error {
	if l.replica != nil {
		return nil
	}
	return l.gatherAll(ctx, true)
}

func (l *lease) guestCopy(name string) execution.Dir {
	return execution.Dir(filepath.Join(l.dir.State(), "guests", name))
}

func (l *lease) gatherAll(ctx context.Context, stop bool) error {
	names, err := l.mirror.Active(ctx)
	if err != nil || len(names) == 0 {
		return err
	}
	// A guest that is stopped must find that its run is over.
	if err := l.Push(ctx); err != nil {
		return err
	}
	err = bucket.Each(ctx, names, func(ctx context.Context, name string) (err error) {
		m := mirror.NewBranch(l.Store, l.key, name, l.guestCopy(name).State())
		if stop {
			_, err = m.Claim(ctx)
			return err
		}
		return m.Pull(ctx, mirror.All)
	})
	if err != nil {
		return err
	}
	var ended []string
	for _, name := range names {
		if over, err := l.gather(ctx, name); err != nil {
			return err
		} else if over || stop {
			ended = append(ended, name)
		}
	}
	if err := errors.Join(l.Refresh(ctx), l.Push(ctx)); err != nil {
		return err
	}
	for _, name := range ended {
		if err := l.mirror.Retire(ctx, name); err != nil {
			return err
		}
		if err := errors.Join(l.site.Record.Forget(name), execution.RemoveAll(string(l.guestCopy(name)))); err != nil {
			return err
		}
	}
	return nil
}

// gather takes in one guest: content first, and the record that names it last.
func (l *lease) gather(ctx context.Context, name string) (ended bool, err error) {
	guest, site := l.guestCopy(name), l.site
	mark := site.Record.Current().Gathered[name].Checkpoints
	if paths.Exists(guest.Shadow().Git) {
		repo, err := checkpoint.OpenReadOnly(guest.Shadow().Git)
		if err != nil {
			return false, err
		}
		mark, err = site.Repo.Adopt(ctx, repo, mark)
		if err = errors.Join(err, repo.Close()); err != nil {
			return false, err
		}
	}
	// Branches may give their sentinels one file, so each guest's are kept apart.
	if err := errors.Join(l.copyLogs(guest.Run(""), l.dir.Run("")), l.copyLogs(guest.Sentinels(), filepath.Join(l.dir.Sentinels(), "branches", name))); err != nil {
		return false, err
	}
	theirs, err := site.Record.Gather(name, guest.State(), mark)
	return theirs.BranchEnded, err
}

func (l *lease) copyLogs(from, to string) error {
	return filepath.WalkDir(from, func(path string, d fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil || d.IsDir() {
			return err
		}
		return l.copyLog(path, to+strings.TrimPrefix(path, from))
	})
}

// copyLog adds to a copy what it lacks. A file that is not a log is replaced when it has changed.
func (l *lease) copyLog(from, to string) error {
	source, err := os.Stat(from)
	if err != nil {
		return err
	}
	var offset int64
	if target, err := os.Stat(to); err == nil && target.Size() == source.Size() && !source.ModTime().After(target.ModTime()) {
		return nil
	} else if err == nil && filepath.Ext(from) == ".log" && target.Size() <= source.Size() {
		offset = target.Size()
	}
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer l.Follow(to)
	_, err = io.Copy(io.NewOffsetWriter(out, offset), io.NewSectionReader(in, offset, source.Size()-offset))
	return errors.Join(err, out.Truncate(source.Size()), out.Close())
}

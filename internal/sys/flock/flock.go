// Package flock takes the kernel's lock on an open file or folder. The lock ends
// when every copy of the descriptor is closed, so a process that dies holds none.
//
// NFS gives an exclusive lock only on a file that is open for writing, which a folder
// never is, and a shared one only on what is open for reading.
package flock

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Mode says whether others may hold the lock at the same time.
type Mode int

const (
	// Exclusive keeps every other holder out.
	Exclusive Mode = unix.LOCK_EX
	// Shared keeps out only an exclusive holder.
	Shared Mode = unix.LOCK_SH
)

// ErrBusy means that someone else held the lock for the whole wait.
var ErrBusy error = unix.EWOULDBLOCK

// The kernel's own wait cannot be cancelled, so a waiter asks again at this interval.
const interval = 10 * time.Millisecond

// Lock waits for the lock, or returns ctx's error. It takes a free lock even when ctx has ended.
func Lock(ctx context.Context, f *os.File, mode Mode) error {
	for {
		err := unix.Flock(int(f.Fd()), int(mode)|unix.LOCK_NB)
		if err == nil {
			return nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) && !errors.Is(err, unix.EINTR) {
			return &os.PathError{Op: "lock", Path: f.Name(), Err: err}
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		select {
		case <-time.After(interval):
		case <-ctx.Done():
		}
	}
}

// LockWithin waits for the lock for as long as patience, and then returns ErrBusy.
// With no patience it tries once.
func LockWithin(f *os.File, mode Mode, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	err := Lock(ctx, f, mode)
	if errors.Is(err, context.DeadlineExceeded) {
		return ErrBusy
	}
	return err
}

// Hold creates the file at path if need be, and waits for an exclusive lock on it.
func Hold(ctx context.Context, path string) (release func(), err error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	if err := Lock(ctx, f, Exclusive); err != nil {
		_ = f.Close()
		return nil, err
	}
	return func() {
		// Closing is not enough while a child that is being started shares the file.
		_ = unix.Flock(int(f.Fd()), unix.LOCK_UN)
		_ = f.Close()
	}, nil
}

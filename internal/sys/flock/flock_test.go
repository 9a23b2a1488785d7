package flock

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func open(t *testing.T, path string) *os.File {
	f, err := os.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func TestOnlySharedLocksAreHeldTogether(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, LockWithin(open(t, dir), Shared, 0))
	require.NoError(t, LockWithin(open(t, dir), Shared, 0))
	require.ErrorIs(t, LockWithin(open(t, dir), Exclusive, 0), ErrBusy)
	require.ErrorIs(t, LockWithin(open(t, dir), Exclusive, 30*time.Millisecond), ErrBusy)
}

func TestAWaitEndsWithItsContextOrWithTheRelease(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	release, err := Hold(t.Context(), path)
	require.NoError(t, err)

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = Hold(ended, path)
	require.ErrorIs(t, err, context.Canceled)

	waiter := open(t, path)
	taken := make(chan error)
	go func() { taken <- Lock(t.Context(), waiter, Exclusive) }()
	release()
	require.NoError(t, <-taken)
	require.ErrorIs(t, LockWithin(open(t, path), Shared, 0), ErrBusy)
}

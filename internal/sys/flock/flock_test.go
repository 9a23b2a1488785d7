package flock

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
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

func TestAFileHasOneHolderAtATimeAndGoesWithTheLast(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	var holders atomic.Int32
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			f, err := Create(path, time.Hour)
			if !assert.NoError(t, err) {
				return
			}
			assert.EqualValues(t, 1, holders.Add(1))
			assert.True(t, IsHeld(path))
			_, err = Create(path, 2*interval)
			assert.ErrorIs(t, err, ErrBusy)
			holders.Add(-1)
			assert.NoError(t, f.Release())
		})
	}
	all.Wait()
	require.NoFileExists(t, path)
}

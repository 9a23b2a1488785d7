package odb

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/hankloom/hankloom/internal/sys/flock"
)

// Lock waits until no other Store, in this process or another, is writing. The
// system drops the lock when its holder dies.
func (s *Store) Lock(ctx context.Context) (unlock func(), err error) {
	unlock, err = flock.Hold(ctx, filepath.Join(s.dir, "hankloom-writer"))
	if err != nil {
		return nil, fmt.Errorf("wait for the other writer of %s: %w", s.dir, err)
	}
	return unlock, nil
}

// Package mirror keeps a copy of an execution's state folder in the shared
// store, from which another worker can go on.
//
// The copy is a numbered log of commits. Each is created only if its number is
// free, so a writer whose next number was taken by a claim can write no more.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/storage/bucket"
)

var (
	// ErrNone means that the store has no such execution, or that it was deleted.
	ErrNone = errors.New("the store has no such execution")
	// ErrExists means that the store has, or once had, an execution with that key.
	ErrExists = fmt.Errorf("the execution is %w", bucket.ErrExists)
	// ErrFenced means that this mirror is not the execution's writer.
	ErrFenced = errors.New("another worker has taken over the execution")
)

// Mirror ties a local folder to an execution in the store. It is safe for
// concurrent use.
type Mirror struct {
	log     storedLog
	dir     string
	watched watchList

	turn   chan struct{} // held to push, pull or claim; guards writer
	writer *writer       // nil unless this mirror is the writer, as far as it knows
}

// New returns the mirror of an execution in dir, its .hankweave folder.
func New(b bucket.Bucket, execution, dir string) *Mirror {
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	return &Mirror{log: storedLog{bucket: b, execution: execution}, dir: dir, turn: make(chan struct{}, 1)}
}

func (m *Mirror) path(name string) string { return filepath.Join(m.dir, name) }

// inTurn runs do while no other call on this mirror does.
func (m *Mirror) inTurn(ctx context.Context, do func() error) error {
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
		return do()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// List returns the sorted keys of the executions that start with prefix.
func List(ctx context.Context, b bucket.Bucket, prefix string) ([]string, error) {
	folders, err := b.List(ctx, executionsFolder)
	if err != nil {
		return nil, err
	}
	deleted, err := b.List(ctx, deletedFolder)
	if err != nil {
		return nil, err
	}
	var keys []string
	for _, folder := range folders {
		key, ok := strings.CutSuffix(folder, "/")
		if _, gone := slices.BinarySearch(deleted, key); ok && !gone && strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys, nil
}

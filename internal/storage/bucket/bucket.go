// Package bucket is the store that a pool of workers shares: a directory or an
// S3 bucket. Objects are created once and never changed.
package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"
)

var (
	// ErrExists means that a key already has an object, which was left as it was.
	ErrExists = errors.New("already in the store")
	// ErrNotFound means that the store was reached, and has no such object.
	ErrNotFound = errors.New("not in the store")
	// ErrDamaged means that stored bytes are not the ones that were written.
	ErrDamaged = errors.New("damaged in the store; put it back from a backup")
)

// Bucket holds objects under keys, which are names joined by slashes. It is
// safe for concurrent use.
type Bucket interface {
	// Create stores the whole content durably, or nothing. Of several callers
	// with one key, in any processes, all but one get ErrExists.
	Create(ctx context.Context, key string, content Content) error
	// Read streams an object from offset on, or gives ErrNotFound.
	Read(ctx context.Context, key string, offset int64) (io.ReadCloser, error)
	// Has reports whether a key has an object.
	Has(ctx context.Context, key string) (bool, error)
	// List returns the sorted names directly in a folder. Those of folders end in a slash.
	List(ctx context.Context, folder string) ([]string, error)
	// Delete removes an object, if there is one.
	Delete(ctx context.Context, key string) error
}

// permanent marks an error that waiting will not mend.
type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// CheckName refuses a name that cannot be one part of a key.
func CheckName(name string) error {
	if name == "" || name[0] == '.' || len(name) > 255 || !utf8.ValidString(name) ||
		strings.ContainsAny(name, `/\`) || strings.ContainsFunc(name, unicode.IsControl) {
		return permanent{fmt.Errorf("%q cannot be a name in the store: use 1 to 255 bytes of text, with no slash and no dot at the start", name)}
	}
	return nil
}

func checkKey(key string) error {
	for name := range strings.SplitSeq(key, "/") {
		if err := CheckName(name); err != nil {
			return err
		}
	}
	return nil
}

// Each calls do for every item, enough at once to hide the store's latency. It
// stops at the first error.
func Each[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for _, item := range items {
		group.Go(func() error {
			if err := groupCtx.Err(); err != nil {
				return err
			}
			return do(groupCtx, item)
		})
	}
	return group.Wait()
}

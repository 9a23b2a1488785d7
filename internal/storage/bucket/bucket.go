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
//
// ErrExists and ErrNotFound are answers. An error is permanent if it is about a
// malformed key, the content's source (such as ErrChanged), permissions, or a
// request that the service refuses. Any other may be an outage, and says nothing
// of whether the request took effect; Retrying waits those out.
type Bucket interface {
	// Create stores the whole content durably, or nothing. Of several callers
	// with one key, in any processes, all but one get ErrExists. It is safe to
	// repeat, but a repeat may get ErrExists for its own object; Retrying tells
	// the two apart by the content.
	Create(ctx context.Context, key string, content Content) error
	// Read streams an object from offset on, or gives ErrNotFound. An offset past
	// the end gives no bytes. It may be repeated, as may Has and List.
	Read(ctx context.Context, key string, offset int64) (io.ReadCloser, error)
	// Has reports whether a key has an object. A store that is out of reach is an error, never false.
	Has(ctx context.Context, key string) (bool, error)
	// List returns the sorted names directly in a folder. Those of folders end in
	// a slash. A folder that does not exist is empty.
	List(ctx context.Context, folder string) ([]string, error)
	// Delete removes an object. One that is absent is no error, so it may be repeated.
	Delete(ctx context.Context, key string) error
}

// permanent marks an error that waiting will not mend.
type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// CheckName refuses a name that cannot be one part of a key.
func CheckName(name string) error {
	if name == "" || name[0] == '.' || len(name) > 255 || !utf8.ValidString(name) ||
		strings.ContainsAny(name, `/\`) || strings.ContainsFunc(name, unicode.IsControl) {
		return permanent{fmt.Errorf("%q cannot be a name in the store: "+
			"use 1 to 255 bytes of text, with no slash and no dot at the start", name)}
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

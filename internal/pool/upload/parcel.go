// Package upload carries through the shared store what goes in before an
// execution exists: a bundle's objects and the input data.
//
// A parcel is a set of objects, each stored once under its hash, and named
// after one of them. It stays for as long as someone uses it.
package upload

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/storage/bucket"
	"github.com/hankloom/hankloom/internal/storage/objects"
	"github.com/hankloom/hankloom/internal/sys/durable"
)

var objectID = regexp.MustCompile(`^[0-9a-f]{64}$`)

func objectKey(id string) string { return "objects/" + id }

// parcelKey has the list of a parcel's objects, once they are all in the store.
func parcelKey(id string) string { return "parcels/" + id }

func checkIDs(ids ...string) error {
	for _, id := range ids {
		if !objectID.MatchString(id) {
			return fmt.Errorf("%q is not an object id", id)
		}
	}
	return nil
}

// putList stores a list of ids, unless the key has one.
func putList(ctx context.Context, b bucket.Bucket, key string, ids []string) error {
	return unlessExists(bucket.Put(ctx, b, key, []byte(strings.Join(ids, "\n"))))
}

func getList(ctx context.Context, b bucket.Bucket, key string) ([]string, error) {
	data, err := bucket.Get(ctx, b, key)
	if err != nil {
		return nil, err
	}
	ids := strings.Fields(string(data))
	return ids, checkIDs(ids...)
}

func objectsOf(ctx context.Context, b bucket.Bucket, id string) ([]string, error) {
	if err := checkIDs(id); err != nil {
		return nil, err
	}
	return getList(ctx, b, parcelKey(id))
}

func unlessExists(err error) error {
	if errors.Is(err, bucket.ErrExists) {
		return nil
	}
	return err
}

// send stores the objects that are missing, and then the parcel.
func send(ctx context.Context, b bucket.Bucket, id string, objects []string, user string, content func(id string) (bucket.Content, error)) error {
	objects = slices.Compact(slices.Sorted(slices.Values(append([]string{id}, objects...))))
	if err := checkIDs(objects...); err != nil {
		return err
	}
	if whole, err := hold(ctx, b, id, objects, user); whole || err != nil {
		return err
	}
	if err := bucket.Each(ctx, objects, func(ctx context.Context, id string) error {
		if has, err := b.Has(ctx, objectKey(id)); has || err != nil {
			return err
		}
		c, err := content(id)
		if err != nil {
			return err
		}
		return unlessExists(b.Create(ctx, objectKey(id), c))
	}); err != nil {
		return err
	}
	return putList(ctx, b, parcelKey(id), objects)
}

// SendObjects stores objects as the parcel id, which user then uses.
func SendObjects(ctx context.Context, b bucket.Bucket, id string, from objects.Dir, objects []string, user string) error {
	return send(ctx, b, id, objects, user, func(id string) (bucket.Content, error) {
		return bucket.Measure(func() (io.ReadCloser, error) { return from.Open(ctx, id) })
	})
}

// FetchObjects puts the objects of a parcel in a local store. If that has them
// all, it makes one request.
func FetchObjects(ctx context.Context, b bucket.Bucket, id string, to objects.Dir) error {
	objects, err := objectsOf(ctx, b, id)
	if err != nil {
		return err
	}
	fetch := func(ctx context.Context, id string) error {
		if r, err := to.Open(ctx, id); err == nil {
			return r.Close()
		}
		f, err := os.CreateTemp(string(to), durable.TempPrefix+"*")
		if err != nil {
			return err
		}
		defer durable.Discard(f)
		if err := bucket.Fetch(ctx, b, objectKey(id), id, f); err != nil {
			return err
		}
		if _, err := f.Seek(0, io.SeekStart); err != nil {
			return err
		}
		_, err = to.Put(ctx, f)
		return err
	}
	// The one that names the others comes last.
	if err := bucket.Each(ctx, slices.DeleteFunc(objects, func(o string) bool { return o == id }), fetch); err != nil {
		return err
	}
	return fetch(ctx, id)
}

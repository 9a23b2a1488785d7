package buckettest

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hankloom/hankloom/internal/storage/bucket"
)

// Suite is tests by name, each of which is given an empty store.
type Suite map[string]func(*testing.T, bucket.Bucket)

// Run runs the tests against a directory and against S3. Since that service is
// slow to start, tests that need its URL can share it as onlyS3.
func (s Suite) Run(t *testing.T, onlyS3 ...func(t *testing.T, url string)) {
	run := func(t *testing.T, location func(t *testing.T, name string) string) {
		for _, name := range slices.Sorted(maps.Keys(s)) {
			t.Run(name, func(t *testing.T) { s[name](t, Open(t, location(t, name))) })
		}
	}
	t.Run("dir", func(t *testing.T) {
		run(t, func(t *testing.T, _ string) string { return t.TempDir() })
	})
	t.Run("s3", func(t *testing.T) {
		url, env := S3(t)
		Setenv(t, env)
		run(t, func(_ *testing.T, name string) string { return strings.Replace(url, "?", "/"+name+"?", 1) })
		for _, test := range onlyS3 {
			test(t, url)
		}
	})
}

// Open opens a store, or fails the test.
func Open(t testing.TB, location string) bucket.Bucket {
	t.Helper()
	b, err := bucket.Open(t.Context(), location)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// Keys returns every key in the folders and below them.
func Keys(t testing.TB, b bucket.Bucket, folders ...string) []string {
	t.Helper()
	var keys []string
	for _, folder := range folders {
		names, err := b.List(t.Context(), folder)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range names {
			if below, ok := strings.CutSuffix(name, "/"); ok {
				keys = append(keys, Keys(t, b, folder+"/"+below)...)
			} else {
				keys = append(keys, folder+"/"+name)
			}
		}
	}
	return keys
}

// Damage flips the last byte of an object.
func Damage(t testing.TB, b bucket.Bucket, key string) {
	t.Helper()
	r, err := b.Read(t.Context(), key, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	data, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	data[len(data)-1] ^= 1
	if err := b.Delete(t.Context(), key); err != nil {
		t.Fatal(err)
	}
	if err := b.Create(t.Context(), key, bucket.Bytes(data)); err != nil {
		t.Fatal(err)
	}
}

// Spy is a Bucket that notes its requests, as "create KEY", "read KEY", "has
// KEY", "list FOLDER" and "delete KEY".
type Spy struct {
	bucket.Bucket
	// Before and After, if set, are called around each request. An error from
	// Before stops the request, and one from After replaces its reply.
	Before, After func(request string) error

	mu       sync.Mutex
	requests []string
}

// Take returns the requests that start with prefix, and forgets them all.
func (s *Spy) Take(prefix string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return slices.DeleteFunc(requests, func(r string) bool { return !strings.HasPrefix(r, prefix) })
}

func (s *Spy) around(request string, do func() error) error {
	s.mu.Lock()
	s.requests = append(s.requests, request)
	s.mu.Unlock()
	if s.Before != nil {
		if err := s.Before(request); err != nil {
			return err
		}
	}
	err := do()
	if s.After != nil {
		if err := s.After(request); err != nil {
			return err
		}
	}
	return err
}

// Create implements bucket.Bucket.
func (s *Spy) Create(ctx context.Context, key string, content bucket.Content) error {
	return s.around("create "+key, func() error { return s.Bucket.Create(ctx, key, content) })
}

// Read implements bucket.Bucket.
func (s *Spy) Read(ctx context.Context, key string, offset int64) (r io.ReadCloser, err error) {
	err = s.around("read "+key, func() error {
		r, err = s.Bucket.Read(ctx, key, offset)
		return err
	})
	return r, err
}

// Has implements bucket.Bucket.
func (s *Spy) Has(ctx context.Context, key string) (has bool, err error) {
	err = s.around("has "+key, func() error {
		has, err = s.Bucket.Has(ctx, key)
		return err
	})
	return has, err
}

// List implements bucket.Bucket.
func (s *Spy) List(ctx context.Context, folder string) (names []string, err error) {
	err = s.around("list "+folder, func() error {
		names, err = s.Bucket.List(ctx, folder)
		return err
	})
	return names, err
}

// Delete implements bucket.Bucket.
func (s *Spy) Delete(ctx context.Context, key string) error {
	return s.around("delete "+key, func() error { return s.Bucket.Delete(ctx, key) })
}

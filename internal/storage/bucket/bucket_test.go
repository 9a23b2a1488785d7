package bucket_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hankloom/hankloom/internal/storage/bucket"
	"github.com/hankloom/hankloom/internal/testing/buckettest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantErr(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func wantText(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func text(s string) bucket.Content { return bucket.Bytes([]byte(s)) }

func read(t *testing.T, b bucket.Bucket, key string, offset int64) string {
	t.Helper()
	r, err := b.Read(t.Context(), key, offset)
	must(t, err)
	defer r.Close()
	data, err := io.ReadAll(r)
	must(t, err)
	return string(data)
}

func TestBucket(t *testing.T) {
	buckettest.Suite{
		"objects": func(t *testing.T, b bucket.Bucket) {
			ctx := t.Context()
			_, err := b.Read(ctx, "a/one", 0)
			wantErr(t, err, bucket.ErrNotFound)
			objects := map[string]string{"a/one": "first", "a/empty": "", "a/b/two": "second", "a/é +%2F@#?": "odd", "ab": "beside"}
			for key, content := range objects {
				must(t, b.Create(ctx, key, text(content)))
				wantErr(t, b.Create(ctx, key, text("other")), bucket.ErrExists)
				if has, err := b.Has(ctx, key); !has || err != nil || read(t, b, key, 0) != content {
					t.Errorf("%s is not as it was created (%v)", key, err)
				}
			}
			if got := read(t, b, "a/one", 2) + read(t, b, "a/one", 5); got != "rst" {
				t.Errorf("read %q from offsets", got)
			}
			if names, err := b.List(ctx, "a"); err != nil || !slices.Equal(names, []string{"b/", "empty", "one", "é +%2F@#?"}) {
				t.Errorf("listed %q, %v", names, err)
			}
			for key := range objects {
				must(t, errors.Join(b.Delete(ctx, key), b.Delete(ctx, key)))
				if has, err := b.Has(ctx, key); has || err != nil {
					t.Errorf("%s is still there (%v)", key, err)
				}
			}
			if keys := buckettest.Keys(t, b, "a"); keys != nil {
				t.Errorf("left %q", keys)
			}
		},
		"one-winner": func(t *testing.T, b bucket.Bucket) {
			b = bucket.Retrying(b, nil)
			for round := range 3 { // few, because SeaweedFS has each loser wait a second
				key, errs := fmt.Sprint("race/", round), make([]error, 3)
				var wg sync.WaitGroup
				for i := range errs {
					wg.Go(func() { errs[i] = b.Create(t.Context(), key, text(fmt.Sprint(i))) })
				}
				wg.Wait()
				for i, err := range errs {
					if read(t, b, key, 0) == fmt.Sprint(i) {
						must(t, err)
					} else {
						wantErr(t, err, bucket.ErrExists)
					}
				}
			}
		},
		"large": func(t *testing.T, b bucket.Bucket) {
			if testing.Short() {
				t.Skip("writes 40 MiB")
			}
			data := make([]byte, 20<<20) // enough for a multipart upload
			rand.Read(data)
			content := bucket.Bytes(data)
			must(t, b.Create(t.Context(), "big", content))
			wantErr(t, b.Create(t.Context(), "big", bucket.Bytes(data[1:])), bucket.ErrExists)
			must(t, bucket.Fetch(t.Context(), bucket.Retrying(b, nil), "big", content.Sum, io.Discard))
		},
		"changed-content": func(t *testing.T, b bucket.Bucket) {
			for _, size := range []int{10, 20 << 20} {
				content := bucket.Bytes(make([]byte, size))
				content.Sum = text("what was hashed").Sum
				wantErr(t, bucket.Retrying(b, nil).Create(t.Context(), "k", content), bucket.ErrChanged)
				if has, err := b.Has(t.Context(), "k"); has || err != nil {
					t.Fatalf("stored %d wrong bytes (%v)", size, err)
				}
			}
		},
		"damage": func(t *testing.T, b bucket.Bucket) {
			must(t, bucket.Put(t.Context(), b, "k", []byte("two\nlines")))
			if data, err := bucket.Get(t.Context(), b, "k"); err != nil || !bytes.Equal(data, []byte("two\nlines")) {
				t.Fatalf("got %q, %v", data, err)
			}
			buckettest.Damage(t, b, "k")
			_, err := bucket.Get(t.Context(), b, "k")
			wantErr(t, err, bucket.ErrDamaged)
		},
		"bad-keys": func(t *testing.T, b bucket.Bucket) {
			for _, key := range []string{"", "../x", "a//b", "/a", "a/.b", "a\nb"} {
				wantText(t, bucket.Retrying(b, nil).Create(t.Context(), key, text("x")), "cannot be a name")
			}
		},
	}.Run(t, testS3Faults)
}

func TestOpenDirectory(t *testing.T) {
	root := filepath.Join(t.TempDir(), "the store")
	must(t, buckettest.Open(t, root).Create(t.Context(), "k", text("v")))
	if got := read(t, buckettest.Open(t, (&url.URL{Scheme: "file", Path: root}).String()), "k", 0); got != "v" {
		t.Errorf("read %q through the URL", got)
	}
	must(t, os.WriteFile(filepath.Join(root, "hankloom-format"), []byte("99\n"), 0o644))
	for location, want := range map[string]string{
		root:                           "upgrade Hankloom",
		filepath.Join(root, "no", "x"): "mount it or create it",
		filepath.Join(root, "k"):       "not a directory",
		"":                             "no store was named",
		"gs://bucket":                  "s3://bucket/prefix",
		"file://relative/path":         "file:///path",
		"s3:///prefix":                 "s3://bucket/prefix",
		"s3://key:secret@bucket":       "no credentials",
		"s3://bu cket":                 "malformed",
	} {
		_, err := bucket.Open(t.Context(), location)
		wantText(t, err, want)
	}
}

func testS3Faults(t *testing.T, location string) {
	open := func(location string) error {
		_, err := bucket.Open(t.Context(), location)
		return err
	}
	wantText(t, open(location+"&colour=red"), `"colour"`)
	wantText(t, open(strings.Replace(location, "region=us-east-1&", "", 1)), "AWS_REGION")
	wantText(t, open(strings.Replace(location, "s3://hankloom", "s3://absent", 1)), "bucket does not exist")
	t.Run("wrong secret", func(t *testing.T) {
		t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
		wantText(t, open(location), "credentials were refused")
	})
	t.Run("lost reply", func(t *testing.T) {
		parsed, err := url.Parse(location)
		must(t, err)
		endpoint, err := url.Parse(parsed.Query().Get("endpoint"))
		must(t, err)
		proxy, lost := httputil.NewSingleHostReverseProxy(endpoint), atomic.Bool{}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/lost") && !lost.Swap(true) {
				proxy.ServeHTTP(httptest.NewRecorder(), r)
				panic(http.ErrAbortHandler)
			}
			proxy.ServeHTTP(w, r)
		}))
		defer server.Close()
		outages := 0
		b := bucket.Retrying(buckettest.Open(t, strings.Replace(location, endpoint.String(), server.URL, 1)), func(error) { outages++ })
		must(t, b.Create(t.Context(), "lost", text("ours")))
		if outages != 1 {
			t.Errorf("heard of %d outages", outages)
		}
	})
}

func TestOpenRefusesUnconditionalWrites(t *testing.T) {
	buckettest.Setenv(t, buckettest.Env())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprintln(w, 1)
		}
	}))
	defer server.Close()
	location := "s3://b?region=r&use_path_style=true&endpoint=" + server.URL
	_, err := bucket.Open(t.Context(), location)
	wantText(t, err, "ignores conditional writes")
}

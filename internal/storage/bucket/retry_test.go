package bucket_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/hankloom/hankloom/internal/storage/bucket"
	"github.com/hankloom/hankloom/internal/testing/buckettest"
)

var errDown = errors.New("connection reset")

func TestUnmountedShareIsAnOutage(t *testing.T) {
	for _, mountPointStays := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			root := filepath.Join(t.TempDir(), "share")
			var outages atomic.Int32
			b := bucket.Retrying(buckettest.Open(t, root), func(error) { outages.Add(1) })
			must(t, b.Create(t.Context(), "a/old", text("old")))
			must(t, os.Rename(root, root+".away"))
			if mountPointStays {
				must(t, os.Mkdir(root, 0o755))
			}
			for _, request := range []func(context.Context) error{
				func(ctx context.Context) error { return b.Create(ctx, "a/new", text("new")) },
				func(ctx context.Context) error { _, err := b.Read(ctx, "a/old", 0); return err },
				func(ctx context.Context) error { _, err := b.Has(ctx, "a/old"); return err },
				func(ctx context.Context) error { _, err := b.List(ctx, "a"); return err },
				func(ctx context.Context) error { return b.Delete(ctx, "a/old") },
			} {
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				err := request(ctx)
				cancel()
				wantErr(t, err, context.DeadlineExceeded)
				wantText(t, err, "is it mounted")
			}
			if names, err := os.ReadDir(root); len(names) > 0 || (err == nil) != mountPointStays {
				t.Fatalf("the root was touched: %v, %v", names, err)
			}
			var wg sync.WaitGroup
			wg.Go(func() {
				if err := b.Create(t.Context(), "a/new", text("new")); err != nil {
					t.Error(err)
				}
			})
			synctest.Wait()
			must(t, errors.Join(os.RemoveAll(root), os.Rename(root+".away", root)))
			wg.Wait()
			if got := read(t, b, "a/new", 0); got != "new" || outages.Load() != 1 {
				t.Errorf("read %q after hearing of %d outages", got, outages.Load())
			}
		})
	}
}

func TestLostReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner := buckettest.Open(t, t.TempDir())
		must(t, inner.Create(t.Context(), "theirs", text("theirs")))
		seen, outages := map[string]bool{}, 0
		b := bucket.Retrying(&buckettest.Spy{Bucket: inner, After: func(request string) error {
			if strings.HasPrefix(request, "create") && !seen[request] {
				seen[request] = true
				return errDown
			}
			return nil
		}}, func(error) { outages++ })
		must(t, b.Create(t.Context(), "ours", text("ours")))
		wantErr(t, b.Create(t.Context(), "theirs", text("ours")), bucket.ErrExists)
		if outages != 2 {
			t.Errorf("heard of %d outages, want 2", outages)
		}
	})
}

func TestHungRequestIsMadeAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var requests atomic.Int32
		b := bucket.Retrying(&buckettest.Spy{Bucket: buckettest.Open(t, t.TempDir()), Before: func(string) error {
			if requests.Add(1)%2 == 1 {
				<-t.Context().Done() // deaf to the request's own context
				return errDown
			}
			return nil
		}}, nil)
		must(t, b.Create(t.Context(), "k", text("v")))
		if got := read(t, b, "k", 0); got != "v" {
			t.Errorf("read %q", got)
		}
	})
}

// breaking ends every stream after three bytes.
type breaking struct{ bucket.Bucket }

func (b breaking) Read(_ context.Context, key string, offset int64) (io.ReadCloser, error) {
	if rest := key[offset:]; len(rest) > 3 {
		return io.NopCloser(io.MultiReader(strings.NewReader(rest[:3]), iotest.ErrReader(io.ErrUnexpectedEOF))), nil
	}
	return io.NopCloser(strings.NewReader(key[offset:])), nil
}

func TestBrokenStreamResumes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if got := read(t, bucket.Retrying(breaking{}, nil), "abcdefghijk", 1); got != "bcdefghijk" {
			t.Errorf("read %q", got)
		}
	})
}

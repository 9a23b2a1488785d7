package upload_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/pool/upload"
	"github.com/hankloom/hankloom/internal/storage/bucket"
	"github.com/hankloom/hankloom/internal/storage/objects"
	"github.com/hankloom/hankloom/internal/testing/buckettest"
)

func TestParcel(t *testing.T) {
	buckettest.Suite{
		"objects": testObjects, "tree": testTree, "file": testFile, "damage": testDamage,
		"foreign-paths": testForeignPaths, "release": testRelease, "send-during-release": testSendDuringRelease,
	}.Run(t)
}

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

// folder makes files that each hold their own name.
func folder(t *testing.T, names ...string) string {
	dir := t.TempDir()
	for _, name := range names {
		path := filepath.Join(dir, name)
		must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(name), 0o644)))
	}
	return dir
}

func describe(t *testing.T, dir string) map[string]string {
	found := map[string]string{}
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && path != dir {
			content, _ := os.ReadFile(path)
			link, _ := os.Readlink(path)
			found[path[len(dir)+1:]] = fmt.Sprint(info.Mode(), " ", string(content), link)
		}
		return err
	}))
	return found
}

func send(t *testing.T, b bucket.Bucket, path, owner string, skip ...string) string {
	t.Helper()
	id, err := upload.SendTree(t.Context(), b, path, skip, owner)
	must(t, err)
	return id
}

func wantTree(t *testing.T, b bucket.Bucket, id, like string) (dest string) {
	t.Helper()
	dest = filepath.Join(t.TempDir(), "new", "input")
	t.Cleanup(func() { _ = execution.RemoveAll(dest) })
	must(t, upload.FetchTree(t.Context(), b, id, dest))
	if diff := cmp.Diff(describe(t, like), describe(t, dest)); diff != "" {
		t.Fatalf("files (-want +got):\n%s", diff)
	}
	return dest
}

func testObjects(t *testing.T, b bucket.Bucket) {
	ctx, spy := t.Context(), &buckettest.Spy{Bucket: b}
	from, to := objects.Dir(t.TempDir()), objects.Dir(t.TempDir())
	var ids []string
	for _, content := range []string{"bundle", "prompt", "", "amended"} {
		id, err := from.Put(ctx, strings.NewReader(content))
		must(t, err)
		ids = append(ids, id)
	}
	wantErr(t, upload.FetchObjects(ctx, b, ids[0], to), bucket.ErrNotFound)
	must(t, upload.SendObjects(ctx, b, ids[0], from, ids[:3], "one"))
	must(t, upload.SendObjects(ctx, spy, ids[3], from, ids[1:], "one"))
	if sent := spy.Take("create objects/"); len(sent) != 1 {
		t.Errorf("sent %q, want only the new object", sent)
	}
	must(t, errors.Join(upload.FetchObjects(ctx, b, ids[0], to), upload.FetchObjects(ctx, b, ids[3], to)))
	if diff := cmp.Diff(describe(t, string(from)), describe(t, string(to))); diff != "" {
		t.Errorf("objects (-want +got):\n%s", diff)
	}
	must(t, upload.FetchObjects(ctx, spy, ids[0], to))
	if requests := spy.Take(""); len(requests) != 1 {
		t.Errorf("made the requests %q with nothing to fetch", requests)
	}
	buckettest.Damage(t, b, "objects/"+ids[1])
	wantErr(t, upload.FetchObjects(ctx, b, ids[0], objects.Dir(t.TempDir())), bucket.ErrDamaged)
}

func testTree(t *testing.T, b bucket.Bucket) {
	dir := folder(t, "run.sh", ".hidden", "locked/é\nfile", "out/result", "deep/out/kept", "old/.hankweave/execution-meta.json")
	at := func(name string) string { return filepath.Join(dir, name) }
	t.Cleanup(func() { _ = execution.RemoveAll(dir) })
	must(t, errors.Join(
		os.Chmod(at("run.sh"), 0o751), os.Chmod(at("locked"), 0o555), os.Mkdir(at("empty"), 0o700),
		os.Symlink("../nowhere", at("link")), os.Symlink("deep", at("shortcut")), syscall.Mkfifo(at("pipe"), 0o644),
	))
	_ = os.WriteFile(at("latin-\xe9"), nil, 0o644) // where the file system takes such a name
	id := send(t, b, dir, "one", "out")
	must(t, errors.Join(os.RemoveAll(at("out")), os.RemoveAll(at("old")), os.Remove(at("pipe"))))
	dest := wantTree(t, b, id, dir)

	spy := &buckettest.Spy{Bucket: b}
	if again := send(t, spy, dest, "two"); again != id || len(spy.Take("create objects/")) > 0 {
		t.Errorf("a copy was sent again, as %s", again)
	}
	must(t, errors.Join(upload.FetchTree(t.Context(), b, id, dest), upload.FetchTree(t.Context(), b, id, folder(t))))
	wantErr(t, upload.FetchTree(t.Context(), b, id, folder(t, "mine")), fs.ErrExist)

	empty := folder(t)
	wantTree(t, b, send(t, b, empty, "one"), empty)
}

func testFile(t *testing.T, b bucket.Bucket) {
	dir := folder(t, "data.csv")
	wantTree(t, b, send(t, b, filepath.Join(dir, "data.csv"), "one"), dir)

	spy := &buckettest.Spy{Bucket: b}
	spy.Before = func(string) error { return os.WriteFile(filepath.Join(dir, "data.csv"), []byte("edited"), 0o644) }
	must(t, os.WriteFile(filepath.Join(dir, "data.csv"), []byte("hashed"), 0o644))
	_, err := upload.SendTree(t.Context(), spy, dir, nil, "one")
	wantErr(t, err, bucket.ErrChanged)
}

func testDamage(t *testing.T, b bucket.Bucket) {
	id, parent := send(t, b, folder(t, "a", "b/c"), "one"), t.TempDir()
	for _, key := range buckettest.Keys(t, b, "objects") {
		buckettest.Damage(t, b, key)
		wantErr(t, upload.FetchTree(t.Context(), b, id, filepath.Join(parent, "input")), bucket.ErrDamaged)
		if left := describe(t, parent); len(left) > 0 {
			t.Errorf("a failed fetch left %q", left)
		}
		buckettest.Damage(t, b, key)
	}
}

func testForeignPaths(t *testing.T, b bucket.Bucket) {
	// In base64: "../x"; and "a", a link to "..", followed by "a/x".
	for _, listing := range []string{`[{"path": "Li4veA=="}]`, `[{"path": "YQ==", "link": "Li4="}, {"path": "YS94"}]`} {
		content, parent := bucket.Bytes([]byte(listing)), t.TempDir()
		must(t, b.Create(t.Context(), "objects/"+content.Sum, content))
		err := upload.FetchTree(t.Context(), b, content.Sum, filepath.Join(parent, "input"))
		if left := describe(t, parent); err == nil || len(left) > 0 {
			t.Errorf("%s gave %v and made %q", listing, err, left)
		}
	}
}

func testRelease(t *testing.T, b bucket.Bucket) {
	ctx := t.Context()
	first, second := folder(t, "shared", "first"), folder(t, "shared", "second")
	firstID, secondID := send(t, b, first, "one"), send(t, b, second, "one.two")
	must(t, errors.Join(upload.Use(ctx, b, firstID, "fork"), upload.Release(ctx, b, "one")))
	wantTree(t, b, firstID, first)

	down := errors.New("down")
	wantErr(t, upload.Release(ctx, &buckettest.Spy{Bucket: b, Before: func(request string) error {
		if strings.HasPrefix(request, "delete objects/") {
			return down
		}
		return nil
	}}, "fork"), down)
	must(t, upload.Release(ctx, b, "fork"))
	wantErr(t, upload.Use(ctx, b, firstID, "late"), bucket.ErrNotFound)
	wantTree(t, b, secondID, second)

	must(t, upload.Use(ctx, b, secondID, "three"))
	var both errgroup.Group
	both.Go(func() error { return upload.Release(ctx, b, "one.two") })
	both.Go(func() error { return upload.Release(ctx, b, "three") })
	must(t, both.Wait())
	if left := buckettest.Keys(t, b, "objects", "uploads", "uses", "dropped", "sweeps"); left != nil {
		t.Errorf("left %q", left)
	}
}

// The sender arrives when the release has already decided what to delete.
func testSendDuringRelease(t *testing.T, b bucket.Bucket) {
	dir := folder(t, "a", "b")
	id := send(t, b, dir, "old")
	var sender errgroup.Group
	waiting := make(chan struct{})
	goOn := sync.OnceFunc(func() { close(waiting) })
	must(t, upload.Release(t.Context(), &buckettest.Spy{Bucket: b, Before: func(request string) error {
		if strings.HasPrefix(request, "delete parcels/") {
			sender.Go(func() error {
				defer goOn()
				_, err := upload.SendTree(t.Context(), &buckettest.Spy{Bucket: b, After: func(request string) error {
					if strings.HasPrefix(request, "has ") {
						goOn()
					}
					return nil
				}}, dir, nil, "new")
				return err
			})
			<-waiting
		}
		return nil
	}}, "old"))
	must(t, sender.Wait())
	wantTree(t, b, id, dir)
}

func TestDeadSweepDoesNotBlockForGood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, dir := buckettest.Open(t, t.TempDir()), folder(t, "a")
		must(t, bucket.Put(t.Context(), b, "sweeps/dead", nil))
		wantTree(t, b, send(t, b, dir, "one"), dir)
		if left := buckettest.Keys(t, b, "sweeps"); left != nil {
			t.Errorf("left %q", left)
		}
	})
}

package bucket

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/sys/durable"
)

// dir is a Bucket in a folder. Who may use it is up to that folder's mode and
// the umask, since workers may run as different users.
type dir string

func openDir(root string) (Bucket, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	switch err := os.Mkdir(root, 0o700); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s does not exist; mount it or create it", filepath.Dir(root))
	case err == nil:
		if err := durable.SyncDir(filepath.Dir(root)); err != nil {
			return nil, err
		}
	case !errors.Is(err, fs.ErrExist):
		return nil, err
	}
	d := dir(root)
	if d.mounted() != nil {
		if err := d.link(formatKey, formatContent()); err != nil && !errors.Is(err, ErrExists) {
			return nil, err
		}
	}
	return d, nil
}

func (d dir) path(key string) string { return filepath.Join(string(d), key) }

// mounted looks for the format file, because an unmounted share leaves an
// empty folder in its place.
func (d dir) mounted() error {
	_, err := os.Stat(d.path(formatKey))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the store's folder %s is missing or empty; is it mounted?", d)
	}
	return err
}

// fault tells a missing object from a missing store.
func (d dir) fault(key string, err error) error {
	if _, ours := errors.AsType[permanent](err); ours {
		return err
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err := d.mounted(); err != nil {
			return err
		}
		return fmt.Errorf("%s is %w", key, ErrNotFound)
	case errors.Is(err, fs.ErrPermission):
		return permanent{err}
	}
	return err
}

func (d dir) Create(ctx context.Context, key string, content Content) error {
	if err := checkKey(key); err != nil {
		return err
	}
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := d.mounted(); err != nil {
			return d.fault(key, err)
		}
		// Not found means that a Delete took away the empty folder meanwhile.
		err := d.fault(key, d.link(key, content))
		if !errors.Is(err, ErrNotFound) {
			return err
		}
	}
}

// link writes a temporary file and gives it its name by a hard link, which,
// unlike a rename, fails when the name is taken.
func (d dir) link(key string, content Content) error {
	if err := d.mkdir(path.Dir(key)); err != nil {
		return err
	}
	src, err := content.source()
	if err != nil {
		return err
	}
	defer src.Close()
	target := d.path(key)
	temp := filepath.Join(filepath.Dir(target), durable.TempPrefix+rand.Text())
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer durable.Discard(f)
	if _, err := io.Copy(f, src); err != nil {
		return err
	}
	if err := f.Sync(); err != nil {
		return err
	}
	err = os.Link(temp, target)
	taken := errors.Is(err, fs.ErrExist)
	if err != nil && !taken {
		return err
	}
	// A name that was taken is synced too: its writer may have died first.
	if err := durable.SyncDir(filepath.Dir(target)); err != nil {
		return err
	}
	if taken && !sameFile(temp, target) { // NFS reports a link that it sent twice as taken
		return fmt.Errorf("%s is %w", key, ErrExists)
	}
	return nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// mkdir makes the folders below the root, and never the root.
func (d dir) mkdir(folder string) error {
	if _, err := os.Stat(d.path(folder)); !errors.Is(err, fs.ErrNotExist) || folder == "." {
		return err
	}
	if err := d.mkdir(path.Dir(folder)); err != nil {
		return err
	}
	if err := os.Mkdir(d.path(folder), 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return durable.SyncDir(d.path(path.Dir(folder)))
}

func (d dir) Read(_ context.Context, key string, offset int64) (io.ReadCloser, error) {
	if err := checkKey(key); err != nil {
		return nil, err
	}
	f, err := os.Open(d.path(key))
	if err != nil {
		return nil, d.fault(key, err)
	}
	if _, err := f.Seek(offset, io.SeekStart); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (d dir) Has(_ context.Context, key string) (bool, error) {
	if err := checkKey(key); err != nil {
		return false, err
	}
	_, err := os.Stat(d.path(key))
	return err == nil, unlessNotFound(d.fault(key, err))
}

func (d dir) List(_ context.Context, folder string) ([]string, error) {
	if err := checkKey(folder); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(d.path(folder))
	if err != nil {
		return nil, unlessNotFound(d.fault(folder, err))
	}
	var names []string
	for _, e := range entries {
		switch {
		case strings.HasPrefix(e.Name(), "."):
		case e.IsDir():
			names = append(names, e.Name()+"/")
		default:
			names = append(names, e.Name())
		}
	}
	slices.Sort(names)
	return names, nil
}

func (d dir) Delete(_ context.Context, key string) error {
	if err := checkKey(key); err != nil {
		return err
	}
	if err := os.Remove(d.path(key)); err != nil {
		return unlessNotFound(d.fault(key, err))
	}
	kept := d.prune(path.Dir(key))
	err := durable.SyncDir(d.path(kept))
	return unlessNotFound(d.fault(key, err))
}

// prune removes a folder and its parents while they are empty, and returns the first that stays.
func (d dir) prune(folder string) string {
	for folder != "." {
		if err := os.Remove(d.path(folder)); err != nil {
			break
		}
		folder = path.Dir(folder)
	}
	return folder
}

func unlessNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

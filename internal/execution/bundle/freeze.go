package bundle

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/storage/objects"
)

// Freeze puts every file that a checked hank refers to in the store.
func Freeze(ctx context.Context, s objects.Store, h *hank.Hank) ([]File, error) {
	modes, err := list(h)
	if err != nil {
		return nil, fmt.Errorf("store the hank's files: %w", err)
	}
	files := make([]File, len(modes))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16) // the time goes into waiting for the disk
	for i, path := range slices.Sorted(maps.Keys(modes)) {
		files[i] = File{Path: path, Perm: modes[path].Perm()}
		if modes[path].IsDir() {
			continue
		}
		group.Go(func() (err error) {
			files[i].Object, err = storeFile(ctx, s, filepath.Join(h.Root, path))
			return err
		})
	}
	return files, group.Wait()
}

// Measure returns the files that Freeze would, and stores nothing.
func Measure(ctx context.Context, h *hank.Hank) ([]File, error) { return Freeze(ctx, noStore{}, h) }

// noStore names content and keeps none.
type noStore struct{}

func (noStore) Put(_ context.Context, content io.ReadSeeker) (string, error) {
	sum := sha256.New()
	if _, err := io.Copy(sum, content); err != nil {
		return "", err
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

func (noStore) Open(context.Context, string) (io.ReadCloser, error) { return nil, fs.ErrNotExist }

func storeFile(ctx context.Context, s objects.Store, path string) (id string, err error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	id, err = s.Put(ctx, f)
	if err != nil {
		return "", fmt.Errorf("store %s: %w", path, err)
	}
	return id, nil
}

// list returns the mode of each file and folder that the hank refers to, by its path from the root.
func list(h *hank.Hank) (map[string]fs.FileMode, error) {
	modes := map[string]fs.FileMode{}
	for _, ref := range h.Files() {
		top := filepath.Join(h.Root, ref)
		err := filepath.WalkDir(top, func(path string, d fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			if d.Name() == ".git" && path != top {
				if d.IsDir() {
					return fs.SkipDir
				}
				return nil
			}
			info, err := d.Info()
			if err != nil {
				return err
			}
			rel, err := filepath.Rel(h.Root, path)
			switch {
			case err != nil:
				return err
			case !info.IsDir() && !info.Mode().IsRegular():
				return fmt.Errorf("%s is a link or a special file; replace it with a real one", path)
			case !utf8.ValidString(rel):
				return fmt.Errorf("the name %q is not UTF-8; rename the file", path)
			}
			modes[filepath.ToSlash(rel)] = info.Mode()
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return modes, nil
}

// CopyTo puts the bundle's files in another store.
func (b *Bundle) CopyTo(ctx context.Context, to objects.Store, from objects.Dir) error {
	for _, object := range b.Objects() {
		if err := from.CopyTo(ctx, to, object); err != nil {
			return fmt.Errorf("copy the stored hank: %w", err)
		}
	}
	return nil
}

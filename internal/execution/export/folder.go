package export

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/hankloom/hankloom/internal/storage/checkpoint"
	"github.com/hankloom/hankloom/internal/sys/durable"
)

// folder is an output folder. Nothing is written outside it, whatever links it holds.
type folder struct {
	root *os.Root
	repo *checkpoint.Repo
}

func open(dir string, repo *checkpoint.Repo) (*folder, error) {
	if err := durable.MkdirAll(dir); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return &folder{root: root, repo: repo}, nil
}

// freeName returns a name under which the item replaces nothing. Earlier is the
// name that an interrupted export chose, if there was one.
func (f *folder) freeName(item item, earlier string) (string, error) {
	ext := path.Ext(strings.TrimLeft(path.Base(item.Path), "."))
	names := []string{earlier, item.Path}
	for n := 1; n <= 100; n++ {
		names = append(names, fmt.Sprintf("%s_%d_%d%s", strings.TrimSuffix(item.Path, ext), n, time.Now().Unix(), ext))
	}
	for _, name := range names {
		if name == "" {
			continue
		}
		if free, err := f.holdsOnly(item, name); free || err != nil {
			return name, err
		}
	}
	return "", fmt.Errorf("no free name for %s; clear the folder, or pass --overwrite-output", item.Path)
}

// holdsOnly reports whether all that lies at name is part of the item already.
func (f *folder) holdsOnly(item item, name string) (bool, error) {
	info, err := f.root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	wanted := map[string]checkpoint.Entry{}
	for _, entry := range item.entries {
		wanted[name+entry.Path[len(item.Path):]] = entry
	}
	if entry, ok := wanted[name]; !info.IsDir() || (ok && !entry.Mode.IsDir()) {
		return ok && f.same(entry, name), nil
	}
	only := true
	err = filepath.WalkDir(filepath.Join(f.root.Name(), name), func(full string, d fs.DirEntry, err error) error {
		if err != nil || strings.HasPrefix(d.Name(), durable.TempPrefix) {
			return err
		}
		rel, err := filepath.Rel(f.root.Name(), full)
		if err != nil {
			return err
		}
		entry, ok := wanted[rel]
		if d.IsDir() && (!ok || entry.Mode.IsDir()) {
			return nil
		}
		if !ok || !f.same(entry, rel) {
			only = false
			return fs.SkipAll
		}
		return nil
	})
	return only, err
}

// same reports whether name is a file or link with the entry's bytes.
func (f *folder) same(entry checkpoint.Entry, name string) bool {
	info, err := f.root.Lstat(name)
	if err != nil || info.IsDir() || info.Mode().Type() != entry.Mode.Type() {
		return false
	}
	var blob string
	if info.Mode().IsRegular() {
		file, err := f.root.Open(name)
		if err != nil {
			return false
		}
		defer file.Close()
		blob, _ = checkpoint.Hash(file, info.Size())
	} else if target, err := f.root.Readlink(name); err == nil {
		blob, _ = checkpoint.Hash(strings.NewReader(target), int64(len(target)))
	}
	return blob == entry.Blob
}

// copy writes items under their names. Each file appears whole or not at all,
// and one that has the right bytes already is left alone.
func (f *folder) copy(ctx context.Context, items []item) error {
	touched := map[string]bool{}
	for _, item := range items {
		for _, entry := range item.entries {
			name := item.Name + entry.Path[len(item.Path):]
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := f.copyEntry(entry, name); err != nil {
				return err
			}
			for dir := path.Dir(name); !touched[dir]; dir = path.Dir(dir) {
				touched[dir] = true
			}
		}
	}
	for dir := range touched {
		if err := durable.SyncDir(filepath.Join(f.root.Name(), dir)); err != nil {
			return err
		}
	}
	return nil
}

func (f *folder) copyEntry(entry checkpoint.Entry, name string) error {
	if entry.Mode.IsDir() {
		return f.root.MkdirAll(name, 0o755)
	}
	if f.same(entry, name) {
		return nil
	}
	if err := f.root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	// The temporary name is fixed, so that a repeat clears what a crash left.
	sum := sha256.Sum256([]byte(name))
	temp := path.Join(path.Dir(name), fmt.Sprintf("%s%x", durable.TempPrefix, sum[:8]))
	_ = f.root.Remove(temp)
	if err := f.write(entry, temp); err != nil {
		_ = f.root.Remove(temp)
		return fmt.Errorf("write %s: %w", name, err)
	}
	if err := f.root.Rename(temp, name); err != nil {
		_ = f.root.Remove(temp)
		return fmt.Errorf("write %s: %w", name, err)
	}
	return nil
}

func (f *folder) write(entry checkpoint.Entry, name string) error {
	content, err := f.repo.OpenBlob(entry.Blob)
	if err != nil {
		return err
	}
	defer content.Close()
	if entry.Mode&fs.ModeSymlink != 0 {
		target, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		return f.root.Symlink(string(target), name)
	}
	file, err := f.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, entry.Mode.Perm())
	if err != nil {
		return err
	}
	return durable.Copy(file, content)
}

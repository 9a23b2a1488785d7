// Package durable writes files so that a crash leaves the old content or the
// new, never a mix.
package durable

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// TempPrefix starts the name of a file that is not yet in its place.
const TempPrefix = ".hankloom-tmp-"

// WriteFile replaces path with data.
func WriteFile(path string, data []byte, perm fs.FileMode) error {
	return Write(path, perm, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Write replaces path with what fill writes.
func Write(path string, perm fs.FileMode, fill func(io.Writer) error) error {
	f, err := os.CreateTemp(filepath.Dir(path), TempPrefix+"*")
	if err != nil {
		return err
	}
	if err := fill(f); err != nil {
		Discard(f)
		return err
	}
	if err := f.Chmod(perm); err != nil {
		Discard(f)
		return err
	}
	return Publish(f, path)
}

// Publish syncs and closes a temporary file, and renames it to path. If that
// fails the temporary file is removed.
func Publish(f *os.File, path string) error {
	if err := SyncAndClose(f); err != nil {
		Discard(f)
		return err
	}
	if err := Rename(f.Name(), path); err != nil {
		Discard(f)
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// SyncAndClose makes a file's content durable. It closes the file even if that fails.
func SyncAndClose(f *os.File) error {
	if err := f.Sync(); err != nil {
		_ = f.Close()
		return err
	}
	return f.Close()
}

// Copy fills a new file from r, makes its content durable, and closes it whatever happens.
func Copy(f *os.File, r io.Reader) error {
	if _, err := io.Copy(f, r); err != nil {
		_ = f.Close()
		return err
	}
	return SyncAndClose(f)
}

// Discard closes and removes a temporary file.
func Discard(f *os.File) {
	_ = f.Close()
	_ = os.Remove(f.Name())
}

// SyncDir makes the names in a folder durable.
func SyncDir(dir string) error {
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return SyncAndClose(d)
}

// MkdirAll is os.MkdirAll with each new name made durable.
func MkdirAll(dir string) error {
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return nil
	}
	parent := filepath.Dir(dir)
	if parent != dir {
		if err := MkdirAll(parent); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return SyncDir(parent)
}

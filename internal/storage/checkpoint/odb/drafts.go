package odb

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hankloom/hankloom/internal/sys/durable"
)

// drafts are temporary files on their way to their names. They are synced side
// by side, since a file system can answer several syncs with one flush.
type drafts []draft

type draft struct {
	file *os.File
	path string
}

func (d *drafts) write(path string, data []byte, perm fs.FileMode) error {
	f, err := os.CreateTemp(filepath.Dir(path), durable.TempPrefix+"*")
	if err != nil {
		return err
	}
	*d = append(*d, draft{file: f, path: path})
	if _, err := f.Write(data); err != nil {
		return err
	}
	return f.Chmod(perm)
}

func (d drafts) sync() error {
	return sideBySide(d, func(one draft) error { return durable.SyncAndClose(one.file) })
}

// rename gives synced files their names, in order, and makes those durable.
func (d *drafts) rename() error {
	var dirs []string
	for len(*d) > 0 {
		one := (*d)[0]
		if err := durable.Rename(one.file.Name(), one.path); err != nil {
			return err
		}
		*d = (*d)[1:] // it is no draft any more, so discard must leave it
		dirs = append(dirs, filepath.Dir(one.path))
	}
	return sideBySide(slices.Compact(dirs), durable.SyncDir)
}

func (d *drafts) publish() error {
	if err := d.sync(); err != nil {
		return err
	}
	return d.rename()
}

// discard removes the files that did not get their names.
func (d *drafts) discard() {
	for _, one := range *d {
		durable.Discard(one.file)
	}
}

func sideBySide[T any](items []T, do func(T) error) error {
	errs := make([]error, len(items))
	var group sync.WaitGroup
	for i, item := range items {
		if i == len(items)-1 {
			errs[i] = do(item)
		} else {
			group.Go(func() { errs[i] = do(item) })
		}
	}
	group.Wait()
	return errors.Join(errs...)
}

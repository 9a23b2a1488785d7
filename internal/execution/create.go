package execution

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/sys/durable"
)

// ErrExists ends the message of a folder in which no execution can be created, because it has one.
var ErrExists = errors.New("holds an execution already")

// Create makes an execution, and returns it open for writing. Of the options,
// ReadOnly and Meta do not apply.
//
// fill, which may be nil, gives the new handle its content and may change its
// Meta. The metadata is written last, so a folder that has any is whole. What
// Create has made is removed if it fails, and after a crash by the next Create.
func Create(dir Dir, meta Meta, opts OpenOptions, fill func(*Handle) error) (*Handle, error) {
	if err := durable.MkdirAll(string(dir)); err != nil {
		return nil, fmt.Errorf("create the execution: %w", err)
	}
	h := newHandle(dir, opts)
	h.Meta = meta
	if err := h.create(opts, fill); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

func (h *Handle) create(opts OpenOptions, fill func(*Handle) error) error {
	lock, err := h.lock(opts)
	if err != nil {
		return err
	}
	if h.Dir.isExecution() {
		return fmt.Errorf("%s %w", h.Dir, ErrExists)
	}
	if err := h.Dir.RemoveUnfinished(); err != nil {
		return err
	}
	if err := h.Dir.markUnfinished(); err != nil {
		return err
	}
	// If this fails, it runs once the files are closed, and while the folder is still locked.
	h.closers = append(h.closers, h.Dir.RemoveUnfinished)

	if err := h.openToWrite(lock, opts); err != nil {
		return err
	}
	if fill != nil {
		if err := fill(h); err != nil {
			return err
		}
	}
	if err := h.SaveMeta(h.Meta); err != nil {
		return err
	}
	return os.Remove(h.Dir.unfinishedPath())
}

// unfinishedPath lists, while an execution is being created, the folders that were missing or empty before.
func (d Dir) unfinishedPath() string { return filepath.Join(d.State(), "unfinished") }

// IsBegun reports whether a folder holds an execution, or the start of one.
func (d Dir) IsBegun() bool { return d.isExecution() || exists(d.unfinishedPath()) }

func (d Dir) markUnfinished() error {
	var made []string
	for _, name := range ownFolders {
		if isVacant(filepath.Join(string(d), name)) {
			made = append(made, name)
		}
	}
	if err := durable.MkdirAll(d.State()); err != nil {
		return err
	}
	return durable.WriteFile(d.unfinishedPath(), []byte(strings.Join(made, "\n")), 0o644)
}

func isVacant(path string) bool {
	info, err := os.Lstat(path)
	if err != nil {
		return true
	}
	entries, err := os.ReadDir(path)
	return info.IsDir() && err == nil && len(entries) == 0
}

// RemoveUnfinished keeps half an execution, such as a fork's effects, from passing to the next one in its folder.
// The caller has the lock.
func (d Dir) RemoveUnfinished() error {
	list, err := os.ReadFile(d.unfinishedPath())
	if errors.Is(err, fs.ErrNotExist) || d.isExecution() {
		return nil
	}
	if err != nil {
		return err
	}
	made := strings.Fields(string(list))
	for _, name := range ownFolders {
		if !slices.Contains(made, name) {
			continue
		}
		if err := RemoveAll(filepath.Join(string(d), name)); err != nil {
			return err
		}
	}
	return os.RemoveAll(d.unfinishedPath())
}

// Package archive moves a finished step's files out of the workspace, for
// archiveOnSuccess.
package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/sys/glob"
)

// inputName is the execution's input, at the top of the workspace.
const inputName = "read_only_data_source"

// Failure is a path that stayed in the workspace, and why.
type Failure struct {
	Path  string `json:"path"`
	Error string `json:"error"`
}

// Move moves the files and links that the patterns pick to the same paths under
// archiveRoot/folder, in place of older copies, and lists them sorted. A folder
// that a pattern names goes too once it is empty. Nothing is synced: the
// snapshot that follows makes the move durable.
//
// Git-ignored files are moved like any other. Scratch work is both what people
// ignore and what they archive, and what stayed would be seen by the next
// iteration. A .git stays, unless it is in a folder that a pattern names, so
// that a wildcard cannot take a repository apart.
//
// A folder's bare name leaves the files that are in one of laterOutputs.
func Move(workspace, archiveRoot, folder string, patterns []string, laterOutputs []glob.Set) (moved []string, failed []Failure) {
	m := &mover{workspace: workspace, root: archiveRoot, folder: folder, laterOutputs: laterOutputs, made: map[string]bool{}}
	set, err := glob.NewSet(patterns)
	switch {
	case err != nil:
		m.fail(".", fmt.Errorf("archiveOnSuccess: %w", err))
	case !filepath.IsLocal(folder):
		m.fail(".", fmt.Errorf("the folder %q is not inside the archive", folder))
	case len(set.Include) > 0:
		m.set = set
		m.walk("", set.Root())
	}
	slices.Sort(m.moved)
	return m.moved, m.failed
}

type mover struct {
	workspace, root, folder string
	laterOutputs            []glob.Set

	set    glob.Set
	made   map[string]bool // folders of the archive that are known to be real ones
	moved  []string
	failed []Failure
}

func (m *mover) fail(path string, err error) {
	m.failed = append(m.failed, Failure{Path: path, Error: err.Error()})
}

func (m *mover) walk(dir string, scope glob.Scope) {
	entries, err := os.ReadDir(filepath.Join(m.workspace, dir))
	if err != nil {
		m.fail(path.Clean(dir), err)
	}
	for _, e := range entries {
		name := path.Join(dir, e.Name())
		switch {
		case name == inputName || e.Name() == ".git" && !scope.Whole():
		case e.IsDir():
			if inner, ok := scope.Enter(name); ok {
				m.moveFolder(name, inner)
			}
		case (e.Type().IsRegular() || e.Type() == fs.ModeSymlink) && scope.Picks(name) && !m.spares(name, false):
			if err := m.moveFile(name); err != nil {
				m.fail(name, err)
			} else {
				m.moved = append(m.moved, name)
			}
		}
	}
}

// spares reports whether a path stays for a later step to export.
func (m *mover) spares(name string, isDir bool) bool {
	exported := slices.ContainsFunc(m.laterOutputs, func(outputs glob.Set) bool { return outputs.Takes(name, isDir) })
	return exported && m.set.OnlyByFolderName(name, isDir)
}

func (m *mover) moveFolder(dir string, scope glob.Scope) {
	before := len(m.moved)
	m.walk(dir, scope)
	emptied := len(m.moved) > before && slices.ContainsFunc(m.set.Include, func(g glob.Glob) bool { return g.Matches(dir, true) })
	if (!scope.Whole() && !emptied) || m.spares(dir, true) {
		return
	}
	// Remove refuses a folder that still holds something.
	if err := os.Remove(filepath.Join(m.workspace, dir)); err != nil {
		return
	}
	if err := m.makeFolder(path.Join(m.folder, dir)); err != nil {
		m.fail(dir, err)
	}
}

func (m *mover) moveFile(name string) error {
	target := path.Join(m.folder, name)
	if err := m.makeFolder(path.Dir(target)); err != nil {
		return err
	}
	to := filepath.Join(m.root, target)
	if info, err := os.Lstat(to); err == nil && info.IsDir() {
		if err := os.RemoveAll(to); err != nil {
			return err
		}
	}
	from := filepath.Join(m.workspace, name)
	if err := os.Rename(from, to); err != nil {
		return err
	}
	// Renaming one hard link of a file over another leaves both.
	if err := os.Remove(from); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// makeFolder makes a folder of the archive. An older file or link in its way is
// replaced, so nothing is written through a link that was archived earlier.
func (m *mover) makeFolder(dir string) error {
	if m.made[dir] {
		return nil
	}
	if err := os.MkdirAll(m.root, 0o755); err != nil {
		return err
	}
	at := m.root
	for name := range strings.SplitSeq(dir, "/") {
		at = filepath.Join(at, name)
		if info, err := os.Lstat(at); err == nil && info.IsDir() {
			continue
		}
		if err := os.Remove(at); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := os.Mkdir(at, 0o755); err != nil {
			return err
		}
	}
	m.made[dir] = true
	return nil
}

package checkpoint

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/odb"
	"github.com/hankloom/hankloom/internal/sys/glob"
)

// pickedTree is a folder's tree in a checkpoint, kept for the next seal.
type pickedTree struct {
	patterns string
	id       odb.ID
}

// picker builds a checkpoint's tree from a scan.
type picker struct {
	batch    *odb.Batch
	patterns string
}

func (p picker) pick(n *node, dir string, scope glob.Scope) (odb.ID, error) {
	if n.picked != nil && n.picked.patterns == p.patterns {
		return n.picked.id, nil
	}
	var entries []treeEntry
	for _, c := range n.children {
		path := join(dir, c.name)
		switch {
		case c.ignored || c.name == ".git" || path == inputName:
		case c.isLeaf() && scope.Picks(path):
			entries = append(entries, c.entry(c.id))
		case c.kind == directory:
			inner, ok := scope.Enter(path)
			if !ok {
				continue
			}
			id, err := p.pick(c, path, inner)
			if err != nil {
				return id, err
			}
			if id != emptyTree {
				entries = append(entries, c.entry(id))
			}
		}
	}
	id, err := putTree(p.batch, entries)
	n.picked = &pickedTree{patterns: p.patterns, id: id}
	return id, err
}

// FileInfo is a regular file in the workspace.
type FileInfo struct {
	Path    string
	Size    int64
	ModTime time.Time
}

// Matching lists, sorted, the regular files on disk that a checkpoint with
// these patterns would hold. It enters only the folders that could have one.
func Matching(workspace string, patterns []string) ([]FileInfo, error) {
	set, err := glob.NewSet(patterns)
	if err != nil {
		return nil, fmt.Errorf("checkpointedFiles: %w", err)
	}
	if len(set.Include) == 0 {
		return nil, nil
	}
	files, err := appendMatching(nil, workspace, "", set.Root(), nil)
	slices.SortFunc(files, func(a, b FileInfo) int { return strings.Compare(a.Path, b.Path) })
	return files, err
}

func appendMatching(files []FileInfo, workspace, dir string, scope glob.Scope, rules *glob.Ignore) ([]FileInfo, error) {
	entries, err := os.ReadDir(filepath.Join(workspace, dir))
	if err != nil && (dir == "" || isMachineFault(err)) {
		return nil, err
	}
	if err != nil {
		return files, nil //nolint:nilerr // a checkpoint leaves out a folder that cannot be read, too
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ignoreFile }) {
		rules = rules.With(join(dir, ""), anywhere.readIgnore(filepath.Join(workspace, dir, ignoreFile)), nil)
	}
	for _, e := range entries {
		path := join(dir, e.Name())
		switch {
		case e.Name() == ".git" || path == inputName:
		case e.IsDir():
			if inner, ok := scope.Enter(path); ok && !rules.Ignores(path, true) {
				files, err = appendMatching(files, workspace, path, inner, rules)
				if err != nil {
					return nil, err
				}
			}
		case scope.Picks(path) && !rules.Ignores(path, false):
			if info, err := e.Info(); err == nil && info.Mode().IsRegular() {
				files = append(files, FileInfo{Path: path, Size: info.Size(), ModTime: info.ModTime()})
			}
		}
	}
	return files, nil
}

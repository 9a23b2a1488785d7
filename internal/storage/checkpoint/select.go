package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/odb"
	"github.com/hankloom/hankloom/internal/sys/glob"
)

// Entry is a path of a snapshot's workspace.
type Entry struct {
	Path string      `json:"path"`
	Mode fs.FileMode `json:"mode"`           // regular, symlink or folder, with permissions
	Size int64       `json:"size"`           // 0 for a folder
	Blob string      `json:"blob,omitempty"` // "" for a folder
	Top  string      `json:"top"`            // the outermost matched file or folder that brought it in
}

func (n *node) fileMode() fs.FileMode {
	mode := fs.FileMode(n.perm) & fs.ModePerm
	for bit, flag := range map[uint32]fs.FileMode{0o4000: fs.ModeSetuid, 0o2000: fs.ModeSetgid, 0o1000: fs.ModeSticky} {
		if n.perm&bit != 0 {
			mode |= flag
		}
	}
	switch n.kind {
	case directory:
		mode |= fs.ModeDir
	case symlink:
		mode |= fs.ModeSymlink
	}
	return mode
}

// Select lists what outputFiles globs match in a snapshot's workspace, each
// path once and a folder before its contents, and the globs that match nothing.
// A matched folder is taken whole, and .gitignore is disregarded.
//
// An omitted path is an error if it is matched, if a glob spells it out, or if
// a glob that could reach into it matches nothing else.
func (r *Repo) Select(snapshot string, globs []string) (entries []Entry, unmatched []string, err error) {
	set, err := glob.NewSet(globs)
	if err != nil {
		return nil, nil, fmt.Errorf("outputFiles: %w", err)
	}
	workspace, err := r.workspace(snapshot)
	if err != nil {
		return nil, nil, err
	}
	s := &selection{repo: r, set: set, matched: make([]bool, len(set.Include)), doubts: make([]error, len(set.Include))}
	if err := s.visitInside(workspace, "", ""); err != nil {
		return nil, nil, err
	}
	for i, g := range set.Include {
		if s.matched[i] {
			continue
		}
		if s.doubts[i] != nil {
			return nil, nil, s.doubts[i]
		}
		unmatched = append(unmatched, g.Text)
	}
	return s.entries, unmatched, nil
}

type selection struct {
	repo    *Repo
	set     glob.Set
	entries []Entry
	matched []bool  // by glob
	doubts  []error // by glob: an omitted path may hold a match
}

func (s *selection) visitInside(n *node, dir, top string) error {
	if err := s.repo.load(n); err != nil {
		return err
	}
	for c := range pairs(n, nil) {
		if err := s.visit(c, join(dir, c.name), top); err != nil {
			return err
		}
	}
	return nil
}

func (s *selection) visit(n *node, path, top string) error {
	if path == inputName || s.set.Excludes(path, !n.isLeaf()) {
		return nil
	}
	reached := false
	for i, g := range s.set.Include {
		if g.Matches(path, !n.isLeaf()) {
			s.matched[i] = true
			top = cmp.Or(top, path)
		}
		if n.isLeaf() || !g.Reaches(path) {
			continue
		}
		reached = true
		if !n.omitted() {
			continue
		}
		s.doubts[i] = omission(path, n)
		if g.PointsInto(path) {
			return s.doubts[i]
		}
	}
	if top != "" {
		if err := s.add(n, path, top); err != nil {
			return err
		}
	}
	if top == "" && !reached {
		return nil
	}
	return s.visitInside(n, path, top)
}

func (s *selection) add(n *node, path, top string) error {
	if n.omitted() {
		return omission(path, n)
	}
	e := Entry{Path: path, Mode: n.fileMode(), Top: top}
	if n.isLeaf() {
		blob, err := s.repo.db.Object(n.id)
		if err != nil {
			return err
		}
		defer blob.Close()
		e.Size = blob.Size
		e.Blob = n.id.String()
	}
	s.entries = append(s.entries, e)
	return nil
}

func omission(path string, n *node) error {
	if n.kind == unreadable {
		return fmt.Errorf("outputFiles needs %q, which could not be read when the snapshot was taken: make it readable", path)
	}
	return fmt.Errorf("outputFiles needs %q, which is git-ignored and too large for the snapshot: "+
		"raise --snapshot-limit, or take it out of .gitignore", path)
}

// OpenBlob streams a file's content, or a symlink's target. If the stored bytes
// are damaged, a read fails before the last of them is delivered.
func (r *Repo) OpenBlob(blob string) (io.ReadCloser, error) {
	o, _, err := r.lookUp("blob", blob, plumbing.BlobObject)
	if err != nil {
		return nil, err
	}
	return o, nil
}

// Hash returns the blob id of the size bytes that r holds.
func Hash(r io.Reader, size int64) (string, error) {
	id, err := odb.SumBlob(r, size)
	if errors.Is(err, io.EOF) {
		return "", wrongSize(size)
	}
	if err != nil {
		return "", err
	}
	extra, err := io.Copy(io.Discard, io.LimitReader(r, 1))
	if err != nil {
		return "", err
	}
	if extra > 0 || size < 0 {
		return "", wrongSize(size)
	}
	return id.String(), nil
}

func wrongSize(size int64) error {
	return fmt.Errorf("the content is not %d bytes long: it may have changed while it was read", size)
}

// Package gitmerge joins what several sides did to copies of one git repository:
// its refs, its HEAD and its index. It needs no git program.
package gitmerge

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/storer"
)

const (
	// Head is the name of HEAD among Refs.
	Head = "HEAD"
	// Symbolic starts the value of a ref that names another.
	Symbolic = "ref: "
)

// Refs maps a ref's full name to an object's id in hexadecimal, or to Symbolic and another name.
type Refs map[string]string

// current names the ref that a commit would move.
func (r Refs) current() string {
	if name, ok := strings.CutPrefix(r[Head], Symbolic); ok {
		return name
	}
	return Head
}

// Tip is the commit that is checked out, or "" before the first.
func (r Refs) Tip() string { return r[r.current()] }

// Copy is the repository as one side has it.
type Copy struct {
	// Name goes on the end of a ref's name, if an earlier side has used that name for something else.
	Name string
	Refs Refs
	// Index reads the index file, which is empty if there is none. It is nil for a side that left the file alone.
	Index func() ([]byte, error)
}

// Surroundings are what lies around the refs and the index, merged already. Each method may be called many times.
type Surroundings interface {
	// Objects has every side's objects, and takes the new ones.
	Objects() (storer.EncodedObjectStorer, error)
	// File returns a path of the working tree. Its mode is filemode.Empty if there is no such path.
	File(path string) (File, error)
	// HasFiles is false for a repository whose working tree is not at hand.
	HasFiles() bool
	// Ruled reports whether the hank says how a path is merged.
	Ruled(path string) bool
	// Tip returns the merged HEAD of a repository that lies at a path, or "".
	Tip(path string) string
}

// File is a file, a link with its target as content, or a folder.
type File struct {
	Mode    filemode.FileMode
	Content []byte
}

// Result is the merged repository.
type Result struct {
	Refs Refs
	// Index is nil if at most one side changed the index, whose file then stands.
	Index []byte
	// Added are the objects that the merge made.
	Added []plumbing.Hash
	// Notes are sentences about refs that have got new names.
	Notes []string
}

type merger struct {
	ctx    context.Context
	around Surroundings
	base   Copy
	sides  []Copy
	result Result
}

// Merge keeps every side's commits, branches and tags. What any side has checked out is reachable from the merged
// HEAD. Where commits disagree on a file, the working tree's version counts, since that is the one that was settled on.
func Merge(ctx context.Context, base Copy, sides []Copy, around Surroundings) (Result, error) {
	m := &merger{ctx: ctx, around: around, base: base, sides: sides, result: Result{Refs: Refs{}}}
	maps.Copy(m.result.Refs, base.Refs)
	if err := m.mergeRefs(); err != nil {
		return Result{}, fmt.Errorf("join its commits: %w", err)
	}
	if err := m.mergeIndex(); err != nil {
		return Result{}, fmt.Errorf("join its index: %w", err)
	}
	return m.result, nil
}

// add stores an object that fill makes.
func (m *merger) add(fill func(plumbing.EncodedObject) error) (plumbing.Hash, error) {
	objects, err := m.around.Objects()
	if err != nil {
		return plumbing.ZeroHash, err
	}
	made := &plumbing.MemoryObject{}
	if err := fill(made); err != nil {
		return plumbing.ZeroHash, err
	}
	if objects.HasEncodedObject(made.Hash()) == nil {
		return made.Hash(), nil
	}
	m.result.Added = append(m.result.Added, made.Hash())
	return objects.SetEncodedObject(made)
}

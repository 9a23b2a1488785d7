package checkpoint

import (
	"errors"
	"math"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/gitmerge"
)

// workingTree is the merged folder that holds a .git.
type workingTree struct {
	at    spot
	files *node
}

// surroundings are the gitmerge.Surroundings of a repository in the workspace.
type surroundings struct {
	merger  *merger
	tree    *workingTree // nil for a bare repository, or a submodule's
	objects *node

	// go-git reads objects from real files, so they are written out when the first is needed.
	scratch string
	storage *filesystem.Storage
}

func (s *surroundings) Objects() (storer.EncodedObjectStorer, error) {
	if s.storage != nil {
		return s.storage, nil
	}
	if !s.objects.is(directory) {
		return nil, errors.New("it has no folder of objects")
	}
	// The next Open removes what a crash leaves under this name.
	dirs := s.merger.repo.dirs
	scratch, err := os.MkdirTemp(filepath.Dir(dirs.Git), draftPrefix(dirs))
	if err != nil {
		return nil, err
	}
	s.scratch = scratch
	if err := s.writeOut(filepath.Join(scratch, objectsName), s.objects); err != nil {
		return nil, err
	}
	options := filesystem.Options{KeepDescriptors: true, AlternatesFS: osfs.New("/")}
	s.storage = filesystem.NewStorageWithOptions(osfs.New(scratch), cache.NewObjectLRUDefault(), options)
	return s.storage, nil
}

func (s *surroundings) writeOut(file string, n *node) error {
	repo := s.merger.repo
	if n.is(regular) {
		return repo.materialize(s.merger.ctx, anywhere, file, n)
	}
	if !n.is(directory) {
		return nil
	}
	if err := os.Mkdir(file, 0o700); err != nil {
		return err
	}
	if err := repo.load(n); err != nil {
		return err
	}
	for _, c := range n.children {
		if err := s.writeOut(filepath.Join(file, c.name), c); err != nil {
			return err
		}
	}
	return nil
}

// keepObjects puts the objects that go-git has written into the merged repository.
func (s *surroundings) keepObjects(gitDir *node, ids []plumbing.Hash) error {
	for _, id := range ids {
		name := id.String()
		file := path.Join(objectsName, name[:2], name[2:])
		content, err := os.ReadFile(filepath.Join(s.scratch, file))
		if err != nil {
			return err
		}
		if err := s.merger.putFile(gitDir, file, content); err != nil {
			return err
		}
	}
	return nil
}

func (s *surroundings) close() {
	if s.storage != nil {
		_ = s.storage.Close() // its files are about to go
	}
	if s.scratch != "" {
		_ = os.RemoveAll(s.scratch)
	}
}

func (s *surroundings) HasFiles() bool { return s.tree != nil }

func (s *surroundings) File(file string) (gitmerge.File, error) {
	if s.tree == nil {
		return gitmerge.File{}, nil
	}
	n, err := s.merger.repo.descend(s.tree.files, file)
	if err != nil || !n.stored() {
		return gitmerge.File{}, err
	}
	word, _ := n.gitMode()
	mode, err := filemode.New(word)
	if err != nil {
		return gitmerge.File{}, err
	}
	content, err := s.merger.read(n, math.MaxInt64)
	return gitmerge.File{Mode: mode, Content: content}, err
}

func (s *surroundings) Ruled(file string) bool {
	at := s.tree.at
	names := strings.Split(file, "/")
	for i, name := range names {
		at = at.step(name, i < len(names)-1)
	}
	return at.keepsLines() || at.firstWins()
}

func (s *surroundings) Tip(file string) string {
	if s.tree == nil {
		return ""
	}
	return s.merger.tips[join(s.tree.at.path, file)]
}

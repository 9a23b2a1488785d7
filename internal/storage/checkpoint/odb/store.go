// Package odb keeps the objects and refs of a git directory.
//
// It stands in for go-git's filesystem storage, which syncs nothing, holds
// whole files in memory and trusts what it reads. Each batch of objects becomes
// one durable pack, and each read is checked against its id.
package odb

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
)

// ID names an object.
type ID = plumbing.Hash

var (
	// ErrMissing means that no pack or loose file holds an object.
	ErrMissing = errors.New("missing")
	// ErrDamaged means that stored bytes are not the ones that were written.
	ErrDamaged = errors.New("damaged")
)

// Store is one git directory. Reads may run at any time, in any process;
// whoever writes holds Lock.
type Store struct {
	dir   string
	bases *cache.BufferLRU // delta bases, which only packs made by git have

	other *Store // see Lean

	mu     sync.RWMutex
	packs  map[string]*pack
	opened int64 // packs ever opened, which numbers them
	closed bool
}

// Open reads the pack indexes of a git directory. It changes nothing.
func Open(dir string) (*Store, error) {
	s := &Store{dir: dir, bases: cache.NewBufferLRU(16 * cache.MiByte), packs: map[string]*pack{}}
	if _, err := s.refresh(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close releases the packs. Objects that are open stay readable.
func (s *Store) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.packs {
		p.release()
	}
	s.packs = nil
	s.closed = true
}

func (s *Store) packDir() string { return filepath.Join(s.dir, "objects", "pack") }

// refresh follows what a writer or git gc did to the packs, and reports
// whether anything had changed.
func (s *Store) refresh() (changed bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return false, fs.ErrClosed
	}
	files, err := os.ReadDir(s.packDir())
	if err != nil {
		return false, err
	}
	gone := maps.Clone(s.packs)
	for _, f := range files {
		name, ok := packName(f.Name(), ".pack")
		delete(gone, name)
		if !ok || s.packs[name] != nil {
			continue
		}
		p, err := openPack(filepath.Join(s.packDir(), name))
		switch {
		case err == nil:
			s.insert(name, p)
			changed = true
		case errors.Is(err, fs.ErrNotExist): // folded since the listing
			changed = true
		case !errors.Is(err, ErrDamaged):
			return false, err
		}
	}
	for name, p := range gone {
		p.release()
		delete(s.packs, name)
	}
	return changed || len(gone) > 0, nil
}

func (s *Store) insert(name string, p *pack) {
	s.opened++
	p.serial = s.opened
	s.packs[name] = p
}

// adopt makes a pack that was just written readable, without a listing.
func (s *Store) adopt(path string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := filepath.Base(path)
	if s.closed || s.packs[name] != nil {
		return nil
	}
	p, err := openPack(path)
	if err != nil {
		return err
	}
	s.insert(name, p)
	return nil
}

// packName strips ext from the name of a file that is not temporary.
func packName(file, ext string) (string, bool) {
	name, ok := strings.CutSuffix(file, ext)
	if !ok || strings.HasPrefix(name, ".") {
		return "", false
	}
	return name, true
}

// holder returns a pack that holds id, or nil. The caller releases it.
func (s *Store) holder(id ID) *pack {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, p := range s.packs {
		if ok, _ := p.index.Contains(id); ok {
			p.users.Add(1)
			return p
		}
	}
	return nil
}

// packed leaves loose objects out: git does not sync them, so they are written
// again rather than trusted.
func (s *Store) packed(id ID) bool {
	p := s.holder(id)
	if p != nil {
		p.release()
	}
	return p != nil || (s.other != nil && s.other.packed(id))
}

// Lean makes s write only the objects that another store lacks, and read the others from there.
func (s *Store) Lean(on *Store) { s.other = on }

func (s *Store) allPacks() []*pack {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Values(s.packs))
}

// fault describes a missing or damaged part of the repository.
func (s *Store) fault(kind error, what string) error {
	return fmt.Errorf("%s is %w in the checkpoint repository %s; "+
		"check it with git fsck, or put back a copy of that folder", what, kind, s.dir)
}

// ParseID accepts 40 hexadecimal digits.
func ParseID(text string) (ID, bool) {
	return plumbing.NewHash(text), len(text) == 40 && plumbing.IsHash(text)
}

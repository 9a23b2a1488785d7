package odb

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Borrow makes the packed objects of another store readable through s, until
// an object is found missing. It is for readers only.
func (s *Store) Borrow(from *Store) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A writer there may fold a pack between the listing and the opening.
	for range maxRefreshes {
		err = s.borrow(from.packDir())
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return err
}

func (s *Store) borrow(dir string) error {
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, f := range files {
		name, ok := packName(f.Name(), ".pack")
		if !ok || s.packs[name] != nil {
			continue
		}
		p, err := openPack(filepath.Join(dir, name))
		if errors.Is(err, ErrDamaged) {
			continue
		}
		if err != nil {
			return err
		}
		s.insert(name, p)
	}
	return nil
}

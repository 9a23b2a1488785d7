package odb

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"github.com/hankloom/hankloom/internal/sys/durable"
)

// Heal clears away what a crash left. It deletes no pack: one that cannot be
// indexed moves to damaged-packs, where neither git nor Has will trust it.
func (s *Store) Heal() error {
	for _, dir := range []string{".", "objects/pack", "refs/heads", "refs/hankloom"} {
		if err := RemoveLeftovers(filepath.Join(s.dir, dir), durable.TempPrefix); err != nil {
			return err
		}
	}
	if _, err := s.refresh(); err != nil {
		return err
	}
	sound := map[string]bool{}
	for _, p := range s.allPacks() {
		sound[filepath.Base(p.path)] = true
	}
	files, err := os.ReadDir(s.packDir())
	if err != nil {
		return err
	}
	for _, f := range files {
		if name, ok := packName(f.Name(), ".pack"); ok && !sound[name] {
			sound[name], err = s.mend(name)
			if err != nil {
				return err
			}
		}
	}
	for _, f := range files {
		if name, ok := packName(f.Name(), ".idx"); ok && !sound[name] {
			if err := os.RemoveAll(filepath.Join(s.packDir(), f.Name())); err != nil {
				return err
			}
		}
	}
	_, err = s.refresh()
	return err
}

// mend indexes a pack anew or sets it aside, and reports whether it is sound.
func (s *Store) mend(name string) (bool, error) {
	path := filepath.Join(s.packDir(), name)
	err := reindex(path)
	if !errors.Is(err, ErrDamaged) {
		return err == nil, err
	}
	if err := os.RemoveAll(path + ".idx"); err != nil {
		return false, err
	}
	aside := filepath.Join(s.dir, "damaged-packs")
	if err := durable.MkdirAll(aside); err != nil {
		return false, err
	}
	return false, os.Rename(path+".pack", filepath.Join(aside, name+".pack"))
}

// reindex writes a pack's index from its content, or gives ErrDamaged.
func reindex(path string) error {
	f, err := os.Open(path + ".pack")
	if err != nil {
		return err
	}
	defer f.Close()
	var index idxfile.Writer
	err = parsePack(f, &index)
	if isSystemError(err) {
		return err
	}
	if err != nil {
		return ErrDamaged
	}
	if err := replaceIndex(path, &index); err != nil {
		return err
	}
	// The parser takes some torn packs for whole ones.
	p, err := openPack(path)
	if err != nil {
		return err
	}
	p.release()
	return nil
}

func parsePack(f *os.File, index *idxfile.Writer) error {
	parser, err := packfile.NewParser(packfile.NewScanner(f), index)
	if err != nil {
		return err
	}
	_, err = parser.Parse()
	return err
}

func replaceIndex(path string, index *idxfile.Writer) error {
	data, err := encodeIndex(index)
	if err != nil {
		return err
	}
	return durable.WriteFile(path+".idx", data, 0o444)
}

// RemoveLeftovers deletes the entries of dir whose names start with prefix.
func RemoveLeftovers(dir, prefix string) error {
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, f := range files {
		if strings.HasPrefix(f.Name(), prefix) {
			if err := os.RemoveAll(filepath.Join(dir, f.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

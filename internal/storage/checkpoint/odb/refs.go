package odb

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/sys/durable"
)

// Ref returns what a ref points at, or the zero id if there is no such ref.
func (s *Store) Ref(name string) (ID, error) {
	// The loose file comes first: git pack-refs removes it last.
	data, err := os.ReadFile(filepath.Join(s.dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		packed, err := s.packedRefs()
		return packed[name], err
	}
	if err != nil {
		return ID{}, err
	}
	id, ok := ParseID(strings.TrimSpace(string(data)))
	if !ok {
		return ID{}, s.fault(ErrDamaged, name)
	}
	return id, nil
}

// Branches returns the tips of the branches whose names start with prefix.
func (s *Store) Branches(prefix string) ([]ID, error) {
	const heads = "refs/heads/"
	files, err := os.ReadDir(filepath.Join(s.dir, heads))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	tips, err := s.packedRefs()
	if err != nil {
		return nil, err
	}
	for _, f := range files {
		if name := f.Name(); strings.HasPrefix(name, prefix) && !f.IsDir() && !strings.HasSuffix(name, ".lock") {
			tips[heads+name], err = s.Ref(heads + name)
			if err != nil {
				return nil, err
			}
		}
	}
	maps.DeleteFunc(tips, func(name string, id ID) bool { return id.IsZero() || !strings.HasPrefix(name, heads+prefix) })
	return slices.Collect(maps.Values(tips)), nil
}

func (s *Store) packedRefs() (map[string]ID, error) {
	data, err := os.ReadFile(filepath.Join(s.dir, "packed-refs"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	refs := map[string]ID{}
	for line := range strings.Lines(string(data)) {
		if line[0] == '#' || line[0] == '^' {
			continue
		}
		hex, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		id, ok := ParseID(hex)
		if !ok {
			return nil, s.fault(ErrDamaged, "packed-refs")
		}
		refs[name] = id
	}
	return refs, nil
}

// SetRef durably points a ref at an object that has been committed.
func (s *Store) SetRef(name string, id ID) error {
	var files drafts
	defer files.discard()
	if err := s.draftRef(&files, Move{Ref: name, To: id}); err != nil {
		return err
	}
	return files.publish()
}

// Move points a ref at an object.
type Move struct {
	Ref string
	To  ID
}

func (s *Store) draftRef(files *drafts, m Move) error {
	path := filepath.Join(s.dir, m.Ref)
	if err := durable.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	return files.write(path, []byte(m.To.String()+"\n"), 0o644)
}

// SetHead makes HEAD follow a ref.
func (s *Store) SetHead(name string) error {
	path := filepath.Join(s.dir, "HEAD")
	want := "ref: " + name + "\n"
	if have, err := os.ReadFile(path); err == nil && string(have) == want {
		return nil
	}
	return durable.WriteFile(path, []byte(want), 0o644)
}

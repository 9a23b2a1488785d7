package gitmerge

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// move is the value that a side gave a ref.
type move struct{ side, value string }

func (m *merger) mergeRefs() error {
	moves, err := m.movesByRef()
	if err != nil {
		return err
	}
	current, err := m.mergeHead(moves)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(moves)) {
		if name == Head || name == current {
			continue
		}
		if err := m.mergeRef(name, moves[name]); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	m.makeRoomForFolders()
	return nil
}

// movesByRef lists the distinct new values of each ref that a side changed. One that was only deleted has none.
func (m *merger) movesByRef() (map[string][]move, error) {
	moves := map[string][]move{}
	for _, side := range m.sides {
		for name := range m.base.Refs {
			if _, listed := moves[name]; !listed && side.Refs[name] == "" {
				moves[name] = nil
			}
		}
		for name, value := range side.Refs {
			if !plumbing.IsHash(value) && !strings.HasPrefix(value, Symbolic) {
				return nil, fmt.Errorf("%s holds no SHA-1 id", name)
			}
			known := slices.ContainsFunc(moves[name], func(other move) bool { return other.value == value })
			if value != m.base.Refs[name] && !known {
				moves[name] = append(moves[name], move{side: side.Name, value: value})
			}
		}
	}
	return moves, nil
}

// mergeHead returns the ref that is checked out in the end, or "" if no side has moved. That is the one which
// the sides that moved agree on, or else the one that they started from.
func (m *merger) mergeHead(moves map[string][]move) (string, error) {
	start := m.base.Refs
	var names, tips []string
	for _, side := range m.sides {
		if side.Refs[Head] != start[Head] || side.Refs.Tip() != start.Tip() {
			names = append(names, side.Refs.current())
			tips = append(tips, side.Refs.Tip())
		}
	}
	if len(names) == 0 {
		return "", nil
	}
	current := names[0]
	if start[Head] != "" && len(slices.Compact(names)) > 1 {
		current = start.current()
	}
	own := values(moves[current])
	if len(own) == 0 {
		own = []string{start[current]}
	}
	tip, err := m.combine(current, slices.Concat(own, tips), useWorkingTree)
	if err != nil {
		return "", err
	}
	m.result.Refs[Head] = Symbolic + current // replaced below, if it is detached
	delete(m.result.Refs, current)
	if tip != "" {
		m.result.Refs[current] = tip
	}
	return current, nil
}

// mergeRef settles a ref that is not checked out.
func (m *merger) mergeRef(name string, moves []move) error {
	refs := m.result.Refs
	switch {
	case len(moves) == 0:
		delete(refs, name)
		return nil
	case len(moves) == 1 || strings.HasPrefix(moves[0].value, Symbolic):
		refs[name] = moves[0].value
		return nil
	case name == "refs/stash": // the others are in its log
		refs[name] = moves[len(moves)-1].value
		return nil
	}
	joined, err := m.join(name, values(moves))
	if !errors.Is(err, errClash) {
		refs[name] = joined
		return err
	}
	refs[name] = moves[0].value
	for _, other := range moves[1:] {
		m.keepAs(name, other)
	}
	return nil
}

// join returns one value for a ref that has several, or errClash.
func (m *merger) join(name string, tips []string) (string, error) {
	ref := plumbing.ReferenceName(name)
	if ref.IsBranch() || ref.IsNote() {
		return m.combine(name, tips, giveUp)
	}
	if !ref.IsRemote() {
		return "", errClash
	}
	newest, err := m.independent(tips, m.base.Refs[name])
	if err != nil {
		return "", err
	}
	if len(newest) != 1 {
		return "", errClash
	}
	return newest[0].Hash.String(), nil
}

// keepAs gives a name of its own to a value that cannot have the one that it had.
func (m *merger) keepAs(name string, other move) {
	free := name + "-" + cmp.Or(other.side, "ref")
	for m.isTaken(free) {
		free += "_"
	}
	m.result.Refs[free] = other.value
	m.result.Notes = append(m.result.Notes, fmt.Sprintf("%s has several meanings, so %.10s is kept as %s", name, other.value, free))
}

func (m *merger) isTaken(name string) bool {
	return m.result.Refs[name] != "" || slices.ContainsFunc(m.sides, func(side Copy) bool { return side.Refs[name] != "" })
}

// makeRoomForFolders renames refs/heads/a if there is also a refs/heads/a/b, which git cannot hold together.
func (m *merger) makeRoomForFolders() {
	refs := m.result.Refs
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			if value, ok := refs[folder]; ok {
				delete(refs, folder)
				m.keepAs(folder, move{value: value})
				if refs.current() == folder {
					refs[Head] = value
				}
			}
		}
	}
}

func values(moves []move) []string {
	var all []string
	for _, one := range moves {
		all = append(all, one.value)
	}
	return all
}

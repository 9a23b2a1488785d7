package gitmerge

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"sort"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/lines"
)

var errClash = errors.New("the sides disagree")

// fallback says what to do about a path whose versions cannot be merged.
type fallback int

const (
	// giveUp returns errClash.
	giveUp fallback = iota
	useWorkingTree
)

// entry is what a tree or an index has at a path. The zero value is nothing.
type entry struct {
	mode filemode.FileMode
	id   plumbing.Hash
}

func (e entry) absent() bool { return e.mode == filemode.Empty }
func (e entry) isTree() bool { return e.mode == filemode.Dir }
func (e entry) isFile() bool { return e.mode.IsRegular() || e.mode == filemode.Executable }

// mergeEntry returns what a path becomes, given the versions that differ from base.
func (m *merger) mergeEntry(at string, base entry, versions []entry, onClash fallback) (entry, error) {
	versions = distinct(versions)
	if len(versions) == 1 {
		return versions[0], nil
	}
	if !slices.ContainsFunc(versions, func(v entry) bool { return !v.isTree() && !v.absent() }) {
		return m.mergeTrees(at, base, versions, onClash)
	}
	trustFiles := onClash == useWorkingTree && m.around.HasFiles()
	if !trustFiles || !m.around.Ruled(at) {
		merged, err := m.mergeFiles(base, versions)
		if !errors.Is(err, errClash) || onClash == giveUp {
			return merged, err
		}
	}
	first := cmp.Or(versions...)
	if first.mode == filemode.Submodule {
		first.id = cmp.Or(plumbing.NewHash(m.around.Tip(at)), first.id)
		return first, nil
	}
	if !trustFiles {
		return first, nil
	}
	return m.fromWorkingTree(at, base, versions)
}

func (m *merger) fromWorkingTree(at string, base entry, versions []entry) (entry, error) {
	file, err := m.around.File(at)
	if err != nil || file.Mode == filemode.Empty {
		return entry{}, err
	}
	if file.Mode == filemode.Dir {
		trees := slices.DeleteFunc(versions, func(v entry) bool { return !v.isTree() })
		return m.mergeTrees(at, base, trees, useWorkingTree)
	}
	id, err := m.addBlob(file.Content)
	return entry{mode: file.Mode, id: id}, err
}

// mergeTrees takes any entry that is not a tree for an empty one.
func (m *merger) mergeTrees(at string, base entry, versions []entry, onClash fallback) (entry, error) {
	was, err := m.list(base)
	if err != nil {
		return entry{}, err
	}
	changed := map[string][]entry{}
	for _, version := range versions {
		now, err := m.list(version)
		if err != nil {
			return entry{}, err
		}
		addChanges(changed, was, now)
	}
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		was[name], err = m.mergeEntry(path.Join(at, name), was[name], changed[name], onClash)
		if err != nil {
			return entry{}, err
		}
	}
	var tree object.Tree
	for name, e := range was {
		if !e.absent() {
			tree.Entries = append(tree.Entries, object.TreeEntry{Name: name, Mode: e.mode, Hash: e.id})
		}
	}
	if len(tree.Entries) == 0 && at != "" {
		return entry{}, nil
	}
	sort.Sort(object.TreeEntrySorter(tree.Entries))
	id, err := m.add(tree.Encode)
	return entry{mode: filemode.Dir, id: id}, err
}

// addChanges appends to changed, by name, each value of now that differs from was's. The zero value is a deletion.
func addChanges[T comparable](changed map[string][]T, was, now map[string]T) {
	for name, value := range now {
		if value != was[name] {
			changed[name] = append(changed[name], value)
		}
	}
	for name := range was {
		if none, kept := now[name]; !kept {
			changed[name] = append(changed[name], none)
		}
	}
}

func (m *merger) list(e entry) (map[string]entry, error) {
	entries := map[string]entry{}
	if !e.isTree() {
		return entries, nil
	}
	objects, err := m.around.Objects()
	if err != nil {
		return nil, err
	}
	tree, err := object.GetTree(objects, e.id)
	if err != nil {
		return nil, err
	}
	for _, child := range tree.Entries {
		entries[child.Name] = entry{mode: child.Mode, id: child.Hash}
	}
	return entries, nil
}

// mergeFiles merges by line, or returns errClash.
func (m *merger) mergeFiles(base entry, versions []entry) (entry, error) {
	original, err := m.text(base)
	if err != nil {
		return entry{}, err
	}
	merger := lines.New(original)
	mode := base.mode
	for _, version := range versions {
		if version.absent() {
			return entry{}, errClash
		}
		text, err := m.text(version)
		if err != nil {
			return entry{}, err
		}
		merger.Add(text)
		if mode == base.mode {
			mode = version.mode
		}
	}
	merged, clash := merger.Result()
	if clash != nil {
		return entry{}, errClash
	}
	id, err := m.addBlob(merged)
	return entry{mode: mode, id: id}, err
}

// text returns errClash for anything but a text file, or nothing.
func (m *merger) text(e entry) ([]byte, error) {
	if e.absent() {
		return nil, nil
	}
	if !e.isFile() {
		return nil, errClash
	}
	objects, err := m.around.Objects()
	if err != nil {
		return nil, err
	}
	blob, err := object.GetBlob(objects, e.id)
	if err != nil {
		return nil, err
	}
	reader, err := blob.Reader()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	content, err := io.ReadAll(io.LimitReader(reader, lines.MaxSize+1))
	if err != nil {
		return nil, err
	}
	if !lines.IsText(content) {
		return nil, errClash
	}
	return content, nil
}

func (m *merger) addBlob(content []byte) (plumbing.Hash, error) {
	return m.add(func(blob plumbing.EncodedObject) error {
		blob.SetType(plumbing.BlobObject)
		w, err := blob.Writer()
		if err != nil {
			return err
		}
		if _, err := w.Write(content); err != nil {
			return err
		}
		return w.Close()
	})
}

package gitmerge

import (
	"bytes"
	"maps"
	"path"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/index"
)

// staged is what an index says of a path, less what it remembers of the file on disk.
type staged struct {
	// stages has the usual entry first, and then the three of a conflict that git has left open.
	stages       [4]entry
	intentToAdd  bool
	skipWorktree bool
}

// mergeIndex joins the indexes as the commits were joined, so that what was committed is clean, and what was staged stays so.
func (m *merger) mergeIndex() error {
	sides := slices.DeleteFunc(slices.Clone(m.sides), func(side Copy) bool { return side.Index == nil })
	if len(sides) <= 1 {
		return nil
	}
	paths, err := readIndex(m.base)
	if err != nil {
		return err
	}
	changed := map[string][]staged{}
	for _, side := range sides {
		now, err := readIndex(side)
		if err != nil {
			return err
		}
		addChanges(changed, paths, now)
	}
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		paths[name], err = m.mergeStaged(name, paths[name], distinct(changed[name]))
		if err != nil {
			return err
		}
	}
	maps.DeleteFunc(paths, func(_ string, s staged) bool { return s.stages == [4]entry{} })
	if err := m.dropFileOrFolder(paths); err != nil {
		return err
	}
	m.result.Index, err = encodeIndex(paths)
	return err
}

func (m *merger) mergeStaged(name string, base staged, versions []staged) (staged, error) {
	if len(versions) == 1 {
		return versions[0], nil
	}
	var entries []entry
	for _, version := range versions {
		entries = append(entries, version.stages[0])
	}
	merged, err := m.mergeEntry(name, base.stages[0], entries, useWorkingTree)
	if merged.isTree() {
		return staged{}, err
	}
	return staged{stages: [4]entry{merged}}, err
}

// dropFileOrFolder follows the working tree where one side has a file, and another a folder of the same name.
func (m *merger) dropFileOrFolder(paths map[string]staged) error {
	for name := range paths {
		for folder := path.Dir(name); folder != "." && folder != "/"; folder = path.Dir(folder) {
			if _, isFile := paths[folder]; !isFile {
				continue
			}
			onDisk, err := m.around.File(folder)
			if err != nil {
				return err
			}
			if onDisk.Mode == filemode.Dir {
				delete(paths, folder)
			} else {
				delete(paths, name)
			}
		}
	}
	return nil
}

func readIndex(from Copy) (map[string]staged, error) {
	paths := map[string]staged{}
	data, err := from.Index()
	if err != nil || len(data) == 0 {
		return paths, err
	}
	var file index.Index
	if err := index.NewDecoder(bytes.NewReader(data)).Decode(&file); err != nil {
		return nil, err
	}
	for _, e := range file.Entries {
		s := paths[e.Name]
		s.stages[e.Stage] = entry{mode: e.Mode, id: e.Hash}
		s.intentToAdd = e.IntentToAdd
		s.skipWorktree = e.SkipWorktree
		paths[e.Name] = s
	}
	return paths, nil
}

// encodeIndex leaves out sizes and times, so that git looks at each file afresh.
func encodeIndex(paths map[string]staged) ([]byte, error) {
	file := index.Index{Version: 2}
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		s := paths[name]
		if s.intentToAdd || s.skipWorktree {
			file.Version = 3
		}
		for stage, e := range s.stages {
			if e.absent() {
				continue
			}
			file.Entries = append(file.Entries, &index.Entry{
				Name: name, Mode: e.mode, Hash: e.id, Stage: index.Stage(stage), IntentToAdd: s.intentToAdd, SkipWorktree: s.skipWorktree,
			})
		}
	}
	var data bytes.Buffer
	err := index.NewEncoder(&data).Encode(&file)
	return data.Bytes(), err
}

package export

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
)

// An export that is not Tracked is of the first format of the record. It lists no files and no
// branches, and its names have U+FFFD for each byte that is not UTF-8. This file works those
// out from its snapshot and its checkpoint.

// untracked finds the files that such exports put in a folder.
type untracked struct {
	dir  string
	repo *checkpoint.Repo
	log  Log
	// files goes by an export's checkpoint and group, and then by a name in the folder.
	files map[string]map[string]record.Placement
}

func newUntracked(dir string, repo *checkpoint.Repo, log Log) *untracked {
	return &untracked{dir: dir, repo: repo, log: log, files: map[string]map[string]record.Placement{}}
}

func (u *untracked) placements(name string) []record.Placement {
	var all []record.Placement
	for top := name; top != "."; top = path.Dir(top) {
		e, ok := u.log.UntrackedExport(u.dir, asRecorded(top))
		if !ok {
			continue
		}
		if placed, ok := u.filesOf(e)[name]; ok {
			all = append(all, placed)
		}
	}
	return all
}

// filesOf is empty for an export that cannot be read. Its files then count as someone else's, and stay.
func (u *untracked) filesOf(e record.Export) map[string]record.Placement {
	key := fmt.Sprint(e.Checkpoint, " ", e.Group)
	if files, ok := u.files[key]; ok {
		return files
	}
	files := map[string]record.Placement{}
	u.files[key] = files
	entries, _, err := u.repo.Select(e.Snapshot, e.Globs)
	if err != nil {
		return files
	}
	branches, err := branchesOf(u.repo, e)
	if err != nil {
		return files
	}
	items := group(entries)
	for i, name := range namesIn(e, items) {
		for _, entry := range items[i].entries {
			file := record.PlacedFile{Of: record.Filename(items[i].Path), Content: contentOf(entry)}
			files[items[i].moved(entry, name)] = record.Placement{PlacedFile: file, Branches: branches}
		}
	}
	return files
}

// branchesOf returns the branches that an export was made in.
func branchesOf(repo *checkpoint.Repo, e record.Export) (record.Branches, error) {
	if e.Tracked {
		return e.Branches, nil
	}
	seal, err := repo.Checkpoint(e.Checkpoint)
	if err != nil || !seal.Aside {
		return nil, err
	}
	state, err := repo.State(seal.Snapshot)
	if err != nil {
		return nil, err
	}
	var head record.Head
	if err := json.Unmarshal(state, &head); err != nil {
		return nil, err
	}
	return BranchesAt(head.State.At), nil
}

// namesIn returns the names that an export, of either format, gave to items. It goes by their indexes.
func namesIn(e record.Export, items []item) map[int]string {
	byPath := map[string]string{}
	for _, output := range e.Outputs {
		byPath[output.Path] = output.Name
	}
	names := map[int]string{}
	for i, it := range items {
		if name, ok := byPath[it.Path]; ok {
			names[i] = name
		} else if i < len(e.Outputs) && e.Outputs[i].Path == asRecorded(it.Path) {
			stem, extension := splitExtension(it.Path)
			number := strings.TrimSuffix(strings.TrimPrefix(e.Outputs[i].Name, asRecorded(stem)), asRecorded(extension))
			names[i] = stem + number + extension
		}
	}
	return names
}

// asRecorded is a name as an untracked export has it.
func asRecorded(name string) string { return string([]rune(name)) }

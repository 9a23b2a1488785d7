package oracle

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// repository is merged by git. Commands commit all that they change in it.
const repository = "repo"

// entry is a file, a link or a folder. The zero entry is a path that does not exist.
type entry struct {
	mode fs.FileMode
	// content is a link's target too.
	content string
	time    time.Time
}

func (e entry) sameContent(other entry) bool {
	return e.mode == other.mode && e.content == other.content
}

func (e entry) isFile() bool { return e.mode != 0 && e.mode.IsRegular() }

// merge brings what the branches changed into the workspace. It returns false for a conflict.
func (in *interpreter) merge(workspace string, branches []string, rule *mergeRule) bool {
	if rule == nil {
		rule = &mergeRule{}
	}
	base := in.entries(workspace)
	changes := map[string]entry{}
	for _, branch := range branches {
		for name, theirs := range changed(base, in.entries(branch)) {
			ours, changedBefore := changes[name]
			switch {
			case !changedBefore || ours.sameContent(base[name]):
				changes[name] = theirs
			case theirs.sameContent(ours) || theirs.sameContent(base[name]):
			case slices.Contains(rule.First, name) || strings.HasPrefix(name, "node_modules/"):
			default:
				merged, ok := in.mergeLines(base[name], ours, theirs, slices.Contains(rule.Union, name))
				if !ok {
					return false
				}
				changes[name] = merged
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		in.put(filepath.Join(workspace, name), changes[name])
	}
	in.outdateProduct(workspace)
	repo := filepath.Join(workspace, repository)
	if _, err := os.Stat(repo); err == nil {
		for _, branch := range branches {
			in.must(repo, "git", "pull", "-q", "--no-rebase", "--no-edit", filepath.Join(branch, repository))
		}
	}
	return true
}

// outdateProduct does what the rule asks of a merge: a stale product must not pass for a fresh one.
func (in *interpreter) outdateProduct(workspace string) {
	product := filepath.Join(workspace, sharedProduct)
	if _, err := os.Stat(product); err != nil {
		return
	}
	if in.read(product) != in.read(filepath.Join(workspace, sharedSource)) {
		require.NoError(in.t, os.Chtimes(product, time.Unix(1, 0), time.Unix(1, 0)))
	}
}

func (in *interpreter) entries(root string) map[string]entry {
	all := map[string]entry{}
	in.walk(root, func(name string, info fs.FileInfo) error {
		path := filepath.Join(root, name)
		switch {
		case name == repository:
			return fs.SkipDir
		case info.IsDir():
			all[name] = entry{mode: fs.ModeDir}
		case info.Mode().IsRegular():
			all[name] = entry{mode: info.Mode(), content: in.read(path), time: info.ModTime()}
		default:
			target, err := os.Readlink(path)
			all[name] = entry{mode: fs.ModeSymlink, content: target}
			return err
		}
		return nil
	})
	return all
}

func changed(before, after map[string]entry) map[string]entry {
	changes := map[string]entry{}
	for name := range before {
		if _, kept := after[name]; !kept {
			changes[name] = entry{}
		}
	}
	for name, e := range after {
		if !e.sameContent(before[name]) || !e.time.Equal(before[name].time) {
			changes[name] = e
		}
	}
	return changes
}

func (in *interpreter) mergeLines(base, ours, theirs entry, union bool) (merged entry, ok bool) {
	if !base.isFile() || !ours.isFile() || !theirs.isFile() {
		return entry{}, false
	}
	in.write("merge/base", base.content)
	in.write("merge/ours", ours.content)
	in.write("merge/theirs", theirs.content)
	args := []string{"merge-file", "-p"}
	if union {
		args = append(args, "--union")
	}
	text, err := in.command(in.path("merge"), "git", append(args, "ours", "base", "theirs")...).Output()
	if err != nil {
		require.Contains(in.t, string(text), "<<<<<<<", "git merge-file: %v", err)
		return entry{}, false
	}
	return entry{mode: ours.mode, content: string(text), time: time.Now()}, true
}

func (in *interpreter) put(path string, e entry) {
	require.NoError(in.t, os.RemoveAll(path))
	switch {
	case e.mode == fs.ModeDir:
		require.NoError(in.t, os.Mkdir(path, 0o755))
	case e.mode == fs.ModeSymlink:
		require.NoError(in.t, os.Symlink(e.content, path))
	case e.isFile():
		require.NoError(in.t, os.WriteFile(path, []byte(e.content), e.mode))
		require.NoError(in.t, os.Chtimes(path, e.time, e.time))
	}
}

package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/gitmerge"
)

// Names in and around a git repository that lies in the workspace.
const (
	gitName        = ".git"
	indexName      = "index"
	logsName       = "logs"
	objectsName    = "objects"
	refsName       = "refs"
	packedRefsName = "packed-refs"
)

// pointerNames are the parts of a repository that cannot be merged as files.
var pointerNames = []string{gitmerge.Head, indexName, packedRefsName, refsName}

// isHistory reports whether a path is a part of a repository that commits change.
func isHistory(file string) bool {
	name := path.Base(file)
	return path.Base(path.Dir(file)) == gitName && (slices.Contains(pointerNames, name) || name == objectsName || name == logsName)
}

// isRepository reports whether a folder is a git repository, bare or not, that several sides have changed.
func (m *merger) isRepository(at spot, l listing, versions []version) bool {
	deleted := slices.ContainsFunc(versions, func(v version) bool { return v.node == nil })
	return !m.plain && !at.lenient && !deleted && len(versions) > 1 && l.has(gitmerge.Head) && l.has(objectsName) && l.has(refsName)
}

// mergeRepository is mergeInside for a repository's own folder.
func (m *merger) mergeRepository(at spot, l listing, versions []version, merged *node) error {
	at.inGit = true
	rest := slices.DeleteFunc(slices.Sorted(maps.Keys(l.changed)), func(name string) bool { return slices.Contains(pointerNames, name) })
	if err := m.mergeEntries(at, l, merged, rest...); err != nil {
		return err
	}
	// These stand unless the history is joined anew.
	if err := m.mergeEntries(at, l, merged, pointerNames...); err != nil {
		return err
	}
	err := m.joinHistories(at, l, versions, merged)
	_, onDisk := errors.AsType[*fs.PathError](err)
	if err == nil || onDisk || m.ctx.Err() != nil {
		return err
	}
	// Even "git status" rewrites the index, which is no reason to stop.
	onlyLooked := len(l.changed) == 1 && l.changed[indexName] != nil
	if !onlyLooked && !at.firstWins() {
		m.conflicts = append(m.conflicts, Conflict{Path: at.path, First: versions[0].branch, Second: versions[1].branch, Why: err.Error()})
	}
	return nil
}

func (m *merger) joinHistories(at spot, l listing, versions []version, merged *node) error {
	if l.has("reftable") {
		return errors.New("it keeps its refs in a reftable")
	}
	base, err := m.readCopy(l.base)
	if err != nil {
		return err
	}
	var sides []gitmerge.Copy
	for _, v := range versions {
		side, err := m.readSide(v, l.base)
		if err != nil {
			return err
		}
		sides = append(sides, side)
	}
	around := &surroundings{merger: m, tree: at.around, objects: merged.child(objectsName)}
	defer around.close()
	result, err := gitmerge.Merge(m.ctx, base, sides, around)
	if err != nil {
		return err
	}
	if err := around.keepObjects(merged, result.Added); err != nil {
		return err
	}
	if err := m.writeRefs(merged, result.Refs); err != nil {
		return err
	}
	if err := m.dropStaleLogs(merged, logsName, "", result.Refs); err != nil {
		return err
	}
	for _, note := range result.Notes {
		m.notes = append(m.notes, fmt.Sprintf("In %s, %s", at.path, note))
	}
	m.tips[workingTreeOf(at.path)] = result.Refs.Tip()
	if result.Index == nil {
		return nil
	}
	return m.putFile(merged, indexName, result.Index)
}

// workingTreeOf counts on a submodule being named after its path, as it is unless it was moved.
func workingTreeOf(gitDir string) string {
	tree := strings.Replace("/"+gitDir, "/"+gitName+"/modules/", "/", 1)
	return strings.TrimPrefix(strings.TrimSuffix(tree, "/"+gitName), "/")
}

func (m *merger) readSide(v version, base *node) (gitmerge.Copy, error) {
	side, err := m.readCopy(v.node)
	if same(v.node.child(indexName), base.child(indexName)) {
		side.Index = nil
	}
	side.Name = fmt.Sprintf("branch-%d", v.branch)
	return side, err
}

func (m *merger) readCopy(gitDir *node) (gitmerge.Copy, error) {
	if err := m.repo.load(gitDir); err != nil {
		return gitmerge.Copy{}, err
	}
	refs, err := m.readPackedRefs(gitDir)
	if err != nil {
		return gitmerge.Copy{}, err
	}
	for _, name := range []string{gitmerge.Head, refsName} {
		if err := m.readLooseRefs(refs, name, gitDir.child(name)); err != nil {
			return gitmerge.Copy{}, err
		}
	}
	index := func() ([]byte, error) { return m.read(gitDir.child(indexName), math.MaxInt64) }
	return gitmerge.Copy{Refs: refs, Index: index}, nil
}

func (m *merger) readPackedRefs(gitDir *node) (gitmerge.Refs, error) {
	text, err := m.read(gitDir.child(packedRefsName), math.MaxInt64)
	refs := gitmerge.Refs{}
	for line := range strings.Lines(string(text)) {
		// Other lines are the heading, and what a tag points at.
		if id, name, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(name, refsName+"/") {
			refs[name] = id
		}
	}
	return refs, err
}

func (m *merger) readLooseRefs(refs gitmerge.Refs, name string, n *node) error {
	if n.isLeaf() && !strings.HasSuffix(name, ".lock") {
		text, err := m.read(n, math.MaxInt64)
		refs[name] = strings.TrimSpace(string(text))
		return err
	}
	if err := m.repo.load(n); err != nil {
		return err
	}
	for c := range pairs(n, nil) {
		if err := m.readLooseRefs(refs, join(name, c.name), c); err != nil {
			return err
		}
	}
	return nil
}

// writeRefs gives a repository exactly these refs. Those that are packed already stay so.
func (m *merger) writeRefs(gitDir *node, refs gitmerge.Refs) error {
	packed, err := m.readPackedRefs(gitDir)
	if err != nil {
		return err
	}
	var kept []string
	for _, name := range slices.Sorted(maps.Keys(packed)) {
		if refs[name] != "" {
			kept = append(kept, packed[name]+" "+name+"\n")
		}
	}
	if len(kept) < len(packed) {
		if err := m.putFile(gitDir, packedRefsName, []byte(strings.Join(kept, ""))); err != nil {
			return err
		}
	}
	gitDir.setChild(newFolder(refsName, newFolder("heads"), newFolder("tags")))
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		if refs[name] == packed[name] {
			continue
		}
		if !fs.ValidPath(name) || name != gitmerge.Head && !strings.HasPrefix(name, refsName+"/") {
			return fmt.Errorf("%q is no name for a ref", name)
		}
		if err := m.putFile(gitDir, name, []byte(refs[name]+"\n")); err != nil {
			return err
		}
	}
	return nil
}

// dropStaleLogs removes the logs of refs that are gone, which would be in the way of git. It looks at
// one name in a folder that is not stored yet; ref is what that name is the log of.
func (m *merger) dropStaleLogs(folder *node, name, ref string, refs gitmerge.Refs) error {
	old := folder.child(name)
	if !old.is(directory) {
		if refs[ref] == "" {
			folder.children = slices.DeleteFunc(folder.children, func(c *node) bool { return c == old })
		}
		return nil
	}
	if err := m.repo.load(old); err != nil {
		return err
	}
	inner := newFolder(name, slices.Clone(old.children)...)
	inner.perm = old.perm
	folder.setChild(inner)
	for _, c := range old.children {
		if err := m.dropStaleLogs(inner, c.name, join(ref, c.name), refs); err != nil {
			return err
		}
	}
	return nil
}

// putFile sets a file under a folder that is not stored yet. It leaves the folders on the way to be stored too.
func (m *merger) putFile(folder *node, file string, content []byte) error {
	name, rest, deeper := strings.Cut(file, "/")
	old := folder.child(name)
	if !deeper {
		made, err := m.newFile(name, cmp.Or(old, &node{perm: 0o644}).perm, content)
		folder.setChild(made)
		return err
	}
	if err := m.repo.load(old); err != nil {
		return err
	}
	inner := newFolder(name)
	if old.is(directory) {
		inner.perm = old.perm
		inner.children = slices.Clone(old.children)
	}
	folder.setChild(inner)
	return m.putFile(inner, rest, content)
}

func newFolder(name string, children ...*node) *node {
	return &node{name: name, kind: directory, perm: 0o755, children: children}
}

func (n *node) setChild(c *node) {
	i, found := slices.BinarySearchFunc(n.children, c.name, func(other *node, name string) int { return strings.Compare(other.name, name) })
	if found {
		n.children[i] = c
		return
	}
	n.children = slices.Insert(n.children, i, c)
}

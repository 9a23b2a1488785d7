package checkpoint

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/odb"
	"github.com/hankloom/hankloom/internal/sys/glob"
)

// merger joins the branches' trees. It enters only folders that a branch
// changed, and only that branch's copy of them.
type merger struct {
	ctx       context.Context
	repo      *Repo
	batch     *odb.Batch
	conflicts []Conflict
}

// version is what one branch left at a path that it changed; nil if it deleted it.
type version struct {
	branch int
	node   *node
}

// spot is the path that a merge has reached, and the rules that hold there.
type spot struct {
	path    string
	watched bool // .gitignore applies
	rules   *glob.Ignore
	lenient bool // git-ignored, or in a .git folder: the first branch wins
}

func (at spot) enter(name string, versions []version) spot {
	at.path = join(at.path, name)
	isDir := slices.ContainsFunc(versions, func(v version) bool { return v.node.is(directory) })
	at.lenient = at.lenient || name == ".git" || at.rules.Ignores(at.path, isDir)
	return at
}

// merge returns what a path becomes. The versions are in the branches' order.
func (m *merger) merge(at spot, base *node, versions []version) (*node, error) {
	// A branch never had what base omits, so its absence there is no deletion.
	if len(versions) == 0 || base.omitted() {
		return base, nil
	}
	if i := slices.IndexFunc(versions, func(v version) bool { return v.node.omitted() }); i >= 0 {
		return versions[i].node, nil
	}
	// To delete a folder is to delete the paths in it, beside which another branch may add some.
	asFolder := func(n *node) bool { return n.is(directory) || n == nil && base.is(directory) }
	first := versions[0]
	var agreeing []version
	for _, v := range versions {
		if same(first.node, v.node) || asFolder(first.node) && asFolder(v.node) {
			agreeing = append(agreeing, v)
		} else {
			m.clash(at, first, v)
		}
	}
	differ := slices.ContainsFunc(agreeing, func(v version) bool { return !same(first.node, v.node) })
	if !differ && (!first.node.is(directory) || !base.is(directory)) {
		return first.node, nil
	}
	if !base.is(directory) {
		base = nil
	}
	return m.mergeFolder(at, base, agreeing)
}

// clash records the first disagreement over a path.
func (m *merger) clash(at spot, first, second version) {
	path := cmp.Or(at.path, ".")
	if n := len(m.conflicts); !at.lenient && (n == 0 || m.conflicts[n-1].Path != path) {
		m.conflicts = append(m.conflicts, Conflict{Path: path, First: first.branch, Second: second.branch})
	}
}

func (m *merger) mergeFolder(at spot, base *node, versions []version) (*node, error) {
	self := m.folderItself(at, base, versions)
	changed, err := m.changesIn(base, versions)
	if err != nil {
		return nil, err
	}
	if at.watched && !at.lenient {
		at.rules, err = m.rulesIn(at, base, changed[ignoreFile])
		if err != nil {
			return nil, err
		}
	}
	merged := &node{kind: directory}
	for c := range pairs(base, nil) {
		if changed[c.name] == nil {
			merged.children = append(merged.children, c)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		c, err := m.merge(at.enter(name, changed[name]), base.child(name), changed[name])
		if err != nil {
			return nil, err
		}
		if c != nil {
			merged.children = append(merged.children, c)
		}
	}
	if self == nil && !slices.ContainsFunc(merged.children, func(c *node) bool { return !c.omitted() }) {
		return nil, nil
	}
	self = cmp.Or(self, base)
	merged.name = self.name
	merged.perm = self.perm
	sortByName(merged.children)
	merged.id, err = putFolder(m.batch, merged.children)
	return merged, err
}

// folderItself returns the node whose mode the folder takes, or nil if a branch deleted it.
func (m *merger) folderItself(at spot, base *node, versions []version) *node {
	alike := func(a, b *node) bool { return a == b || a != nil && b != nil && a.perm == b.perm }
	var first *version
	for _, v := range versions {
		switch {
		case alike(base, v.node):
		case first == nil:
			first = &v
		case !alike(first.node, v.node):
			m.clash(at, *first, v)
		}
	}
	if first == nil {
		return base
	}
	return first.node
}

// changesIn lists, by name, the versions of a folder's entries that differ from base's.
func (m *merger) changesIn(base *node, versions []version) (map[string][]version, error) {
	if err := m.repo.load(base); err != nil {
		return nil, err
	}
	changed := map[string][]version{}
	seen := map[odb.ID]bool{}
	for _, v := range versions {
		var listing node // a copy, so that one branch's listing is in memory at a time
		if v.node != nil {
			listing = *v.node
		}
		if seen[listing.id] { // an earlier branch did the same, and speaks for both
			continue
		}
		seen[listing.id] = true
		if err := m.ctx.Err(); err != nil {
			return nil, err
		}
		if err := m.repo.load(&listing); err != nil {
			return nil, err
		}
		for was, now := range pairs(base, &listing) {
			if name := cmp.Or(was, now).name; !same(was, now) {
				changed[name] = append(changed[name], version{branch: v.branch, node: now})
			}
		}
	}
	return changed, nil
}

// rulesIn adds the .gitignore that the merged folder will have.
func (m *merger) rulesIn(at spot, base *node, versions []version) (*glob.Ignore, error) {
	file := base.child(ignoreFile)
	if len(versions) > 0 {
		file = versions[0].node
	}
	if !file.is(regular) {
		return at.rules, nil
	}
	blob, err := m.repo.db.Object(file.id)
	if err != nil {
		return nil, err
	}
	defer blob.Close()
	text, err := io.ReadAll(io.LimitReader(blob, maxIgnoreFile))
	return at.rules.With(join(at.path, ""), string(text), nil), err
}

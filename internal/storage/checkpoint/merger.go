package checkpoint

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/odb"
)

// merger joins the sides' trees. It enters only folders that a side changed, and only that side's copy of them.
type merger struct {
	ctx   context.Context
	repo  *Repo
	batch *odb.Batch
	plain bool // as in MergeRequest

	conflicts []Conflict
	notes     []string
	made      map[odb.ID][]byte // the files that were merged by line, which the batch cannot give back yet
	tips      map[string]string // the merged HEAD of each git repository so far, by the path of its working tree
}

func newMerger(ctx context.Context, r *Repo, b *odb.Batch, plain bool) *merger {
	return &merger{ctx: ctx, repo: r, batch: b, plain: plain, made: map[odb.ID][]byte{}, tips: map[string]string{}}
}

// version is what one side left at a path that it changed; nil if it deleted it.
type version struct {
	branch int
	node   *node
}

// merge returns what a path becomes. The versions are in the sides' order.
func (m *merger) merge(at spot, base *node, versions []version) (*node, error) {
	if at.onlyGrows {
		versions = slices.DeleteFunc(versions, func(v version) bool { return v.node == nil })
	}
	// A branch never had what base omits, so its absence there is no deletion.
	if len(versions) == 0 || base.omitted() {
		return base, nil
	}
	allFiles := !slices.ContainsFunc(versions, func(v version) bool { return !v.node.is(regular) })
	if allFiles && len(versions) > 1 {
		return m.mergeFile(at, base, versions)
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

// clash records the first disagreement over a path, unless the first side wins there.
func (m *merger) clash(at spot, first, second version) {
	path := cmp.Or(at.path, ".")
	if n := len(m.conflicts); !at.firstWins() && (n == 0 || m.conflicts[n-1].Path != path) {
		m.conflicts = append(m.conflicts, Conflict{Path: path, First: first.branch, Second: second.branch})
	}
}

// listing is a folder that is being merged.
type listing struct {
	base *node
	// changed has, by name, the versions that differ from base's.
	changed map[string][]version
}

// has reports whether any side has one of the names in the folder.
func (l listing) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return l.base.child(name) != nil || l.changed[name] != nil })
}

func (m *merger) mergeFolder(at spot, base *node, versions []version) (*node, error) {
	l, err := m.changesIn(base, versions)
	if err != nil {
		return nil, err
	}
	at.lenient = at.lenient || isMarkedCache(at, l)
	self := m.folderItself(at, base, versions)
	merged := &node{kind: directory}
	for c := range pairs(base, nil) {
		if l.changed[c.name] == nil {
			merged.children = append(merged.children, c)
		}
	}
	if m.isRepository(at, l, versions) {
		err = m.mergeRepository(at, l, versions, merged)
	} else {
		err = m.mergeInside(at, l, merged)
	}
	if err != nil {
		return nil, err
	}
	if self == nil && !slices.ContainsFunc(merged.children, func(c *node) bool { return !c.omitted() }) {
		return nil, nil
	}
	self = cmp.Or(self, base)
	merged.name = self.name
	merged.perm = self.perm
	if err := putNewFolders(m.batch, []*node{merged}); err != nil {
		return nil, err
	}
	return merged, nil
}

// mergeInside adds the changed entries of a folder to merged, which has the others.
func (m *merger) mergeInside(at spot, l listing, merged *node) error {
	// The merged .gitignore says what its neighbours are.
	if err := m.mergeEntries(at, l, merged, ignoreFile); err != nil {
		return err
	}
	if at.watched {
		rules, err := m.rulesIn(at.path, at.rules, merged)
		if err != nil {
			return err
		}
		at.rules = rules
	}
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(l.changed)), func(name string) bool { return name == ignoreFile || name == gitName })
	if err := m.mergeEntries(at, l, merged, others...); err != nil {
		return err
	}
	// A repository comes last, since its commits follow its merged files.
	at.around = &workingTree{at: at, files: merged}
	return m.mergeEntries(at, l, merged, gitName)
}

func (m *merger) mergeEntries(at spot, l listing, merged *node, names ...string) error {
	for _, name := range names {
		if l.changed[name] == nil {
			continue
		}
		c, err := m.merge(at.enter(name, l), l.base.child(name), l.changed[name])
		if err != nil {
			return err
		}
		if c != nil {
			merged.children = append(merged.children, c)
		}
	}
	sortByName(merged.children)
	return nil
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

func (m *merger) changesIn(base *node, versions []version) (listing, error) {
	l := listing{base: base, changed: map[string][]version{}}
	if err := m.repo.load(base); err != nil {
		return l, err
	}
	for _, v := range versions {
		var folder node // a copy, so that one branch's listing is in memory at a time
		if v.node != nil {
			folder = *v.node
		}
		if err := m.ctx.Err(); err != nil {
			return l, err
		}
		if err := m.repo.load(&folder); err != nil {
			return l, err
		}
		for was, now := range pairs(base, &folder) {
			if same(was, now) || v.branch == MainSide && !m.plain && lostInACrash(was, now) {
				continue
			}
			name := cmp.Or(was, now).name
			l.changed[name] = append(l.changed[name], version{branch: v.branch, node: now})
		}
	}
	return l, nil
}

var emptyBlob = odb.Sum(plumbing.BlobObject, nil)

// lostInACrash reports whether a file is empty though nothing has written to it, as a power cut can leave one.
func lostInACrash(was, now *node) bool {
	return was.is(regular) && now.is(regular) && now.id == emptyBlob && was.id != emptyBlob && was.mtime.known && was.mtime == now.mtime
}

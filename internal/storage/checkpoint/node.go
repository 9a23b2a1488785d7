package checkpoint

import (
	"iter"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/odb"
	"github.com/hankloom/hankloom/internal/sys/glob"
)

type kind uint8

const (
	absent kind = iota
	regular
	symlink
	directory
	special    // a socket, FIFO or device: seen by a scan, never stored
	overLimit  // omitted: git-ignored, and too large
	unreadable // omitted: it could not be read
)

// node is one path, as a scan found it or as a snapshot holds it. A nil node
// is an absent path.
type node struct {
	name     string
	kind     kind
	perm     uint32 // with the setuid, setgid and sticky bits
	id       odb.ID
	children []*node // sorted by name
	unloaded bool    // children are still only in the store
	mtime    moment  // no part of id; see timesName
	times    odb.ID  // a folder's tree of times; zero if it has none, or none yet

	// What only a scan knows.
	stamp   stamp
	settled bool // any later change will show in the stamp
	linked  bool // it has other hard links
	ignored bool
	vouched bool
	rules   *glob.Ignore // in force inside this folder
	picked  *pickedTree
}

func (n *node) is(k kind) bool {
	if n == nil {
		return k == absent
	}
	return n.kind == k
}

func (n *node) isLeaf() bool  { return n.is(regular) || n.is(symlink) }
func (n *node) omitted() bool { return n.is(overLimit) || n.is(unreadable) }

// same reports whether two nodes are known to hold the same thing, whatever their times.
func same(a, b *node) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.kind == b.kind && a.perm == b.perm && a.id == b.id && (a.kind != directory || !a.id.IsZero())
}

// child finds a name among children that are loaded.
func (n *node) child(name string) *node {
	if n == nil {
		return nil
	}
	i, ok := slices.BinarySearchFunc(n.children, name, func(c *node, name string) int { return strings.Compare(c.name, name) })
	if !ok {
		return nil
	}
	return n.children[i]
}

func sortByName(nodes []*node) {
	slices.SortFunc(nodes, func(a, b *node) int { return strings.Compare(a.name, b.name) })
}

// pairs yields the children of two loaded nodes side by side, with nil for a
// name that one of them lacks.
func pairs(a, b *node) iter.Seq2[*node, *node] {
	var left, right []*node
	if a != nil {
		left = a.children
	}
	if b != nil {
		right = b.children
	}
	return func(yield func(*node, *node) bool) {
		for len(left)+len(right) > 0 {
			var x, y *node
			if len(left) > 0 && (len(right) == 0 || left[0].name <= right[0].name) {
				x = left[0]
				left = left[1:]
			}
			if len(right) > 0 && (x == nil || x.name == right[0].name) {
				y = right[0]
				right = right[1:]
			}
			if !yield(x, y) {
				return
			}
		}
	}
}

// join is path.Join for names that need no cleaning.
func join(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}

package checkpoint

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/odb"
)

// timesName is a folder of a snapshot's root, with the workspace's modification
// times. It has the workspace's folders, and in each of them notes with a line
// for each entry: its quoted name, and nanoseconds since 1970.
//
// The times lie apart so that a folder's id depends on its content alone. A
// snapshot may lack them, and a reader that does not know them passes them by.
const timesName = "times"

// moment is a modification time. The zero value is one that no snapshot recorded.
type moment struct {
	nanos int64
	known bool
}

func momentAt(t time.Time) moment { return moment{nanos: t.UnixNano(), known: true} }

// later returns the later of two times, or the one that is known.
func later(a, b moment) moment {
	if !a.known || b.known && b.nanos > a.nanos {
		return b
	}
	return a
}

// identical is same, for nodes that must agree in all their times too.
func identical(a, b *node) bool {
	return same(a, b) && (a == nil || a.mtime == b.mtime && a.times == b.times)
}

// withTime returns a copy of a node, which other trees may share, with another time.
func (n *node) withTime(mtime moment) *node {
	changed := *n
	changed.mtime = mtime
	return &changed
}

// dropTimesTrees goes with a change to times under n, which its loaded folders' trees then do not tell.
func (n *node) dropTimesTrees() {
	if !n.is(directory) || n.unloaded {
		return
	}
	n.times = odb.ID{}
	for _, c := range n.children {
		c.dropTimesTrees()
	}
}

func (n *node) stored() bool { return n.isLeaf() || n.is(directory) }

// storeTimes gives n and the folders under it their trees of times, where they
// lack them. old is an earlier scan of n, or nil.
func storeTimes(b *odb.Batch, n, old *node) error {
	if !n.is(directory) || n.unloaded || !n.times.IsZero() {
		return nil
	}
	unchanged := old.is(directory)
	for c, was := range pairs(n, old) {
		if err := storeTimes(b, c, was); err != nil {
			return err
		}
		unchanged = unchanged && identical(c, was)
	}
	if unchanged {
		n.times = old.times
		return nil
	}
	id, err := putTimes(b, n.children)
	n.times = id
	return err
}

func putTimes(b *odb.Batch, children []*node) (odb.ID, error) {
	var entries []treeEntry
	var notes []byte
	for _, c := range children {
		if c.stored() && c.mtime.known {
			notes = fmt.Appendf(notes, "%+q %d\n", c.name, c.mtime.nanos)
		}
		if c.is(directory) && !c.times.IsZero() {
			entries = append(entries, c.entry(c.times))
		}
	}
	if notes != nil {
		id, err := b.Put(plumbing.BlobObject, notes)
		if err != nil {
			return id, err
		}
		entries = append(entries, treeEntry{mode: "100644", key: notesName, id: id})
	}
	return putTree(b, entries)
}

// loadTimes gives a folder's children their times.
func (r *Repo) loadTimes(n *node) error {
	if n.times.IsZero() {
		return nil
	}
	folders, notes, err := r.readTree(n.times)
	if err != nil {
		return err
	}
	for _, folder := range folders {
		c := n.child(folder.name)
		if !c.is(directory) {
			return malformed(n.times)
		}
		c.times = folder.id
	}
	if notes.IsZero() {
		return nil
	}
	data, err := r.db.Read(plumbing.BlobObject, notes)
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(data)) {
		name, nanos, ok := parseTime(line)
		c := n.child(name)
		if !ok || c == nil {
			return malformed(n.times)
		}
		c.mtime = moment{nanos: nanos, known: true}
	}
	return nil
}

func parseTime(line string) (name string, nanos int64, ok bool) {
	quoted, err := strconv.QuotedPrefix(line)
	if err != nil {
		return "", 0, false
	}
	name, err = strconv.Unquote(quoted)
	if err != nil {
		return "", 0, false
	}
	nanos, err = strconv.ParseInt(strings.TrimSpace(line[len(quoted):]), 10, 64)
	return name, nanos, err == nil
}

// mergeTimes returns a merged workspace with the right time on each entry, so
// that a merge need only compare content. sides are the whole workspaces that
// were merged, those in which nothing but a time changed among them.
//
// An entry has the latest time that a side gave it. A file whose content no side
// has is new, and so is newer than all that the sides built from their versions.
func (r *Repo) mergeTimes(merged, base *node, sides []*node) (*node, error) {
	sides = slices.DeleteFunc(slices.Clone(sides), func(side *node) bool { return side == nil || identical(side, base) })
	switch {
	case !merged.stored():
		return merged, nil
	case len(sides) == 0 && same(merged, base):
		return base, nil
	case len(sides) == 1 && same(merged, sides[0]):
		return sides[0], nil
	case merged.isLeaf():
		return merged.withTime(mergedFileTime(merged, base, sides)), nil
	}
	if err := r.load(append([]*node{merged, base}, sides...)...); err != nil {
		return nil, err
	}
	timed := &node{name: merged.name, kind: directory, perm: merged.perm, id: merged.id, vouched: merged.vouched}
	for _, side := range sides {
		timed.mtime = later(timed.mtime, side.mtime)
	}
	if !timed.mtime.known {
		timed.mtime = momentAt(time.Now())
	}
	inner := make([]*node, len(sides))
	for _, c := range merged.children {
		for i, side := range sides {
			inner[i] = side.child(c.name)
		}
		child, err := r.mergeTimes(c, base.child(c.name), inner)
		if err != nil {
			return nil, err
		}
		timed.children = append(timed.children, child)
	}
	return timed, nil
}

func mergedFileTime(merged, base *node, sides []*node) moment {
	isNew := !same(merged, base)
	var mtime moment
	if !isNew {
		mtime = base.mtime
	}
	var given moment
	for _, side := range sides {
		isNew = isNew && !same(merged, side)
		onlyTouched := same(side, base) && base.mtime.known
		if same(merged, side) || onlyTouched {
			given = later(given, side.mtime)
		}
	}
	switch {
	case isNew:
		return later(given, momentAt(time.Now()))
	case given.known:
		return given
	}
	return mtime
}

package checkpoint

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/odb"
)

// notesName is a blob in a snapshot's tree, for what git cannot say about the
// entries beside it. Each line is a word and a quoted name; the word is octal
// permissions, or the reason for an omission. No escaped name can equal it.
const notesName = escapePrefix + "%notes"

const (
	overLimitWord  = "over-limit"
	unreadableWord = "unreadable"
)

// gitMode returns the mode of the node's tree entry, and the permissions that
// the mode implies.
func (n *node) gitMode() (string, uint32) {
	switch {
	case n.kind == directory:
		return "40000", 0o755
	case n.kind == symlink:
		return "120000", 0o777
	case n.perm&0o100 != 0:
		return "100755", 0o755
	}
	return "100644", 0o644
}

type treeEntry struct {
	mode string
	key  string // the name, with a slash after a folder's: git's order
	id   odb.ID
}

func (n *node) entry(id odb.ID) treeEntry {
	mode, _ := n.gitMode()
	e := treeEntry{mode: mode, key: n.treeName(), id: id}
	if n.kind == directory {
		e.key += "/"
	}
	return e
}

func putTree(b *odb.Batch, entries []treeEntry) (odb.ID, error) {
	slices.SortFunc(entries, func(a, b treeEntry) int { return strings.Compare(a.key, b.key) })
	data := make([]byte, 0, 48*len(entries))
	for _, e := range entries {
		data = append(append(data, e.mode...), ' ')
		data = append(append(data, strings.TrimSuffix(e.key, "/")...), 0)
		data = append(data, e.id[:]...)
	}
	return b.Put(plumbing.TreeObject, data)
}

// putFolder stores a snapshot's folder, whose children are stored already.
func putFolder(b *odb.Batch, children []*node) (odb.ID, error) {
	entries := make([]treeEntry, 0, len(children)+1)
	var notes []byte
	for _, c := range children {
		switch c.kind {
		case regular, symlink, directory:
			entries = append(entries, c.entry(c.id))
			if _, implied := c.gitMode(); c.perm != implied {
				notes = fmt.Appendf(notes, "%04o %+q\n", c.perm, c.name)
			}
		case overLimit:
			notes = fmt.Appendf(notes, "%s %+q\n", overLimitWord, c.name)
		case unreadable:
			notes = fmt.Appendf(notes, "%s %+q\n", unreadableWord, c.name)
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

// load reads the children of those nodes that are stored folders.
func (r *Repo) load(nodes ...*node) error {
	for _, n := range nodes {
		if n == nil || !n.unloaded {
			continue
		}
		children, notes, err := r.readTree(n.id)
		if err != nil {
			return err
		}
		n.children = children
		if !notes.IsZero() {
			if err := r.applyNotes(n, notes); err != nil {
				return err
			}
		}
		if err := r.loadTimes(n); err != nil {
			return err
		}
		n.unloaded = false
	}
	return nil
}

func (r *Repo) readTree(id odb.ID) (children []*node, notes odb.ID, err error) {
	data, err := r.db.Read(plumbing.TreeObject, id)
	if err != nil {
		return nil, notes, err
	}
	for len(data) > 0 {
		head, rest, _ := bytes.Cut(data, []byte{0})
		if len(rest) < len(id) {
			return nil, notes, malformed(id)
		}
		mode, name, _ := strings.Cut(string(head), " ")
		c := &node{id: odb.ID(rest), vouched: !strings.HasPrefix(name, escapePrefix)}
		data = rest[len(id):]
		if name == notesName {
			notes = c.id
			continue
		}
		switch mode {
		case "40000":
			c.kind = directory
			c.perm = 0o755
			c.unloaded = true
		case "120000":
			c.kind = symlink
			c.perm = 0o777
		case "100755":
			c.kind = regular
			c.perm = 0o755
		case "100644":
			c.kind = regular
			c.perm = 0o644
		}
		var ok bool
		c.name, ok = realName(name)
		if !ok || c.kind == absent {
			return nil, notes, malformed(id)
		}
		children = append(children, c)
	}
	sortByName(children)
	return children, notes, nil
}

func (r *Repo) applyNotes(n *node, notes odb.ID) error {
	data, err := r.db.Read(plumbing.BlobObject, notes)
	if err != nil {
		return err
	}
	var omitted []*node
	for line := range strings.Lines(string(data)) {
		word, quoted, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		name, err := strconv.Unquote(quoted)
		if err != nil {
			return malformed(n.id)
		}
		switch word {
		case overLimitWord:
			omitted = append(omitted, &node{name: name, kind: overLimit})
		case unreadableWord:
			omitted = append(omitted, &node{name: name, kind: unreadable})
		default:
			perm, err := strconv.ParseUint(word, 8, 12)
			c := n.child(name)
			if err != nil || c == nil {
				return malformed(n.id)
			}
			c.perm = uint32(perm)
		}
	}
	n.children = append(n.children, omitted...)
	sortByName(n.children)
	return nil
}

func malformed(tree odb.ID) error {
	return fmt.Errorf("tree %s is not one that Hankloom wrote", tree)
}

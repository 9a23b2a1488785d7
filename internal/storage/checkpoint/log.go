package checkpoint

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"iter"
	"maps"
	"strings"
	"time"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/odb"
)

// A log is a chain of commits that starts at the initial one, each with a
// snapshot as its tree.
const (
	snapshotLog = "refs/hankloom/snapshots"
	rescueLog   = "refs/hankloom/rescue"
)

const (
	authorName  = "Hankloom Runtime"
	authorEmail = "runtime@hankloom.invalid"
	keyHeader   = "hankloom-key"
)

// logEntry is one commit of a log. Its parents are the entry before it, then
// checkpoint and replaced if it has them.
type logEntry struct {
	label      string
	snapshot   odb.ID
	key        string // the digest of a seal's Key
	checkpoint odb.ID
	replaced   odb.ID // the branch's tip before the seal, which may be a person's commit
}

func keyDigest(key string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(key))) }

// publish commits the batch together with the entries, and then moves the log.
func (r *Repo) publish(b *odb.Batch, log string, entries ...logEntry) error {
	tip, err := r.db.Ref(log)
	if err != nil {
		return err
	}
	tip, err = putEntries(b, tip, entries...)
	if err != nil {
		return err
	}
	return b.Commit(odb.Move{Ref: log, To: tip})
}

// putEntries adds to a log whose tip may be zero, and returns the new tip.
func putEntries(b *odb.Batch, tip odb.ID, entries ...logEntry) (_ odb.ID, err error) {
	tip = cmp.Or(tip, initialID)
	for _, e := range entries {
		c := &object.Commit{TreeHash: e.snapshot, ParentHashes: []odb.ID{tip}, Message: oneLine(e.label) + "\n"}
		for _, parent := range []odb.ID{e.checkpoint, e.replaced} {
			if !parent.IsZero() {
				c.ParentHashes = append(c.ParentHashes, parent)
			}
		}
		if e.key != "" {
			c.ExtraHeaders = []object.ExtraHeader{{Key: keyHeader, Value: e.key}}
		}
		tip, err = putCommit(b, c, time.Now())
		if err != nil {
			return tip, err
		}
	}
	return tip, nil
}

// seals yields the log's entries that have a checkpoint, newest first, from tip
// back to but not including stop.
func (r *Repo) seals(tip, stop odb.ID) iter.Seq2[logEntry, error] {
	return func(yield func(logEntry, error) bool) {
		for id := tip; id != stop; {
			data, err := r.db.Read(plumbing.CommitObject, id)
			if err != nil {
				yield(logEntry{}, err)
				return
			}
			e, before := parseEntry(string(data))
			if before.IsZero() {
				return
			}
			id = before
			if !e.checkpoint.IsZero() && !yield(e, nil) {
				return
			}
		}
	}
}

// parseEntry reads a log's commit, and the id of the one before it. A restart
// reads the whole log, for which go-git's decoder is too slow.
func parseEntry(commit string) (e logEntry, before odb.ID) {
	parents := []*odb.ID{&before, &e.checkpoint, &e.replaced}
	headers, _, _ := strings.Cut(commit, "\n\n")
	for line := range strings.SplitSeq(headers, "\n") {
		name, value, _ := strings.Cut(line, " ")
		switch {
		case name == "parent" && len(parents) > 0:
			*parents[0] = plumbing.NewHash(value)
			parents = parents[1:]
		case name == keyHeader:
			e.key = strings.Clone(value)
		}
	}
	return e, before
}

// sealed lists every checkpoint that was made here or imported, newest first.
func (r *Repo) sealed() ([]odb.ID, error) {
	tip, err := r.db.Ref(snapshotLog)
	if err != nil {
		return nil, err
	}
	var ids []odb.ID
	for e, err := range r.seals(tip, initialID) {
		if err != nil {
			return nil, err
		}
		ids = append(ids, e.checkpoint)
	}
	return ids, nil
}

// keyIndex holds the seals of the log up to tip, so that each entry is read once.
type keyIndex struct {
	tip   odb.ID
	seals map[string]logEntry
}

func (r *Repo) findSeal(key string) (logEntry, bool, error) {
	tip, err := r.db.Ref(snapshotLog)
	if err != nil {
		return logEntry{}, false, err
	}
	fresh := map[string]logEntry{}
	for e, err := range r.seals(tip, r.keys.tip) {
		if err != nil {
			return logEntry{}, false, err
		}
		fresh[e.key] = e
	}
	r.keys.tip = tip
	maps.Copy(r.keys.seals, fresh)
	e, ok := r.keys.seals[key]
	return e, ok, nil
}

func putCommit(b *odb.Batch, c *object.Commit, when time.Time) (odb.ID, error) {
	c.Author = object.Signature{Name: authorName, Email: authorEmail, When: when.UTC()}
	c.Committer = c.Author
	var raw plumbing.MemoryObject
	if err := c.Encode(&raw); err != nil {
		return odb.ID{}, err
	}
	content, err := raw.Reader()
	if err != nil {
		return odb.ID{}, err
	}
	data, err := io.ReadAll(content)
	if err != nil {
		return odb.ID{}, err
	}
	return b.Put(plumbing.CommitObject, data)
}

func (r *Repo) commit(id odb.ID) (*object.Commit, error) {
	data, err := r.db.Read(plumbing.CommitObject, id)
	if err != nil {
		return nil, err
	}
	raw := &plumbing.MemoryObject{}
	raw.SetType(plumbing.CommitObject)
	if _, err := raw.Write(data); err != nil {
		return nil, err
	}
	c := &object.Commit{}
	return c, c.Decode(raw)
}

func header(c *object.Commit, key string) string {
	for _, h := range c.ExtraHeaders {
		if h.Key == key {
			return h.Value
		}
	}
	return ""
}

// oneLine keeps a name from forging a line of a message or steering a terminal.
func oneLine(text string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsControl(c) || unicode.In(c, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return c
	}, text)
}

package odb

import (
	"bytes"
	"cmp"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// A seal stores a changed file or folder whole, so one that grows at each step
// would fill the disk with the square of the run's length. A fold therefore
// keeps the largest version whole, and the others as deltas of it. A chain of
// deltas gains at most one link in each fold, so it stays short.
const (
	minVersion    = 1 << 10  // a smaller entry is not worth a delta
	maxVersion    = 8 << 20  // a delta's base is held in memory
	maxVersions   = 256      // examined in one fold, to bound its pause
	versionBytes  = 96 << 20 // likewise
	basesPerGroup = 3
	openingSize   = 24
)

// version is an object that is stored whole.
type version struct {
	span
	kind    plumbing.ObjectType
	size    int64
	opening string // a pack has no paths, so objects that start alike are taken for versions
}

// addVersions adds those of the spans that make good deltas, each after its base.
func (b *Batch) addVersions(spans []span) error {
	versions := findVersions(spans)
	for len(versions) > 0 {
		n := 1
		for n < len(versions) && versions[n].kind == versions[0].kind && versions[n].opening == versions[0].opening {
			n++
		}
		if n > 1 {
			if err := b.addGroup(versions[:n]); err != nil {
				return err
			}
		}
		versions = versions[n:]
	}
	return nil
}

// findVersions sorts those that start alike together, the largest first. What
// cannot be read is left for the copy of its pack to report.
func findVersions(spans []span) []version {
	spans = slices.DeleteFunc(spans, func(s span) bool { return s.length < minVersion })
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(b.length, a.length) })
	var versions []version
	var total int64
	for _, s := range spans[:min(len(spans), maxVersions)] {
		e, err := s.pack.entryAt(s.offset)
		if err != nil || e.kind.IsDelta() || e.size > maxVersion || total+e.size > versionBytes {
			continue
		}
		opening, err := s.pack.head(e, openingSize)
		if err != nil {
			continue
		}
		if e.kind == plumbing.TreeObject { // the id after the first name may change
			opening, _, _ = bytes.Cut(opening, []byte{0})
		}
		versions = append(versions, version{span: s, kind: e.kind, size: e.size, opening: string(opening)})
		total = total + e.size
	}
	slices.SortFunc(versions, func(a, b version) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.opening, b.opening), cmp.Compare(b.size, a.size))
	})
	return versions
}

// head returns up to n bytes of an entry's content.
func (p *pack) head(e entry, n int64) ([]byte, error) {
	z, err := p.inflate(e)
	if err != nil {
		return nil, err
	}
	defer inflaters.Put(z)
	data := make([]byte, min(n, e.size))
	_, err = io.ReadFull(z, data)
	return data, err
}

type base struct {
	id      ID
	content []byte
}

func (b *Batch) addGroup(group []version) error {
	var bases []base
	for _, v := range group {
		if b.holds(v.id) {
			continue
		}
		content, err := v.content()
		if err != nil {
			return v.pack.blame(err)
		}
		if delta := v.asDelta(content, bases); delta != nil {
			if err := b.addEntry(v.id, delta); err != nil {
				return err
			}
			continue
		}
		if len(bases) == basesPerGroup {
			return nil // they only start alike
		}
		if err := b.addWhole(v); err != nil {
			return err
		}
		bases = append(bases, base{id: v.id, content: content})
	}
	return nil
}

func (b *Batch) addWhole(v version) error {
	raw := make([]byte, v.length)
	if _, err := v.pack.file.ReadAt(raw, v.offset); err != nil {
		return err
	}
	return v.pack.blame(b.copyEntry(v.span, raw))
}

func (v version) content() ([]byte, error) {
	e, err := v.pack.entryAt(v.offset)
	if err != nil {
		return nil, err
	}
	content, err := v.pack.head(e, v.size)
	if !isSystemError(err) && (err != nil || Sum(v.kind, content) != v.id) {
		err = ErrDamaged
	}
	return content, err
}

// asDelta returns an entry of at most half the version's length, or nil.
func (v version) asDelta(content []byte, bases []base) []byte {
	for _, from := range bases {
		delta := packfile.DiffDelta(from.content, content)
		raw := bytes.NewBuffer(append(appendEntryHeader(nil, plumbing.REFDeltaObject, int64(len(delta))), from.id[:]...))
		if deflate(raw, delta, nil) != nil || int64(raw.Len()) > v.length/2 {
			continue
		}
		// The whole copy is about to be deleted.
		if again, err := packfile.PatchDelta(from.content, delta); err == nil && bytes.Equal(again, content) {
			return raw.Bytes()
		}
	}
	return nil
}

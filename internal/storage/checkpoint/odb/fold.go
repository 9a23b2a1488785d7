package odb

import (
	"bufio"
	"cmp"
	"crypto/sha1"
	"errors"
	"hash/crc32"
	"io"
	"math/bits"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/sys/durable"
)

const (
	foldCount = 8       // packs of one class that become one of the next
	foldLimit = 8 << 20 // larger packs stay, which bounds the pause of a fold
)

// Fold merges small packs with like numbers of objects, so that look-ups stay
// quick while each object is copied only a few times. A failure loses nothing.
func (s *Store) Fold() error {
	classes := map[int][]*pack{}
	for _, p := range s.allPacks() {
		if p.size >= foldLimit || p.damaged || !strings.HasPrefix(filepath.Base(p.path), ownPrefix) {
			continue
		}
		class := bits.Len32(p.index.Fanout[255]/4) / 3
		classes[class] = append(classes[class], p)
		if len(classes[class]) == foldCount {
			return s.merge(classes[class])
		}
	}
	return nil
}

func (s *Store) merge(packs []*pack) error {
	b := s.newBatch()
	defer b.Discard()
	spans := make([][]span, len(packs))
	for i, p := range packs {
		var err error
		spans[i], err = p.spans()
		if err != nil {
			return p.blame(err)
		}
	}
	if err := b.addVersions(slices.Concat(spans...)); err != nil {
		return err
	}
	for i, p := range packs {
		if err := b.copyPack(p, spans[i]); err != nil {
			return p.blame(err)
		}
	}
	merged, err := b.publish(nil)
	if err != nil {
		return err
	}
	for _, p := range packs {
		if p.path == merged { // it already held all the others
			continue
		}
		if err := durable.Remove(p.path + ".pack"); err != nil {
			return err
		}
		if err := durable.Remove(p.path + ".idx"); err != nil {
			return err
		}
	}
	_, err = s.refresh()
	return err
}

// blame keeps a damaged pack out of later folds.
func (p *pack) blame(err error) error {
	p.damaged = errors.Is(err, ErrDamaged)
	return err
}

// copyPack adds the entries of p as they are, without inflating them.
func (b *Batch) copyPack(p *pack, spans []span) error {
	src := bufio.NewReaderSize(io.NewSectionReader(p.file, packHeaderSize, p.size), int(min(p.size, 64<<10)))
	var raw []byte
	for _, s := range spans {
		raw = slices.Grow(raw[:0], int(s.length))[:s.length]
		if _, err := io.ReadFull(src, raw); err != nil {
			return err
		}
		if err := b.copyEntry(s, raw); err != nil {
			return err
		}
	}
	return nil
}

func (b *Batch) copyEntry(s span, raw []byte) error {
	if crc32.ChecksumIEEE(raw) != s.crc {
		return ErrDamaged
	}
	return b.addEntry(s.id, raw)
}

// span is where an entry lies.
type span struct {
	pack           *pack
	id             ID
	crc            uint32
	offset, length int64
}

// spans lists the entries in the order of the pack.
func (p *pack) spans() ([]span, error) {
	iter, err := p.index.Entries()
	if err != nil {
		return nil, err
	}
	defer iter.Close()
	var all []span
	for {
		e, err := iter.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		all = append(all, span{pack: p, id: e.Hash, crc: e.CRC32, offset: int64(e.Offset)})
	}
	slices.SortFunc(all, func(a, b span) int { return cmp.Compare(a.offset, b.offset) })
	end := p.size - sha1.Size
	for i, s := range slices.Backward(all) {
		if end <= s.offset {
			return nil, ErrDamaged
		}
		all[i].length = end - s.offset
		end = s.offset
	}
	return all, nil
}

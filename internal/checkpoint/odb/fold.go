package odb

import (
	"bufio"
	"cmp"
	"crypto/sha1"
	"errors"
	"hash/crc32"
	"io"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
)

const (
	foldCount = 8       // packs of one size class that become one of the next
	foldLimit = 8 << 20 // larger packs stay, which bounds the pause of a fold
)

// Fold merges small packs of like size, so that look-ups stay quick while each
// object is copied only a few times. A failure loses nothing.
func (s *Store) Fold() error {
	classes := map[int][]*pack{}
	for _, p := range s.allPacks() {
		if p.size >= foldLimit || p.damaged || !strings.HasPrefix(filepath.Base(p.path), ownPrefix) {
			continue
		}
		class := (bits.Len64(uint64(p.size>>12)) + 2) / 3
		if classes[class] = append(classes[class], p); len(classes[class]) == foldCount {
			return s.merge(classes[class])
		}
	}
	return nil
}

func (s *Store) merge(packs []*pack) error {
	b, err := s.Begin()
	if err != nil {
		return err
	}
	defer b.Discard()
	for _, p := range packs {
		if err := b.copyPack(p); err != nil {
			p.damaged = errors.Is(err, ErrDamaged)
			return err
		}
	}
	merged, err := b.publish()
	if err != nil {
		return err
	}
	for _, p := range packs {
		if p.path == merged { // it already held all the others
			continue
		}
		if err := os.Remove(p.path + ".pack"); err != nil {
			return err
		}
		if err := os.Remove(p.path + ".idx"); err != nil {
			return err
		}
	}
	_, err = s.refresh()
	return err
}

// copyPack adds the entries of p as they are, without inflating them.
func (b *Batch) copyPack(p *pack) error {
	entries, err := p.entries()
	if err != nil {
		return err
	}
	src := bufio.NewReaderSize(io.NewSectionReader(p.file, packHeaderSize, p.size), int(min(p.size, 64<<10)))
	for i, e := range entries {
		end := uint64(p.size - sha1.Size)
		if i+1 < len(entries) {
			end = entries[i+1].Offset
		}
		if end <= e.Offset {
			return ErrDamaged
		}
		raw := make([]byte, end-e.Offset)
		if _, err := io.ReadFull(src, raw); err != nil {
			return err
		}
		if crc32.ChecksumIEEE(raw) != e.CRC32 {
			return ErrDamaged
		}
		if _, err := b.add(func(w io.Writer) (ID, error) {
			_, err := w.Write(raw)
			return e.Hash, err
		}); err != nil {
			return err
		}
	}
	return nil
}

// entries lists the index in the order of the pack.
func (p *pack) entries() ([]*idxfile.Entry, error) {
	iter, err := p.index.Entries()
	if err != nil {
		return nil, err
	}
	defer iter.Close()
	var all []*idxfile.Entry
	for {
		e, err := iter.Next()
		if errors.Is(err, io.EOF) {
			slices.SortFunc(all, func(a, b *idxfile.Entry) int { return cmp.Compare(a.Offset, b.Offset) })
			return all, nil
		}
		if err != nil {
			return nil, err
		}
		all = append(all, e)
	}
}

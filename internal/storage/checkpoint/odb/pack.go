package odb

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
)

const packHeaderSize = 12

// pack is an open pack file. It stays readable after a fold has removed it.
type pack struct {
	path   string // without the extension
	file   *os.File
	size   int64
	index  *idxfile.MemoryIndex
	serial int64
	users  atomic.Int32

	damaged bool // a fold found it so; guarded by Lock
}

// openPack gives ErrDamaged for a pack whose index is absent, torn or not its own.
func openPack(path string) (*pack, error) {
	f, err := os.Open(path + ".pack")
	if err != nil {
		return nil, err
	}
	p := &pack{path: path, file: f, index: idxfile.NewMemoryIndex()}
	if err := p.load(); err != nil {
		_ = f.Close()
		return nil, err
	}
	p.users.Store(1)
	return p, nil
}

func (p *pack) load() error {
	data, err := os.ReadFile(p.path + ".idx")
	if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(p.path + ".pack") // gone too, if a fold is at work
	}
	if err != nil {
		return err
	}
	// The sum comes first, because the decoder allocates by the counts it reads.
	end := len(data) - sha1.Size
	if end < 0 || sha1.Sum(data[:end]) != [sha1.Size]byte(data[end:]) {
		return ErrDamaged
	}
	if idxfile.NewDecoder(bytes.NewReader(data)).Decode(p.index) != nil {
		return ErrDamaged
	}
	p.size, err = p.file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if p.size < packHeaderSize+sha1.Size {
		return ErrDamaged
	}
	var sum [sha1.Size]byte
	if _, err := p.file.ReadAt(sum[:], p.size-sha1.Size); err != nil {
		return err
	}
	if sum != p.index.PackfileChecksum {
		return ErrDamaged
	}
	return nil
}

func (p *pack) release() {
	if p.users.Add(-1) == 0 {
		go func() { _ = p.file.Close() }() // after a fold this frees its blocks, which is slow
	}
}

// entry is the header of an object in a pack.
type entry struct {
	kind plumbing.ObjectType
	size int64 // inflated
	data int64 // where the deflated bytes start
	base int64 // where the entry that a delta applies to starts
}

func (p *pack) entryAt(offset int64) (entry, error) {
	var buf [48]byte // more than the longest header; what lies past the file reads as zero
	if _, err := p.file.ReadAt(buf[:], offset); err != nil && !errors.Is(err, io.EOF) {
		return entry{}, err
	}
	e := entry{kind: plumbing.ObjectType(buf[0] >> 4 & 7), size: int64(buf[0] & 15)}
	n := 1
	if buf[0]&0x80 != 0 {
		high, length := binary.Uvarint(buf[1:9])
		if length <= 0 {
			return entry{}, ErrDamaged
		}
		e.size |= int64(high) << 4
		n += length
	}
	switch e.kind {
	case plumbing.OFSDeltaObject:
		back := int64(buf[n] & 0x7f)
		for ; buf[n]&0x80 != 0 && back < offset; n++ {
			back = (back+1)<<7 | int64(buf[n+1]&0x7f)
		}
		n++
		e.base = offset - back
	case plumbing.REFDeltaObject:
		var err error
		e.base, err = p.index.FindOffset(ID(buf[n : n+sha1.Size]))
		if err != nil {
			return entry{}, ErrDamaged
		}
		n += sha1.Size
	}
	e.data = offset + int64(n)
	return e, nil
}

func appendEntryHeader(buf []byte, kind plumbing.ObjectType, size int64) []byte {
	first := byte(kind)<<4 | byte(size&15)
	if size < 16 {
		return append(buf, first)
	}
	return binary.AppendUvarint(append(buf, first|0x80), uint64(size>>4))
}

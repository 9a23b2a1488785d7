package odb

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/objfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

const (
	maxDeltaDepth = 4096 // git's own bound; a longer chain is a cycle
	maxRefreshes  = 20   // each one saw the packs change, so a writer is folding
)

// Object streams an object's content. The read that would deliver the last
// byte fails instead if the content does not match the id.
type Object struct {
	Type plumbing.ObjectType
	Size int64

	store *Store
	id    ID
	src   io.Reader
	done  func()
	sum   hash.Hash
	left  int64
	err   error
}

// Object opens an object.
func (s *Store) Object(id ID) (*Object, error) {
	if s.other != nil && s.other.packed(id) {
		return s.other.Object(id)
	}
	// One quiet refresh proves nothing: another goroutine may have refreshed
	// first, and a listing can miss a file that is being replaced.
	for tries, quiet := 0, 0; tries < maxRefreshes && quiet < 2; tries++ {
		o, err := s.find(id)
		if err == nil {
			o.store = s
			o.id = id
			o.sum = newHash(o.Type, o.Size)
			o.left = o.Size
			return o, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return nil, s.readError(id, err)
		}
		changed, err := s.refresh()
		if err != nil {
			return nil, err
		}
		quiet++
		if changed {
			quiet = 0
		}
	}
	if s.other != nil {
		return s.other.Object(id)
	}
	return nil, s.fault(ErrMissing, "object "+id.String())
}

// Read returns the whole of an object that must have the given type.
func (s *Store) Read(kind plumbing.ObjectType, id ID) ([]byte, error) {
	o, err := s.Object(id)
	if err != nil {
		return nil, err
	}
	defer o.Close()
	if o.Type != kind {
		return nil, fmt.Errorf("%s is a %s, not a %s: %w", id, o.Type, kind, plumbing.ErrInvalidType)
	}
	return io.ReadAll(o)
}

func (o *Object) Read(p []byte) (int, error) {
	if o.err != nil {
		return 0, o.err
	}
	n, err := io.ReadFull(o.src, p[:min(int64(len(p)), o.left)])
	o.sum.Write(p[:n])
	o.left -= int64(n)
	if err == nil && o.left == 0 {
		o.err = io.EOF
		if sumID(o.sum) != o.id {
			err = ErrDamaged
		}
	}
	if err != nil {
		o.err = o.store.readError(o.id, err)
		return 0, o.err
	}
	return n, nil
}

// Close may be called more than once.
func (o *Object) Close() error {
	if o.done != nil {
		o.done()
	}
	o.done = nil
	o.err = fs.ErrClosed
	return nil
}

// readError passes on what the system refused, and calls all else damage.
func (s *Store) readError(id ID, err error) error {
	if isSystemError(err) {
		return fmt.Errorf("read object %s: %w", id, err)
	}
	return s.fault(ErrDamaged, "object "+id.String())
}

func isSystemError(err error) bool {
	_, ok := errors.AsType[*fs.PathError](err)
	return ok
}

func (s *Store) find(id ID) (*Object, error) {
	p := s.holder(id)
	if p == nil {
		return s.openLoose(id)
	}
	o, err := s.openPacked(p, id)
	if err != nil {
		p.release()
	}
	return o, err
}

func (s *Store) openLoose(id ID) (*Object, error) {
	name := id.String()
	f, err := os.Open(filepath.Join(s.dir, "objects", name[:2], name[2:]))
	if err != nil {
		return nil, err
	}
	r, err := objfile.NewReader(f)
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	o := &Object{src: r, done: func() {
		_ = r.Close()
		_ = f.Close()
	}}
	o.Type, o.Size, err = r.Header()
	if err != nil {
		o.done()
		return nil, err
	}
	if o.Size < 0 {
		o.done()
		return nil, ErrDamaged
	}
	return o, nil
}

func (s *Store) openPacked(p *pack, id ID) (*Object, error) {
	offset, err := p.index.FindOffset(id)
	if err != nil {
		return nil, err
	}
	e, err := p.entryAt(offset)
	if err != nil {
		return nil, err
	}
	if e.kind.IsDelta() {
		kind, data, err := s.resolve(p, offset, 0)
		return &Object{Type: kind, Size: int64(len(data)), src: bytes.NewReader(data), done: p.release}, err
	}
	z, err := p.inflate(e)
	if err != nil {
		return nil, err
	}
	done := func() {
		inflaters.Put(z)
		p.release()
	}
	return &Object{Type: e.kind, Size: e.size, src: z, done: done}, nil
}

// resolve builds an object in memory, applying the deltas that git gc made.
func (s *Store) resolve(p *pack, offset int64, depth int) (plumbing.ObjectType, []byte, error) {
	if depth > maxDeltaDepth || offset < packHeaderSize {
		return 0, nil, ErrDamaged
	}
	key := p.serial<<40 | offset
	if hit, ok := s.bases.Get(key); ok {
		return plumbing.ObjectType(hit[0]), hit[1:], nil
	}
	e, err := p.entryAt(offset)
	if err != nil {
		return 0, nil, err
	}
	z, err := p.inflate(e)
	if err != nil {
		return 0, nil, err
	}
	data, err := io.ReadAll(io.LimitReader(z, e.size))
	inflaters.Put(z)
	if err != nil {
		return 0, nil, err
	}
	if e.kind.IsDelta() {
		var base []byte
		e.kind, base, err = s.resolve(p, e.base, depth+1)
		if err != nil {
			return 0, nil, err
		}
		data, err = packfile.PatchDelta(base, data)
		if err != nil {
			return 0, nil, err
		}
	}
	s.bases.Put(key, append([]byte{byte(e.kind)}, data...))
	return e.kind, data, nil
}

// inflater is pooled, because its buffers cost more than reading a small object.
type inflater struct {
	io.ReadCloser
	buf *bufio.Reader
}

var inflaters sync.Pool

func (p *pack) inflate(e entry) (*inflater, error) {
	src := io.NewSectionReader(p.file, e.data, p.size-e.data)
	if z, ok := inflaters.Get().(*inflater); ok {
		z.buf.Reset(src)
		return z, z.ReadCloser.(zlib.Resetter).Reset(z.buf, nil)
	}
	buf := bufio.NewReaderSize(src, 8<<10)
	r, err := zlib.NewReader(buf)
	return &inflater{ReadCloser: r, buf: buf}, err
}

func newHash(kind plumbing.ObjectType, size int64) hash.Hash {
	h := sha1.New()
	h.Write([]byte(kind.String() + " " + strconv.FormatInt(size, 10) + "\x00"))
	return h
}

func sumID(h hash.Hash) ID { return ID(h.Sum(nil)) }

// Sum returns the id that data would have.
func Sum(kind plumbing.ObjectType, data []byte) ID {
	h := newHash(kind, int64(len(data)))
	h.Write(data)
	return sumID(h)
}

// SumBlob returns the id that the next size bytes of r would have, or io.EOF
// if there are fewer.
func SumBlob(r io.Reader, size int64) (ID, error) {
	h := newHash(plumbing.BlobObject, size)
	_, err := io.CopyN(h, r, size)
	return sumID(h), err
}

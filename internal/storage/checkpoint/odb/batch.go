package odb

import (
	"bufio"
	"bytes"
	"hash/crc32"
	"io"
	"os"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"

	"github.com/hankloom/hankloom/internal/sys/durable"
)

// ownPrefix starts the names of the packs written here. Their deltas name a
// base by its id, so an entry can be copied to another pack as it is.
const ownPrefix = "hankloom-"

// Batch gathers new objects into one pack. Objects may be added from several
// goroutines, and can be read only after Commit.
type Batch struct {
	store *Store

	mu      sync.Mutex
	file    *os.File // made for the first new object
	out     *bufio.Writer
	size    int64
	entries map[ID]idxfile.Entry
}

// Begin starts a batch. End it with Discard, whether or not it was committed.
func (s *Store) Begin() (*Batch, error) {
	_, err := s.refresh()
	return s.newBatch(), err
}

func (s *Store) newBatch() *Batch { return &Batch{store: s, entries: map[ID]idxfile.Entry{}} }

// Has reports whether the object will be in the store after Commit.
func (b *Batch) Has(id ID) bool {
	return b.holds(id) || b.store.packed(id)
}

func (b *Batch) holds(id ID) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, ok := b.entries[id]
	return ok
}

// Empty reports whether the store already had every object that was put.
func (b *Batch) Empty() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.entries) == 0
}

// Put adds an object, unless it is already there.
func (b *Batch) Put(kind plumbing.ObjectType, data []byte) (ID, error) {
	id := Sum(kind, data)
	if b.Has(id) {
		return id, nil
	}
	raw := bytes.NewBuffer(appendEntryHeader(make([]byte, 0, len(data)+64), kind, int64(len(data))))
	if err := deflate(raw, data, nil); err != nil {
		return id, err
	}
	return id, b.addEntry(id, raw.Bytes())
}

// addEntry adds an entry that is encoded already.
func (b *Batch) addEntry(id ID, raw []byte) error {
	if b.holds(id) {
		return nil
	}
	_, err := b.add(func(w io.Writer) (ID, error) {
		_, err := w.Write(raw)
		return id, err
	})
	return err
}

// PutBlob streams the next size bytes of r. If r fails, or ends early with
// io.ErrUnexpectedEOF, the batch is as it was.
func (b *Batch) PutBlob(r io.Reader, size int64) (ID, error) {
	return b.add(func(w io.Writer) (ID, error) {
		sum := newHash(plumbing.BlobObject, size)
		limited := &io.LimitedReader{R: r, N: size}
		src := io.TeeReader(limited, sum)
		head, err := io.ReadAll(io.LimitReader(src, sampleSize))
		if err != nil {
			return ID{}, err
		}
		if _, err := w.Write(appendEntryHeader(nil, plumbing.BlobObject, size)); err != nil {
			return ID{}, err
		}
		if err := deflate(w, head, src); err != nil {
			return ID{}, err
		}
		if limited.N > 0 {
			return ID{}, io.ErrUnexpectedEOF
		}
		return sumID(sum), nil
	})
}

// add appends the entry that write produces, and takes it back if write fails
// or the batch turns out to hold the object.
func (b *Batch) add(write func(io.Writer) (ID, error)) (ID, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.start(); err != nil {
		return ID{}, err
	}
	w := &entryWriter{w: b.out}
	id, err := write(w)
	if _, twice := b.entries[id]; err != nil || twice {
		if undoErr := b.rewind(); undoErr != nil {
			return id, undoErr
		}
		return id, err
	}
	b.entries[id] = idxfile.Entry{Hash: id, CRC32: w.crc, Offset: uint64(b.size)}
	b.size += w.size
	return id, nil
}

var packWriters = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 64<<10) }}

func (b *Batch) start() (err error) {
	if b.file != nil {
		return nil
	}
	b.file, err = os.CreateTemp(b.store.packDir(), durable.TempPrefix+"*")
	if err != nil {
		return err
	}
	b.out = packWriters.Get().(*bufio.Writer)
	b.size = packHeaderSize
	b.out.Reset(b.file)
	_, err = b.out.Write(make([]byte, packHeaderSize))
	return err
}

func (b *Batch) rewind() error {
	if err := b.out.Flush(); err != nil {
		return err
	}
	if _, err := b.file.Seek(b.size, io.SeekStart); err != nil {
		return err
	}
	return b.file.Truncate(b.size)
}

type entryWriter struct {
	w    io.Writer
	crc  uint32
	size int64
}

func (e *entryWriter) Write(p []byte) (int, error) {
	e.crc = crc32.Update(e.crc, crc32.IEEETable, p)
	e.size += int64(len(p))
	return e.w.Write(p)
}

// Discard drops what has not been committed.
func (b *Batch) Discard() {
	if b.file != nil {
		durable.Discard(b.file)
		b.file = nil
	}
	if b.out != nil {
		packWriters.Put(b.out)
		b.out = nil
	}
}

package odb

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"

	"github.com/hankloom/hankloom/internal/durable"
)

// ownPrefix starts the names of the packs written here, which hold no deltas.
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
	return &Batch{store: s, entries: map[ID]idxfile.Entry{}}, err
}

// Has reports whether the object will be in the store after Commit.
func (b *Batch) Has(id ID) bool {
	b.mu.Lock()
	_, ok := b.entries[id]
	b.mu.Unlock()
	return ok || b.store.packed(id)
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
	return b.add(func(w io.Writer) (ID, error) {
		_, err := raw.WriteTo(w)
		return id, err
	})
}

// PutBlob streams the next size bytes of r. If r fails, or ends early with
// io.ErrUnexpectedEOF, the batch is as it was.
func (b *Batch) PutBlob(r io.Reader, size int64) (ID, error) {
	return b.add(func(w io.Writer) (ID, error) {
		sum, limited := newHash(plumbing.BlobObject, size), &io.LimitedReader{R: r, N: size}
		src := io.TeeReader(limited, sum)
		head, err := io.ReadAll(io.LimitReader(src, sampleSize))
		if err == nil {
			_, err = w.Write(appendEntryHeader(nil, plumbing.BlobObject, size))
		}
		if err == nil {
			err = deflate(w, head, src)
		}
		if err == nil && limited.N > 0 {
			err = io.ErrUnexpectedEOF
		}
		return sumID(sum), err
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

func (b *Batch) start() (err error) {
	if b.file != nil {
		return nil
	}
	if b.file, err = os.CreateTemp(b.store.packDir(), durable.TempPrefix+"*"); err != nil {
		return err
	}
	b.out, b.size = bufio.NewWriterSize(b.file, 64<<10), packHeaderSize
	_, err = b.out.Write(make([]byte, packHeaderSize))
	return err
}

func (b *Batch) rewind() error {
	if err := b.out.Flush(); err != nil {
		return err
	}
	_, err := b.file.Seek(b.size, io.SeekStart)
	return errors.Join(err, b.file.Truncate(b.size))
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
}

// Commit makes the objects durable and readable.
func (b *Batch) Commit() error {
	if b.Empty() {
		// The objects may be in a pack whose writer died before it synced the name.
		return durable.SyncDir(b.store.packDir())
	}
	_, err := b.publish()
	return err
}

// publish returns the pack's path without its extension.
func (b *Batch) publish() (string, error) {
	sum, err := b.finish()
	if err != nil {
		return "", err
	}
	var index idxfile.Writer
	for _, e := range b.entries {
		index.Add(e.Hash, e.Offset, e.CRC32)
	}
	if err := index.OnFooter(sum); err != nil {
		return "", err
	}
	// The index takes its name first, so that nobody sees a pack without one.
	path := filepath.Join(b.store.packDir(), ownPrefix+sum.String())
	if err := writeIndex(path, &index); err != nil {
		return "", err
	}
	f := b.file
	b.file = nil
	if err := durable.Publish(f, path+".pack"); err != nil {
		return "", err
	}
	_, err = b.store.refresh()
	return path, err
}

// finish writes the header and the checksum, which both need the final count.
func (b *Batch) finish() (ID, error) {
	if err := b.out.Flush(); err != nil {
		return ID{}, err
	}
	header := binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(b.entries)))
	if _, err := b.file.WriteAt(header, 0); err != nil {
		return ID{}, err
	}
	h := sha1.New()
	if _, err := io.CopyN(h, io.NewSectionReader(b.file, 0, b.size), b.size); err != nil {
		return ID{}, err
	}
	sum := sumID(h)
	_, err := b.file.Write(sum[:])
	return sum, errors.Join(err, b.file.Chmod(0o444))
}

// writeIndex leaves the folder to be synced by the caller.
func writeIndex(path string, index *idxfile.Writer) error {
	built, err := index.Index()
	if err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), durable.TempPrefix+"*")
	if err != nil {
		return err
	}
	out := bufio.NewWriter(f)
	_, err = idxfile.NewEncoder(out).Encode(built)
	if err = errors.Join(err, out.Flush(), f.Chmod(0o444), f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), path+".idx")
	}
	if err != nil {
		durable.Discard(f)
	}
	return err
}

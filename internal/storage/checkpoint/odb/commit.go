package odb

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"io"
	"path/filepath"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/format/idxfile"

	"github.com/hankloom/hankloom/internal/sys/durable"
)

// Commit makes the objects durable and readable, and then moves the refs, in
// order. It waits for the disk three times: for the content of every file, for
// the pack's name, and for the refs' names.
func (b *Batch) Commit(moves ...Move) error {
	var refs drafts
	defer refs.discard()
	for _, m := range moves {
		if err := b.store.draftRef(&refs, m); err != nil {
			return err
		}
	}
	if err := b.syncWith(refs); err != nil {
		return err
	}
	return refs.rename()
}

// syncWith makes the objects durable, and the content of the refs.
func (b *Batch) syncWith(refs drafts) error {
	if !b.Empty() {
		_, err := b.publish(refs)
		return err
	}
	if err := refs.sync(); err != nil {
		return err
	}
	// The objects may be in a pack whose writer died before it synced the name.
	return durable.SyncDir(b.store.packDir())
}

// publish returns the pack's path without its extension. It syncs the other
// drafts along with its own.
func (b *Batch) publish(others drafts) (string, error) {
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
	encoded, err := encodeIndex(&index)
	if err != nil {
		return "", err
	}
	// The index takes its name first, so that nobody sees a pack without one.
	path := filepath.Join(b.store.packDir(), ownPrefix+sum.String())
	var files drafts
	defer files.discard()
	if err := files.write(path+".idx", encoded, 0o444); err != nil {
		return "", err
	}
	files = append(files, draft{file: b.file, path: path + ".pack"})
	b.file = nil
	if err := slices.Concat(files, others).sync(); err != nil {
		return "", err
	}
	if err := files.rename(); err != nil {
		return "", err
	}
	return path, b.store.adopt(path)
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
	if _, err := b.file.Write(sum[:]); err != nil {
		return ID{}, err
	}
	return sum, b.file.Chmod(0o444)
}

func encodeIndex(index *idxfile.Writer) ([]byte, error) {
	built, err := index.Index()
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	_, err = idxfile.NewEncoder(&out).Encode(built)
	return out.Bytes(), err
}

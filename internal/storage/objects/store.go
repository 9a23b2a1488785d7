// Package objects keeps immutable objects under the hash of their content.
package objects

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hankloom/hankloom/internal/sys/durable"
	"github.com/hankloom/hankloom/internal/sys/version"
)

// format covers the layout of a store and the form of the bundles in it.
const format = 1

// Store holds objects by id: the SHA-256 of their bytes, in hex. It is safe for
// concurrent use, and both methods may be repeated. An object that is missing or
// damaged stays so until it is put again; an error of the disk or the network may pass.
type Store interface {
	// Put makes the content durable and returns its id. Content must be at its
	// start, and may be read more than once. After an error the object is whole or absent.
	Put(ctx context.Context, content io.ReadSeeker) (string, error)
	// Open reads an object. Reading to the end fails if the bytes do not match
	// the id, so trust none of them before then.
	Open(ctx context.Context, id string) (io.ReadCloser, error)
}

// Read returns a whole object.
func Read(ctx context.Context, s Store, id string) ([]byte, error) {
	r, err := s.Open(ctx, id)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

// Dir is a Store in a folder.
type Dir string

// OpenDir returns the store in a folder, which it creates if need be.
func OpenDir(path string) (Dir, error) {
	marker := filepath.Join(path, "format")
	data, err := os.ReadFile(marker)
	if errors.Is(err, fs.ErrNotExist) {
		if err := durable.MkdirAll(path); err != nil {
			return "", err
		}
		return Dir(path), durable.WriteFile(marker, fmt.Appendln(nil, format), 0o644)
	}
	if err != nil {
		return "", err
	}
	found, err := strconv.Atoi(strings.TrimSpace(string(data)))
	if err != nil {
		return "", fmt.Errorf("%s should hold the store's format number; restore it from a backup", marker)
	}
	return Dir(path), version.CheckFormat("the store in "+path, found, format)
}

// CopyTo puts one of the folder's objects in another store.
func (d Dir) CopyTo(ctx context.Context, to Store, id string) error {
	if !d.isIntact(ctx, id) {
		return fmt.Errorf("the stored object %s in %s is missing or damaged", id, d)
	}
	f, err := os.Open(d.path(id))
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = to.Put(ctx, f)
	return err
}

// Put implements Store. It also mends an object that has been damaged.
func (d Dir) Put(ctx context.Context, content io.ReadSeeker) (string, error) {
	sum := sha256.New()
	if _, err := io.Copy(sum, content); err != nil {
		return "", err
	}
	id := hex.EncodeToString(sum.Sum(nil))
	if d.isIntact(ctx, id) {
		return id, nil
	}
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return "", err
	}
	if err := durable.MkdirAll(filepath.Dir(d.path(id))); err != nil {
		return "", err
	}
	// Objects include each codon's env, so they are the owner's alone.
	return id, durable.Write(d.path(id), 0o600, func(w io.Writer) error {
		_, err := io.Copy(w, verify(io.NopCloser(content), id, errors.New("it changed while it was read")))
		return err
	})
}

// Open implements Store.
func (d Dir) Open(_ context.Context, id string) (io.ReadCloser, error) {
	if raw, err := hex.DecodeString(id); err != nil || len(raw) != sha256.Size {
		return nil, fmt.Errorf("%q is not an object id", id)
	}
	f, err := os.Open(d.path(id))
	if err != nil {
		return nil, err
	}
	return verify(f, id, fmt.Errorf("the stored object %s is damaged", d.path(id))), nil
}

func (d Dir) isIntact(ctx context.Context, id string) bool {
	r, err := d.Open(ctx, id)
	if err != nil {
		return false
	}
	defer r.Close()
	_, err = io.Copy(io.Discard, r)
	return err == nil
}

func (d Dir) path(id string) string { return filepath.Join(string(d), "objects", id[:2], id[2:]) }

type verifier struct {
	io.ReadCloser
	sum      hash.Hash
	id       string
	mismatch error
}

// verify returns a reader that ends in mismatch, in place of io.EOF, unless r has the bytes that id names.
func verify(r io.ReadCloser, id string, mismatch error) io.ReadCloser {
	return &verifier{ReadCloser: r, sum: sha256.New(), id: id, mismatch: mismatch}
}

func (v *verifier) Read(p []byte) (int, error) {
	n, err := v.ReadCloser.Read(p)
	v.sum.Write(p[:n])
	if errors.Is(err, io.EOF) && hex.EncodeToString(v.sum.Sum(nil)) != v.id {
		err = v.mismatch
	}
	return n, err
}

// Package dataset lists all that a step can read under a run's data, and says
// how two such lists differ.
package dataset

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"time"

	"github.com/hankloom/hankloom/internal/storage/objects"
)

// Listing is the data as it was at one moment. Executions store it, so its exported fields keep their names.
type Listing struct {
	// Entries are in the order of a walk, and what lies behind links comes last.
	Entries []Entry
	// FileName is set when the data is one file, whose entry has the path ".".
	FileName string
	// LeftOut are the paths at which the scan met something that is not data.
	LeftOut []string
}

// Kind is what an entry is.
type Kind string

// The kinds of entry.
const (
	File   Kind = "file"
	Folder Kind = "folder"
	Link   Kind = "link"
	// Ref is one of a git repository's, whether it is packed or has a file of its own.
	Ref Kind = "ref"
)

// Entry is one path in the data.
type Entry struct {
	Path string
	Kind Kind
	// Content stands for what is read at the path, also through a link. For a file it is the SHA-256.
	Content string
	// Target is a link's own text.
	Target     string
	Executable bool
	// Incidental is set for what git ignores, and for litter.
	Incidental bool

	// These two are known only to the scan that made the entry.
	behindLink bool
	written    time.Time
}

// unreadable is the content of what this user may not read, as a step may not either.
const unreadable = "unreadable"

// OfText is the listing of a file with this name and text.
func OfText(name string, text []byte) *Listing {
	return &Listing{FileName: name, Entries: []Entry{{Path: ".", Kind: File, Content: fmt.Sprintf("%x", sha256.Sum256(text))}}}
}

// Save stores the listing, and returns its id. It is no JSON because names need not be UTF-8.
func (l *Listing) Save(ctx context.Context, store objects.Store) (string, error) {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(l); err != nil {
		return "", err
	}
	return store.Put(ctx, bytes.NewReader(data.Bytes()))
}

// Load reads a listing from a store.
func Load(ctx context.Context, store objects.Store, id string) (*Listing, error) {
	data, err := objects.Read(ctx, store, id)
	if err != nil {
		return nil, fmt.Errorf("read the list of the execution's data: %w", err)
	}
	var l Listing
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&l); err != nil {
		return nil, fmt.Errorf("read the list of the execution's data: %w", err)
	}
	return &l, nil
}

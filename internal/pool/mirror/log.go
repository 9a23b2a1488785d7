package mirror

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hankloom/hankloom/internal/storage/bucket"
	"github.com/hankloom/hankloom/internal/sys/version"
)

const (
	executionsFolder = "executions"
	deletedFolder    = "deleted"
	deletedName      = "deleted"
	logName          = "log"

	// How many commits are fetched at once.
	narrowWindow, wideWindow = 4, 32
)

type kind string

const (
	// A claim starts an epoch, which has one writer. Only commit 0 also has changes.
	claim kind = "claim"
	// A push holds changes.
	push kind = "push"
	// A barrier is put ahead of the log's end, to stop the writer of one epoch
	// for a claim that cannot catch up with it. Everyone else steps over it.
	barrier kind = "barrier"
	// An end stops every writer.
	end kind = "end"
)

// format covers a commit, and which files it may name: a build that does not
// know a file takes the commit for damaged. A later format goes under the
// key "format" of each commit.
const format = 1

// commit is stored as a line of JSON, followed by the bytes of its small changes.
type commit struct {
	Number int64  `json:"number"`
	Kind   kind   `json:"kind"`
	Epoch  string `json:"epoch,omitempty"`
	// Token, in a claim, names the folder that writes.
	Token   string   `json:"token,omitempty"`
	Changes []change `json:"changes,omitempty"`
}

// change puts Size bytes at Offset. Offset 0 replaces the file.
type change struct {
	Path    string `json:"path"`
	Removed bool   `json:"removed,omitempty"`
	Offset  int64  `json:"offset,omitempty"`
	Size    int64  `json:"size,omitempty"`
	Sum     string `json:"sum,omitempty"`
	// Blob names the object that has the bytes, unless the commit has them.
	Blob string `json:"blob,omitempty"`
	// Tail is a checksum of how an appended file now ends, which shows a rewrite.
	Tail uint32 `json:"tail,omitempty"`

	data []byte
}

func (c change) end() int64 { return c.Offset + c.Size }

// storedLog is an execution's side of the mirror in the store: its commits, and what lies beside them.
type storedLog struct {
	bucket    bucket.Bucket
	execution string
}

func (r storedLog) folder() string         { return executionsFolder + "/" + r.execution }
func (r storedLog) key(name string) string { return r.folder() + "/" + name }
func (r storedLog) blobFolder() string     { return "blobs/" + r.execution }
func (r storedLog) blobKey(name string) string {
	return r.blobFolder() + "/" + name
}
func (r storedLog) commitKey(number int64) string {
	return r.key(fmt.Sprintf("%s/%012d", logName, number))
}

func (r storedLog) names(ctx context.Context) ([]string, error) {
	if err := r.checkName(); err != nil {
		return nil, err
	}
	return r.bucket.List(ctx, r.folder())
}

// look finds out in one request that the execution is there, and the sums of
// its fenced charges.
func (r storedLog) look(ctx context.Context) (charges []string, err error) {
	names, err := r.names(ctx)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(names, logName+"/") || slices.Contains(names, deletedName) {
		return nil, ErrNone
	}
	for _, name := range names {
		if sum, ok := strings.CutPrefix(name, fencedChargePrefix); ok {
			charges = append(charges, sum)
		}
	}
	return charges, nil
}

func (r storedLog) put(ctx context.Context, c commit) error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	data = append(data, '\n')
	for _, ch := range c.Changes {
		data = append(data, ch.data...)
	}
	return bucket.Put(ctx, r.bucket, r.commitKey(c.Number), data)
}

// get returns nil if the number is free.
func (r storedLog) get(ctx context.Context, number int64) (*commit, error) {
	data, err := bucket.Get(ctx, r.bucket, r.commitKey(number))
	if errors.Is(err, bucket.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	head, data, _ := bytes.Cut(data, []byte("\n"))
	if err := version.CheckJSON("the execution's copy in the store", head, format); err != nil {
		return nil, err
	}
	var c commit
	if json.Unmarshal(head, &c) != nil || c.Number != number {
		return nil, r.damaged(number)
	}
	for i, ch := range c.Changes {
		if classOf(ch.Path) == unmirrored || ch.Offset < 0 || ch.Size < 0 || ch.Blob == "" && ch.Size > int64(len(data)) {
			return nil, r.damaged(number)
		}
		if ch.Blob == "" {
			c.Changes[i].data = data[:ch.Size]
			data = data[ch.Size:]
		}
	}
	return &c, nil
}

// unlessExists is for a write that counts as done if the object is there already.
func unlessExists(err error) error {
	if errors.Is(err, bucket.ErrExists) {
		return nil
	}
	return err
}

func (r storedLog) damaged(number int64) error {
	return fmt.Errorf("%s is %w", r.commitKey(number), bucket.ErrDamaged)
}

// read passes on the commits from next on, in order, and returns the first
// free number. If there are none it makes one request.
func (r storedLog) read(ctx context.Context, next int64, each func(*commit) error) (int64, error) {
	width := 1
	if next == 0 {
		width = narrowWindow
	}
	for ; ; width = min(max(2*width, narrowWindow), wideWindow) {
		window, err := r.window(ctx, next, width)
		if err != nil {
			return 0, err
		}
		for i, c := range window {
			if c == nil && slices.ContainsFunc(window[i+1:], followsLog) {
				// It was written after we asked, or else it has been lost.
				c, err = r.get(ctx, next)
				if err != nil {
					return 0, err
				}
				if c == nil {
					return 0, r.lost(ctx, next)
				}
			}
			switch {
			case c == nil && next == 0, c != nil && c.Kind == end:
				return 0, ErrNone
			case c == nil && (width == 1 || i+1 < width):
				return next, nil
			case c != nil: // if not, the next window looks past it
				if err := each(c); err != nil {
					return 0, err
				}
				next++
			}
		}
	}
}

// followsLog reports whether c can only have been written after every lower number.
func followsLog(c *commit) bool { return c != nil && (c.Kind == push || c.Kind == claim) }

func (r storedLog) lost(ctx context.Context, number int64) error {
	if _, err := r.look(ctx); err != nil {
		return err
	}
	return fmt.Errorf("%s is missing, so the execution is %w", r.commitKey(number), bucket.ErrDamaged)
}

func (r storedLog) window(ctx context.Context, first int64, width int) ([]*commit, error) {
	commits := make([]*commit, width)
	errs := make([]error, width)
	var wg sync.WaitGroup
	for i := range width {
		wg.Go(func() { commits[i], errs[i] = r.get(ctx, first+int64(i)) })
	}
	wg.Wait()
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	return commits, nil
}

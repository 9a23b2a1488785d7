package record

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"

	"github.com/hankloom/hankloom/internal/sys/flock"
)

// copiesFile has the exports that readers of the record have made, which cannot write to
// exportsFile. It tells of this machine's folders, so a pool does not mirror it.
const copiesFile = "copies.jsonl"

// Copies is a record for one who takes outputs from an execution without holding it.
type Copies struct {
	*Record
	release func()
}

// OpenCopies reads the record in dir, and waits until no other process has its Copies open.
// Where it may not write, what AddExport is told lasts only until Close.
func OpenCopies(ctx context.Context, dir string) (*Copies, error) {
	release, err := flock.Hold(ctx, filepath.Join(dir, "copies.lock"))
	writable := err == nil
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		release = func() {}
	} else if err != nil {
		return nil, err
	}
	r, err := Read(dir)
	if err != nil {
		release()
		return nil, err
	}
	r.takesCopies = true
	c := &Copies{Record: r, release: release}
	r.copies = exports{}
	if err := r.copies.open(filepath.Join(dir, copiesFile), writable); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// AddExport records an export to a folder, durably. It adds nothing to Exports.
func (c *Copies) AddExport(e Export) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.copies.log.file == nil {
		c.copies.add(e)
		return nil
	}
	return c.copies.append(e)
}

// Close lets the next process open the copies.
func (c *Copies) Close() error {
	defer c.release()
	return c.copies.log.close()
}

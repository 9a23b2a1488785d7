package dataset

import (
	"context"
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hankloom/hankloom/internal/sys/durable"
)

// settling is the coarsest tick of a file system's clock. A file written more recently
// than that could be written again and keep its stamp, so its sum is not kept.
const settling = 2 * time.Second

// stamp changes with a file's content. A program can set Modified back, but not Changed.
type stamp struct {
	Size, Modified, Changed int64
	Inode                   uint64
}

type knownFile struct {
	Stamp stamp
	Sum   string
}

// cache has the sums of one data folder's files, by their real paths. It only
// saves time, so one that cannot be read or written is no error.
type cache struct {
	file       string
	settled    time.Time
	last, next map[string]knownFile
}

func openCache(dir, root string, now time.Time) *cache {
	c := &cache{settled: now.Add(-settling), next: map[string]knownFile{}}
	if dir == "" {
		return c
	}
	c.file = filepath.Join(dir, fmt.Sprintf("%.16x", sha256.Sum256([]byte(root))))
	f, err := os.Open(c.file)
	if err != nil {
		return c
	}
	defer f.Close()
	if err := gob.NewDecoder(f).Decode(&c.last); err != nil {
		c.last = nil
	}
	return c
}

func (c *cache) sum(ctx context.Context, path string, st *unix.Stat_t) (string, error) {
	now := stamp{Size: st.Size, Modified: st.Mtim.Nano(), Changed: st.Ctim.Nano(), Inode: st.Ino}
	if known, ok := c.last[path]; ok && known.Stamp == now {
		c.next[path] = known
		return known.Sum, nil
	}
	sum, err := sumFile(ctx, path)
	if err != nil {
		return "", err
	}
	if now.Changed < c.settled.UnixNano() {
		c.next[path] = knownFile{Stamp: now, Sum: sum}
	}
	return sum, nil
}

func sumFile(ctx context.Context, path string) (string, error) {
	// A pipe that has just taken the file's place must not hold up the scan.
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer f.Close()
	sum := sha256.New()
	for ctx.Err() == nil {
		_, err := io.CopyN(sum, f, 16<<20)
		if errors.Is(err, io.EOF) {
			return hex.EncodeToString(sum.Sum(nil)), nil
		}
		if err != nil {
			return "", err
		}
	}
	return "", ctx.Err()
}

func (c *cache) save() {
	if c.file == "" || maps.Equal(c.last, c.next) {
		return
	}
	if err := os.MkdirAll(filepath.Dir(c.file), 0o700); err != nil {
		return
	}
	_ = durable.Write(c.file, 0o600, func(w io.Writer) error { return gob.NewEncoder(w).Encode(c.next) })
}

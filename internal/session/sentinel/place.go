package sentinel

import (
	"bytes"
	"crypto/rand"
	"errors"
	"os"
	"path"
	"syscall"

	"github.com/hankloom/hankloom/internal/sys/durable"
)

// place is a file below a folder. The agent may have put anything on the way,
// so no link is followed out of the folder and no pipe is waited for.
type place struct{ root, name string }

func (p place) within(use func(*os.Root) error) error {
	if err := durable.MkdirAll(p.root); err != nil {
		return err
	}
	root, err := os.OpenRoot(p.root)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(path.Dir(p.name), 0o755); err != nil {
		return err
	}
	return use(root)
}

func (p place) open(flags int, use func(f *os.File, size int64) error) error {
	return p.within(func(root *os.Root) error {
		f, err := root.OpenFile(p.name, flags|syscall.O_NONBLOCK, 0o644)
		if err != nil {
			return err
		}
		defer f.Close()
		info, err := f.Stat()
		if err != nil {
			return err
		} else if !info.Mode().IsRegular() {
			return errors.New("it is not a regular file")
		}
		return use(f, info.Size())
	})
}

// add appends to the file, which it makes if need be.
func (p place) add(data []byte) error {
	return p.open(os.O_WRONLY|os.O_CREATE|os.O_APPEND, func(f *os.File, _ int64) error {
		_, err := f.Write(data)
		return errors.Join(err, f.Sync())
	})
}

func (p place) replace(data []byte) error {
	draft := place{p.root, path.Join(path.Dir(p.name), durable.TempPrefix+rand.Text())}
	return p.within(func(root *os.Root) error {
		err := draft.add(data)
		if err == nil {
			err = root.Rename(draft.name, p.name)
		}
		if err != nil {
			_ = root.Remove(draft.name)
		}
		return err
	})
}

// size is 0 for a file that cannot be read, which the next write reports.
func (p place) size() (n int64) {
	_ = p.open(os.O_RDONLY, func(_ *os.File, size int64) error {
		n = size
		return nil
	})
	return n
}

// written is how much of an entry the file already has at the offset.
func (p place) written(offset int64, entry []byte) (n int) {
	_ = p.open(os.O_RDONLY, func(f *os.File, _ int64) error {
		found := make([]byte, len(entry))
		if got, _ := f.ReadAt(found, offset); bytes.HasPrefix(entry, found[:got]) {
			n = got
		}
		return nil
	})
	return n
}

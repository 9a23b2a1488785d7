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

// rootedFile is a file below a folder. The agent may have put anything on the way,
// so no link is followed out of the folder and no pipe is waited for.
type rootedFile struct{ root, name string }

func (r rootedFile) within(use func(*os.Root) error) error {
	if err := durable.MkdirAll(r.root); err != nil {
		return err
	}
	root, err := os.OpenRoot(r.root)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(path.Dir(r.name), 0o755); err != nil {
		return err
	}
	return use(root)
}

func (r rootedFile) open(flags int, use func(f *os.File, size int64) error) error {
	return r.within(func(root *os.Root) error {
		f, err := root.OpenFile(r.name, flags|syscall.O_NONBLOCK, 0o644)
		if err != nil {
			return err
		}
		defer f.Close()
		info, err := f.Stat()
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return errors.New("it is not a regular file")
		}
		return use(f, info.Size())
	})
}

// add appends to the file, which it makes if need be.
func (r rootedFile) add(data []byte) error {
	return r.open(os.O_WRONLY|os.O_CREATE|os.O_APPEND, func(f *os.File, _ int64) error {
		if _, err := f.Write(data); err != nil {
			return err
		}
		return f.Sync()
	})
}

func (r rootedFile) replace(data []byte) error {
	draft := rootedFile{root: r.root, name: path.Join(path.Dir(r.name), durable.TempPrefix+rand.Text())}
	return r.within(func(root *os.Root) error {
		defer func() { _ = root.Remove(draft.name) }() // it is gone if all went well
		if err := draft.add(data); err != nil {
			return err
		}
		return root.Rename(draft.name, r.name)
	})
}

// size is 0 for a file that cannot be read, which the next write reports.
func (r rootedFile) size() (n int64) {
	_ = r.open(os.O_RDONLY, func(_ *os.File, size int64) error {
		n = size
		return nil
	})
	return n
}

// written is how much of an entry the file already has at the offset.
func (r rootedFile) written(offset int64, entry []byte) (n int) {
	_ = r.open(os.O_RDONLY, func(f *os.File, _ int64) error {
		found := make([]byte, len(entry))
		if got, _ := f.ReadAt(found, offset); bytes.HasPrefix(entry, found[:got]) {
			n = got
		}
		return nil
	})
	return n
}

package checkpoint

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// folder is an open directory. All access goes through one, a name at a time
// and never following a link, so a path that is swapped for a symlink midway
// cannot lead outside.
type folder struct {
	file *os.File
	fd   int
}

// anywhere resolves whole paths, for the folders at the top.
var anywhere = folder{fd: unix.AT_FDCWD}

// stamp is what changes whenever a file does.
type stamp struct {
	size, mtime, ctime int64
	inode              uint64
}

func (d folder) path(name string) string {
	if d.file == nil {
		return name
	}
	return filepath.Join(d.file.Name(), name)
}

// do runs a system call on a name, and says which path it failed on.
func (d folder) do(op, name string, call func() error) error {
	for {
		err := call()
		if err == nil {
			return nil
		}
		if !errors.Is(err, unix.EINTR) {
			return &fs.PathError{Op: op, Path: d.path(name), Err: err}
		}
	}
}

func (d folder) open(name string, flags int) (folder, error) {
	var fd int
	err := d.do("open", name, func() (err error) {
		fd, err = unix.Openat(d.fd, name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o600)
		return err
	})
	if err != nil {
		return folder{}, err
	}
	return folder{file: os.NewFile(uintptr(fd), d.path(name)), fd: fd}, nil
}

func (d folder) enter(name string) (folder, error) {
	return d.open(name, unix.O_RDONLY|unix.O_DIRECTORY)
}

func (d folder) close() { _ = d.file.Close() }

func (d folder) names() ([]string, error) {
	names, err := d.file.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}

// stat describes a name without following it.
func (d folder) stat(name string) (node, error) {
	var st unix.Stat_t
	err := d.do("stat", name, func() error { return unix.Fstatat(d.fd, name, &st, unix.AT_SYMLINK_NOFOLLOW) })
	return describe(name, &st), err
}

func (d folder) statSelf() (node, error) {
	var st unix.Stat_t
	err := d.do("stat", "", func() error { return unix.Fstat(d.fd, &st) })
	return describe("", &st), err
}

func describe(name string, st *unix.Stat_t) node {
	mode := uint32(st.Mode) //nolint:unconvert // 16 bits on macOS
	n := node{name: name, kind: special, perm: mode & 0o7777}
	n.stamp = stamp{size: st.Size, mtime: st.Mtim.Nano(), ctime: st.Ctim.Nano(), inode: st.Ino}
	n.mtime = moment{nanos: n.stamp.mtime, known: true}
	n.linked = st.Nlink > 1
	switch mode & unix.S_IFMT {
	case unix.S_IFREG:
		n.kind = regular
	case unix.S_IFDIR:
		n.kind = directory
	case unix.S_IFLNK:
		n.kind = symlink
		n.perm = 0o777
	}
	return n
}

// openRegular opens a file for reading, and does not wait if a FIFO has taken its place.
func (d folder) openRegular(name string) (*os.File, node, error) {
	f, err := d.open(name, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return nil, node{}, err
	}
	n, err := f.statSelf()
	if err != nil {
		f.close()
		return nil, n, err
	}
	if n.kind != regular {
		f.close()
		return nil, n, &fs.PathError{Op: "open", Path: d.path(name), Err: errChanged}
	}
	return f.file, n, nil
}

func (d folder) readLink(name string) ([]byte, error) {
	buf := make([]byte, unix.PathMax)
	var n int
	if err := d.do("readlink", name, func() (err error) {
		n, err = unix.Readlinkat(d.fd, name, buf)
		return err
	}); err != nil {
		return nil, err
	}
	return buf[:n], nil
}

const (
	ignoreFile    = ".gitignore"
	maxIgnoreFile = 4 << 20
)

// readIgnore returns "" for a file that cannot be read or is a link, as git does.
func (d folder) readIgnore(name string) string {
	f, _, err := d.openRegular(name)
	if err != nil {
		return ""
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, maxIgnoreFile))
	return string(text)
}

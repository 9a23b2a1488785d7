package durable

import (
	"os"
	"syscall"
)

// Rename is os.Rename, without the wait for a replaced file's blocks to be freed.
func Rename(from, to string) error {
	release := linger(to)
	defer release()
	return os.Rename(from, to)
}

// Remove is os.Remove, without the wait for the file's blocks to be freed.
func Remove(path string) error {
	release := linger(path)
	defer release()
	return os.Remove(path)
}

// linger holds a file open while it loses its name, so that a close in the
// background frees it. On a disk that trims, that takes longer than a sync.
func linger(path string) (release func()) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW|syscall.O_CLOEXEC, 0)
	if err != nil {
		return func() {}
	}
	return func() { go func() { _ = syscall.Close(fd) }() }
}

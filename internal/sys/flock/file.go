package flock

import (
	"errors"
	"os"
	"time"
)

// File is an exclusive lock on a file that exists only while it is held, or after a crash.
type File struct {
	file *os.File
}

// Create makes the file at path if need be, and waits for it for as long as patience. Then it returns ErrBusy.
func Create(path string, patience time.Duration) (*File, error) {
	deadline := time.Now().Add(patience)
	for {
		f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
		if err != nil {
			return nil, err
		}
		if err := LockWithin(f, Exclusive, time.Until(deadline)); err != nil {
			_ = f.Close()
			return nil, err
		}
		if hasItsName(f) {
			return &File{file: f}, nil
		}
		_ = f.Close() // the last holder removed it while we waited
	}
}

// Release removes the file, and then gives up the lock.
func (f *File) Release() error {
	if hasItsName(f.file) {
		_ = os.Remove(f.file.Name()) // one that stays is as good as a new one
	}
	return f.file.Close()
}

func hasItsName(f *os.File) bool {
	opened, err := f.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(f.Name())
	return err == nil && os.SameFile(opened, named)
}

// IsHeld reports whether someone has an exclusive lock on a file or folder.
func IsHeld(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	return errors.Is(LockWithin(f, Shared, 0), ErrBusy)
}

package worker

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// copyLogs brings a folder's copy up to date, and tells changed of each file that it writes.
func copyLogs(from, to string, changed func(path string)) error {
	return filepath.WalkDir(from, func(path string, d fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil || d.IsDir() {
			return err
		}
		return copyLog(path, to+strings.TrimPrefix(path, from), changed)
	})
}

// copyLog adds to a copy what it lacks. A file that is not a log is replaced when it has changed.
func copyLog(from, to string, changed func(path string)) error {
	source, err := os.Stat(from)
	if err != nil {
		return err
	}
	var offset int64
	if target, err := os.Stat(to); err == nil {
		if target.Size() == source.Size() && !source.ModTime().After(target.ModTime()) {
			return nil
		}
		if filepath.Ext(from) == ".log" && target.Size() <= source.Size() {
			offset = target.Size()
		}
	}
	defer changed(to)
	return copyRange(from, to, offset, source.Size())
}

// copyRange makes a file end with the bytes of another from offset up to size.
func copyRange(from, to string, offset, size int64) (err error) {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	if _, err := io.Copy(io.NewOffsetWriter(out, offset), io.NewSectionReader(in, offset, size-offset)); err != nil {
		return err
	}
	return out.Truncate(size)
}

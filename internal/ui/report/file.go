package report

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/hankloom/hankloom/internal/control/inspect"
	"github.com/hankloom/hankloom/internal/sys/durable"
	"github.com/hankloom/hankloom/internal/sys/paths"
)

// File is a page that has been written.
type File struct {
	Path string `json:"path"`
	Written
}

// WriteFile writes the page to an absolute path, whole or not at all.
func WriteFile(ctx context.Context, path string, src *inspect.Report) (File, error) {
	target := paths.Resolved(path)
	if info, err := os.Stat(target); err == nil && !info.Mode().IsRegular() {
		return File{}, fmt.Errorf("%s is not a plain file; name one, such as report.html, or give - for standard output", path)
	}
	holdsIt := func(folder string) bool { return folder != "" && paths.Within(target, paths.Resolved(folder)) }
	if slices.ContainsFunc(src.Dir.OwnFolders(), holdsIt) {
		return File{}, fmt.Errorf("%s is among the execution's own files; name a file elsewhere", path)
	}
	if slices.ContainsFunc(src.Given, holdsIt) && !replaceable(target) {
		return File{}, fmt.Errorf("%s is a part of the run's hank, data or outputs, and no earlier report; name another file", path)
	}
	if err := durable.MkdirAll(filepath.Dir(target)); err != nil {
		return File{}, fmt.Errorf("write %s: %w", path, err)
	}
	file := File{Path: path}
	err := durable.Write(target, 0o644, func(w io.Writer) (err error) {
		file.Written, err = Write(ctx, w, src)
		return err
	})
	if err != nil {
		return File{}, fmt.Errorf("write %s: %w", path, err)
	}
	return file, nil
}

// replaceable is true for a file that is missing or empty, and for a report.
func replaceable(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	defer f.Close()
	start, err := io.ReadAll(io.LimitReader(f, 4096))
	return err == nil && (len(start) == 0 || bytes.Contains(start, []byte("<title>Hankloom report</title>")))
}

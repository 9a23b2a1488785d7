package report

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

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
	if paths.Within(target, paths.Resolved(src.Dir.State())) {
		return File{}, fmt.Errorf("%s is among the execution's own files; name a file elsewhere", path)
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

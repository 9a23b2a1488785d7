package execution

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// CopyFiles gives a new execution the workspace and the archive of another,
// without its input. Links stay links, and special files are dropped.
func (d Dir) CopyFiles(ctx context.Context, from Dir) error {
	for _, top := range []string{from.Workspace(), from.Shadow().Archive} {
		if info, err := os.Lstat(top); err != nil || !info.IsDir() {
			continue
		}
		err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err := errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			to := filepath.Join(string(d), strings.TrimPrefix(path, string(from)))
			switch {
			case path == from.Input() && entry.IsDir():
				return fs.SkipDir
			case path == from.Input():
			case entry.IsDir():
				return os.Mkdir(to, 0o755)
			case entry.Type()&fs.ModeSymlink != 0:
				link, err := os.Readlink(path)
				return errors.Join(err, os.Symlink(link, to))
			case entry.Type().IsRegular():
				return copyFile(path, to)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return os.MkdirAll(d.Workspace(), 0o755)
}

package gitsource

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/hankloom/hankloom/internal/sys/durable"
)

// A small repository can repeat one folder until it fills any disk.
const (
	maxFiles = 200_000
	maxBytes = 2 << 30
	maxLink  = 4096
)

var errTooLarge = errors.New("it has more than 200,000 files or 2 GiB; clone it yourself and name the hank by its path")

// checkout writes a commit's files. Each name is created anew in a folder that
// it made itself, so nothing is ever written through a link.
type checkout struct{ files, bytes int64 }

func checkOut(ctx context.Context, commit *object.Commit, dir string) error {
	tree, err := commit.Tree()
	if err != nil {
		return err
	}
	return new(checkout).folder(ctx, tree, dir)
}

func (c *checkout) folder(ctx context.Context, tree *object.Tree, dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	for _, entry := range tree.Entries {
		if err := c.entry(ctx, tree, entry, dir); err != nil {
			return err
		}
	}
	return durable.SyncDir(dir)
}

func (c *checkout) entry(ctx context.Context, tree *object.Tree, entry object.TreeEntry, dir string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if name := entry.Name; !filepath.IsLocal(name) || strings.Contains(name, "/") || strings.EqualFold(name, ".git") {
		return fmt.Errorf("it has a file with the unsafe name %q", name)
	}
	c.files++
	if c.files > maxFiles {
		return errTooLarge
	}
	path := filepath.Join(dir, entry.Name)
	switch entry.Mode {
	case filemode.Submodule:
		return os.Mkdir(path, 0o755)
	case filemode.Dir:
		sub, err := tree.Tree(entry.Name)
		if err != nil {
			return err
		}
		return c.folder(ctx, sub, path)
	}
	file, err := tree.TreeEntryFile(&entry)
	if err != nil {
		return err
	}
	c.bytes += file.Size
	if c.bytes > maxBytes {
		return errTooLarge
	}
	return writeFile(file, path)
}

func writeFile(file *object.File, path string) error {
	content, err := file.Reader()
	if err != nil {
		return err
	}
	defer content.Close()
	perm := fs.FileMode(0o644)
	switch file.Mode {
	case filemode.Executable:
		perm = 0o755
	case filemode.Symlink:
		target, err := io.ReadAll(io.LimitReader(content, maxLink))
		if err != nil {
			return err
		}
		return os.Symlink(string(target), path)
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	return durable.Copy(out, content)
}

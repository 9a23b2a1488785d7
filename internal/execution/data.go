package execution

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Ways in which the data reaches the workspace.
const (
	Linked = "symlink"
	Copied = "copy"
)

const fileLine = "file %q %x\n"

// notData are folders that tools rewrite without the data having changed.
var notData = []string{"node_modules", "__pycache__", "dist", "build"}

// HashData names the content of a file or folder. It leaves out dot-names,
// notData, executions, and skip, whose paths start from the folder.
func HashData(ctx context.Context, path string, skip []string) (string, error) {
	root, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	err = filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrPermission) && path != root {
			return nil // the agent cannot read it either
		}
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		name := strings.TrimPrefix(strings.TrimPrefix(path, root), "/")
		switch {
		case path != root && (leftOut(path, d) || slices.Contains(skip, name)):
			return skipEntry(d)
		case d.Type()&fs.ModeSymlink != 0:
			target, err := os.Readlink(path)
			fmt.Fprintf(sum, "link %q %q\n", name, target)
			return err
		case d.Type().IsRegular():
			content, err := hashFile(path)
			fmt.Fprintf(sum, fileLine, name, content)
			return err
		}
		return nil
	})
	if err != nil {
		return "", fmt.Errorf("read the data: %w", err)
	}
	return hex.EncodeToString(sum.Sum(nil))[:12], nil
}

// HashText is HashData of a file that holds the text.
func HashText(text []byte) string {
	sum := sha256.Sum256(fmt.Appendf(nil, fileLine, "", sha256.Sum256(text)))
	return hex.EncodeToString(sum[:])[:12]
}

func leftOut(path string, d fs.DirEntry) bool {
	return strings.HasPrefix(d.Name(), ".") ||
		d.IsDir() && (slices.Contains(notData, d.Name()) || Dir(path).isExecution())
}

func hashFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, f)
	return sum.Sum(nil), err
}

// Input is where the workspace has the data.
func (d Dir) Input() string { return filepath.Join(d.Workspace(), "read_only_data_source") }

// HasInput reports whether the workspace has its data.
func (d Dir) HasInput() bool { return exists(d.Input()) }

// PlaceInput links or copies the data into the workspace, in place of any that is there.
func (d Dir) PlaceInput(source, how string) error {
	source, err := filepath.Abs(source)
	if err != nil {
		return err
	}
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	// It is built aside, so that half a copy is never taken for the data.
	staged := filepath.Join(d.State(), "input")
	if err := RemoveAll(staged); err != nil {
		return err
	}
	target := staged
	if !info.IsDir() {
		target = filepath.Join(staged, filepath.Base(source))
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	if err := d.linkOrCopy(source, target, how); err != nil {
		return fmt.Errorf("put the data in the workspace: %w", err)
	}
	if err := d.replaceInput(staged); err != nil {
		return fmt.Errorf("put the data in the workspace: %w", err)
	}
	return nil
}

func (d Dir) linkOrCopy(source, target, how string) error {
	if how != Copied {
		// Some file systems have no links, and get a copy.
		if err := os.Symlink(source, target); err == nil {
			return nil
		}
	}
	self, err := filepath.EvalSymlinks(string(d))
	if err != nil {
		return err
	}
	source, err = filepath.EvalSymlinks(source)
	if err != nil {
		return err
	}
	// The data may have executions in it, even this one.
	return copyTree(context.Background(), source, target, func(path string, entry fs.DirEntry) bool {
		return entry.IsDir() && (path == self || Dir(path).isExecution())
	})
}

func (d Dir) replaceInput(staged string) error {
	if err := os.MkdirAll(d.Workspace(), 0o755); err != nil {
		return err
	}
	if err := RemoveAll(d.Input()); err != nil {
		return err
	}
	return os.Rename(staged, d.Input())
}

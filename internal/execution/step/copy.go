package step

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/hank"
)

// CopyIn replaces a path of the workspace with a file or folder of the bundle.
// Like Run, it returns an error only when the hank is not to blame.
func (t *Task) CopyIn(ctx context.Context, c hank.Copy) (*CommandFailure, error) {
	err := t.copyTree(ctx, c)
	if err == nil || ctx.Err() != nil || errors.Is(err, syscall.ENOSPC) {
		return nil, err
	}
	return &CommandFailure{Kind: CouldNotRun, What: fmt.Sprintf("could not copy to %s: %v", c.To, err)}, nil
}

// copyTree follows no link that leads out of the workspace.
func (t *Task) copyTree(ctx context.Context, c hank.Copy) error {
	workspace, err := os.OpenRoot(t.Workspace())
	if err != nil {
		return err
	}
	defer workspace.Close()
	_, err = workspace.Stat(path.Dir(c.To))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("its folder %s does not exist; make it with an earlier rig command", path.Dir(c.To))
	}
	if err != nil {
		return err
	}
	if err := execution.RemoveAll(filepath.Join(t.Workspace(), c.To)); err != nil {
		return err
	}
	for _, file := range t.Bundle.Tree(c.From) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := t.unpack(ctx, workspace, file, c.To+file.Path[len(c.From):]); err != nil {
			return err
		}
	}
	return nil
}

func (t *Task) unpack(ctx context.Context, workspace *os.Root, file bundle.File, name string) error {
	if file.Object == "" {
		return workspace.Mkdir(name, file.Perm|0o700)
	}
	content, err := t.Handle.Objects.Open(ctx, file.Object)
	if err != nil {
		return err
	}
	defer content.Close()
	out, err := workspace.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, file.Perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	return errors.Join(err, out.Close())
}

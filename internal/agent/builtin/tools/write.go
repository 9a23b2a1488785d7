package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hankloom/hankloom/internal/agent/builtin/llm"
	"github.com/hankloom/hankloom/internal/sys/durable"
)

var writeTool = tool{
	Tool: llm.Tool{
		Name:        "write",
		Description: "Create a file, and any folders it needs, or replace all of its content. To change part of a file use edit.",
		Params:      []llm.Param{filePath, required("content", "The whole content of the file")},
	},
	title: "Write", repeatable: true, run: typed((*Box).write),
}

type writeInput struct {
	Path    string `json:"file_path"`
	Content string `json:"content"`
}

func (b *Box) write(_ context.Context, in writeInput) (string, error) {
	target, err := b.writable(in.Path)
	if err == nil {
		err = replace(target, in.Content)
	}
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("Wrote %d bytes to %s.", len(in.Content), b.show(b.abs(in.Path))), nil
}

// writable returns the file that a write to path would change, unless that is input data.
func (b *Box) writable(path string) (string, error) {
	if path == "" || strings.HasSuffix(path, "/") {
		return "", errors.New("file_path must name a file")
	}
	target, err := resolve(b.abs(path))
	if err != nil {
		return "", err
	}
	workspace, err := resolve(b.Workspace)
	if err != nil {
		return "", err
	}
	link := filepath.Join(b.Workspace, inputLink)
	data, err := resolve(link)
	if err != nil {
		return "", err
	}
	_, throughLink := below(link, b.abs(path))
	_, inData := below(data, target)
	// The data may be a folder that holds the workspace, which stays writable.
	_, holdsWorkspace := below(data, workspace)
	_, inWorkspace := below(workspace, target)
	ownFile := holdsWorkspace && inWorkspace
	// An input that is one file is a link inside a real folder.
	asInput, _ := filepath.EvalSymlinks(filepath.Join(link, filepath.Base(target)))
	if throughLink || ((inData || asInput == target) && !ownFile) {
		return "", fmt.Errorf("%s is in %s, which is read-only; write elsewhere in the workspace", path, inputLink)
	}
	return target, nil
}

// resolve follows every link in a path whose last parts need not exist.
func resolve(path string) (string, error) {
	const maxLinks = 40
	for range maxLinks {
		resolved, err := filepath.EvalSymlinks(path)
		if !errors.Is(err, fs.ErrNotExist) {
			return resolved, err
		}
		// The first part that cannot be reached is missing, or a link to something that is.
		part := path
		dir, err := filepath.EvalSymlinks(filepath.Dir(part))
		for errors.Is(err, fs.ErrNotExist) {
			part = filepath.Dir(part)
			dir, err = filepath.EvalSymlinks(filepath.Dir(part))
		}
		if err != nil {
			return "", err
		}
		rest := strings.TrimPrefix(path, part)
		target, _ := os.Readlink(part) // empty unless it is a link
		if target == "" {
			return filepath.Join(dir, filepath.Base(part), rest), nil
		}
		if filepath.IsAbs(target) {
			dir = ""
		}
		path = filepath.Join(dir, target, rest)
	}
	return "", fmt.Errorf("%s: too many links", path)
}

// replace writes a file in one step and keeps its mode.
func replace(path, content string) error {
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		if err := checkRegular(path, info); err != nil {
			return err
		}
		mode = info.Mode()
	} else if err := durable.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	err := durable.WriteFile(path, []byte(content), mode)
	if errors.Is(err, fs.ErrPermission) { // the file may be writable though its folder is not
		return os.WriteFile(path, []byte(content), mode)
	}
	return err
}

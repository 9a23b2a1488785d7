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
	"github.com/hankloom/hankloom/internal/sys/paths"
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
	if err != nil {
		return "", err
	}
	if err := replace(target, in.Content); err != nil {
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
	throughLink := paths.Within(b.abs(path), link)
	inData := paths.Within(target, data)
	// The data may be a folder that holds the workspace, which stays writable.
	ownFile := paths.Within(workspace, data) && paths.Within(target, workspace)
	// An input that is one file is a link inside a real folder.
	asInput, _ := filepath.EvalSymlinks(filepath.Join(link, filepath.Base(target)))
	if throughLink || ((inData || asInput == target) && !ownFile) {
		return "", fmt.Errorf("%s is in %s, which is read-only; write elsewhere in the workspace", path, inputLink)
	}
	return target, nil
}

// resolve follows every link in a path whose last parts need not exist.
func resolve(path string) (string, error) {
	// Resolved has no error for a loop of links, or a folder that is closed to us.
	if _, err := filepath.EvalSymlinks(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	resolved := paths.Resolved(path)
	// A loop that passes a missing folder shows only as a link that is left over.
	for part := resolved; part != filepath.Dir(part); part = filepath.Dir(part) {
		if _, err := os.Readlink(part); err == nil {
			return "", fmt.Errorf("%s: too many links", path)
		}
	}
	return resolved, nil
}

// replace writes a file in one step and keeps its mode.
func replace(path, content string) error {
	mode, err := makeWay(path)
	if err != nil {
		return err
	}
	err = durable.WriteFile(path, []byte(content), mode)
	if errors.Is(err, fs.ErrPermission) { // the file may be writable though its folder is not
		return os.WriteFile(path, []byte(content), mode)
	}
	return err
}

// makeWay makes the folders of a new file, and returns the mode that the file is to have.
func makeWay(path string) (fs.FileMode, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0o644, durable.MkdirAll(filepath.Dir(path))
	}
	return info.Mode(), checkRegular(path, info)
}

package durable

import (
	"errors"
	"io"
	"os"
	"syscall"
	"testing"
)

func TestAWriteIsWholeOrLeavesNoTrace(t *testing.T) {
	dir := t.TempDir() + "/a/b"
	path := dir + "/file"
	if err := errors.Join(MkdirAll(dir+"/folder"), WriteFile(path, []byte("older"), 0o600), WriteFile(path, []byte("old"), 0o640)); err != nil {
		t.Fatal(err)
	}
	err := Write(path, 0o600, func(w io.Writer) error {
		_, _ = io.WriteString(w, "half")
		return io.ErrUnexpectedEOF
	})
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a failed write gave %v", err)
	}
	if WriteFile(dir+"/folder", nil, 0o600) == nil || MkdirAll(path+"/below") == nil {
		t.Error("a file was taken for a folder, or a folder for a file")
	}
	if data, err := os.ReadFile(path); string(data) != "old" {
		t.Errorf("the file holds %q, %v", data, err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o640 {
		t.Errorf("the mode is wrong: %v, %v", info, err)
	}
	if entries, err := os.ReadDir(dir); len(entries) != 2 {
		t.Errorf("the folder holds %v, %v", entries, err)
	}
}

func TestRenameAndRemoveTakeAnyKindOfFile(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(syscall.Mkfifo("pipe", 0o600), os.Symlink("nowhere", "link"), os.WriteFile("file", []byte("new"), 0o600)); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(Rename("file", "pipe"), Rename("pipe", "link")); err != nil {
		t.Fatal(err)
	}
	if data, err := os.ReadFile("link"); string(data) != "new" {
		t.Errorf("the file holds %q, %v", data, err)
	}
	if first, second := Remove("link"), Remove("link"); first != nil || !errors.Is(second, os.ErrNotExist) {
		t.Errorf("removing it twice gave %v and %v", first, second)
	}
}

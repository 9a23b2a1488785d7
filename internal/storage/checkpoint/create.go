package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/odb"
	"github.com/hankloom/hankloom/internal/sys/durable"
	"github.com/hankloom/hankloom/internal/sys/paths"
)

// The initial commit has a fixed time, so that forks and hosts share one root.
var (
	emptyTree     = odb.Sum(plumbing.TreeObject, nil)
	initialCommit = fmt.Appendf(nil,
		"tree %s\nauthor %[2]s <%[3]s> %[4]d +0000\ncommitter %[2]s <%[3]s> %[4]d +0000\n\nInitial checkpoint setup\n",
		emptyTree, authorName, authorEmail, time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC).Unix())
	initialID = odb.Sum(plumbing.CommitObject, initialCommit)
)

// The work tree is relative, so that the execution can be moved. The threshold
// keeps git gc from making deltas of large files, which could not be streamed.
const gitConfig = `[core]
	repositoryformatversion = 0
	filemode = true
	bare = false
	worktree = "%s"
	bigFileThreshold = 8m
[gc]
	auto = 0
[maintenance]
	auto = false
`

var configQuoting = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// emptyIndex keeps git checkout from taking the workspace for a fresh clone.
const emptyIndex = "DIRC\x00\x00\x00\x02\x00\x00\x00\x00" +
	"\x39\xd8\x90\x13\x9e\xe5\x35\x6c\x7e\xf5\x72\x21\x6c\xeb\xcd\x27\xaa\x41\xf9\xdf"

func draftPrefix(dirs Dirs) string { return durable.TempPrefix + filepath.Base(dirs.Git) + "-" }

// create builds an absent repository beside its place and renames it, so that
// a crash never leaves half of one.
func create(dirs Dirs) error {
	if files, err := os.ReadDir(dirs.Git); len(files) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dirs.Git)
	if err := durable.MkdirAll(parent); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(parent, draftPrefix(dirs))
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	// An Open that came first makes ours fail, and its repository does as well as ours.
	err = install(draft, dirs)
	if err != nil && !paths.Exists(filepath.Join(dirs.Git, "HEAD")) {
		return err
	}
	return durable.SyncDir(parent)
}

func install(draft string, dirs Dirs) error {
	if err := initialize(draft, dirs); err != nil {
		return err
	}
	_ = os.Remove(dirs.Git) // only an empty folder goes
	return os.Rename(draft, dirs.Git)
}

func initialize(draft string, dirs Dirs) error {
	worktree, err := filepath.Rel(dirs.Git, dirs.Workspace)
	if err != nil {
		return err
	}
	if err := durable.MkdirAll(filepath.Join(draft, "objects", "pack")); err != nil {
		return err
	}
	config := fmt.Appendf(nil, gitConfig, configQuoting.Replace(worktree))
	if err := durable.WriteFile(filepath.Join(draft, "config"), config, 0o644); err != nil {
		return err
	}
	if err := durable.WriteFile(filepath.Join(draft, "index"), []byte(emptyIndex), 0o644); err != nil {
		return err
	}
	db, err := odb.Open(draft)
	if err != nil {
		return err
	}
	defer db.Close()
	b, err := db.Begin()
	if err != nil {
		return err
	}
	defer b.Discard()
	if _, err := b.Put(plumbing.TreeObject, nil); err != nil {
		return err
	}
	if _, err := b.Put(plumbing.CommitObject, initialCommit); err != nil {
		return err
	}
	const main = "refs/heads/main"
	if err := b.Commit(odb.Move{Ref: main, To: initialID}, odb.Move{Ref: snapshotLog, To: initialID}); err != nil {
		return err
	}
	return db.SetHead(main)
}

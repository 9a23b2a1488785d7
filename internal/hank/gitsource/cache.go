package gitsource

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/hankloom/hankloom/internal/sys/durable"
)

// abandoned is the age at which a download is taken for a dead process's.
const abandoned = 24 * time.Hour

// cache is one repository's folder. All in it arrives whole, by a rename, so
// processes share it without a lock.
type cache string

// memo is what a ref meant when it was last looked up.
type memo struct {
	Commit string `json:"commit"`
	// Pinned means that it is never looked up again.
	Pinned bool `json:"pinned"`
}

// newCache counts credentials as part of the URL, so that what they fetched is
// not served to someone who lacks them.
func newCache(cacheDir, url string) (cache, error) {
	dir, err := filepath.Abs(filepath.Join(cacheDir, digest(url)))
	return cache(dir), err
}

func digest(s string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(s))) }

func (c cache) folder(commit plumbing.Hash) string { return filepath.Join(string(c), commit.String()) }
func (c cache) memoPath(ref string) string {
	return filepath.Join(string(c), "ref-"+digest(ref)+".json")
}

func (c cache) has(commit plumbing.Hash) bool {
	_, err := os.Stat(c.folder(commit))
	return err == nil
}

// recall treats a damaged memo, or one whose commit was deleted, as none.
func (c cache) recall(ref string) (memo, bool) {
	var m memo
	data, err := os.ReadFile(c.memoPath(ref))
	if err != nil || json.Unmarshal(data, &m) != nil || !c.has(plumbing.NewHash(m.Commit)) {
		return memo{}, false
	}
	return m, true
}

func (c cache) remember(ref string, m memo) error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return durable.WriteFile(c.memoPath(ref), data, 0o600)
}

// scratch makes a folder for one download, and clears away abandoned ones.
func (c cache) scratch() (string, error) {
	// The repository may be private.
	if err := os.MkdirAll(string(c), 0o700); err != nil {
		return "", err
	}
	entries, _ := os.ReadDir(string(c))
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), durable.TempPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandoned {
			_ = os.RemoveAll(filepath.Join(string(c), entry.Name()))
		}
	}
	return os.MkdirTemp(string(c), durable.TempPrefix)
}

// add checks a commit out at staging, and moves it into place.
func (c cache) add(ctx context.Context, commit *object.Commit, staging string) error {
	if c.has(commit.Hash) {
		return nil
	}
	if err := checkOut(ctx, commit, staging); err != nil {
		return fmt.Errorf("check out commit %.12s: %w", commit.Hash, err)
	}
	// The rename fails if another process got there first, with the same files.
	if err := os.Rename(staging, c.folder(commit.Hash)); err != nil && !c.has(commit.Hash) {
		return err
	}
	return durable.SyncDir(string(c))
}

package gitsource

import (
	"path/filepath"
	"slices"
	"strings"
)

// Allowed reports whether ref lies under one of the URL prefixes. A prefix
// that names a ref allows that hank alone; one that is no URL allows nothing.
func Allowed(ref string, prefixes []string) bool {
	a, err := parse(ref)
	if err != nil || len(a.repo) == 0 {
		return false
	}
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		p, err := parse(prefix)
		return err == nil && p.sameOrigin(a) && p.covers(a)
	})
}

func (a address) sameOrigin(b address) bool {
	// Over SSH the user decides whose files a path means.
	if a.scheme == "ssh" && a.user.Username() != b.user.Username() {
		return false
	}
	return a.scheme == b.scheme && a.host == b.host
}

func (a address) covers(b address) bool {
	if a.scheme == scp && a.rooted != b.rooted {
		return false
	}
	prefix := a.realPath()
	repo := b.realPath()
	same := strings.TrimSuffix(prefix, ".git") == strings.TrimSuffix(repo, ".git")
	if a.scheme == "file" {
		same = prefix == repo // on a disk they are two folders
	}
	if a.ref != "" {
		return same && a.ref == b.ref && a.file == b.file
	}
	return same || len(a.repo) == 0 || strings.HasPrefix(repo, prefix+"/")
}

// realPath follows links where they can be seen, which is on this machine.
func (a address) realPath() string {
	if a.scheme != "file" {
		return a.path()
	}
	return resolveLinks(a.path())
}

// resolveLinks resolves as much of an absolute path as exists.
func resolveLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolveLinks(parent), filepath.Base(path))
	}
	return path
}

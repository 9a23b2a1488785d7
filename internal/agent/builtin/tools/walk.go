package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
)

type rules []gitignore.Pattern

func segments(path string) []string { return strings.Split(strings.TrimSuffix(path, "/"), "/") }

func (r rules) ignore(path string, isDir bool) bool {
	return gitignore.NewMatcher(r).Match(segments(path), isDir)
}

// with adds the rules of a folder's own .gitignore.
func (r rules) with(ctx context.Context, dir string) rules {
	const maxRules = 10_000
	r = slices.Clip(r)
	// Most folders have none, and one that cannot be read hides nothing.
	_ = eachLine(ctx, filepath.Join(dir, ".gitignore"), maxLine, func(n int, line []byte, _ bool) bool {
		if len(line) > 0 && line[0] != '#' {
			r = append(r, gitignore.ParsePattern(string(line), segments(dir)))
		}
		return n < maxRules
	})
	return r
}

// walk calls visit, in name order and until it returns false, with each file
// that root is or holds, less those that are ignored or do not match glob.
func (b *Box) walk(ctx context.Context, root, glob string, visit func(path string) bool) error {
	anyDepth := !strings.Contains(glob, "/")
	glob = strings.TrimPrefix(glob, "./")
	if !doublestar.ValidatePattern(glob) {
		return fmt.Errorf("%q is not a valid glob", glob)
	}
	info, err := os.Stat(root)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		visit(root)
		return nil
	}
	err = b.descend(ctx, root, b.inherited(ctx, root), func(file string) bool {
		name, _ := below(root, file)
		if path.IsAbs(glob) {
			name = file
		} else if anyDepth {
			name = path.Base(name)
		}
		return (glob != "" && !doublestar.MatchUnvalidated(glob, name)) || visit(file)
	})
	if errors.Is(err, fs.SkipAll) {
		return nil
	}
	return err
}

// inherited are the rules of the folders from the workspace down to root. They
// stop at the input, and at an ignored folder that the model has asked for by name.
func (b *Box) inherited(ctx context.Context, root string) rules {
	rel, ok := below(b.Workspace, root)
	if !ok || rel == "." {
		return nil
	}
	var r rules
	dir := b.Workspace
	for _, name := range segments(rel) {
		r = r.with(ctx, dir)
		if dir = filepath.Join(dir, name); b.isInput(dir) || r.ignore(dir, true) {
			r = nil
		}
	}
	return r
}

func (b *Box) isInput(path string) bool { return path == filepath.Join(b.Workspace, inputLink) }

// descend follows no link to a folder but the input, so it cannot go in circles.
func (b *Box) descend(ctx context.Context, dir string, r rules, visit func(string) bool) error {
	r = r.with(ctx, dir)
	entries, _ := os.ReadDir(dir) // a folder that cannot be read does not end the search
	for _, entry := range entries {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		path := filepath.Join(dir, entry.Name())
		var err error
		switch {
		case b.isInput(path):
			err = b.descend(ctx, path, nil, visit)
		case entry.Name() == ".git" || r.ignore(path, entry.IsDir()):
		case entry.IsDir():
			err = b.descend(ctx, path, r, visit)
		case !visit(path):
			err = fs.SkipAll
		}
		if err != nil {
			return err
		}
	}
	return nil
}

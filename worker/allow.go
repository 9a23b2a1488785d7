package worker

import (
	"fmt"
	"strings"

	"github.com/hankloom/hankloom/internal/hank/gitsource"
	"github.com/hankloom/hankloom/internal/sys/paths"
)

// allowedPath returns a path without its symlinks, if that lies under one of
// the folders that the worker allows. what names the path's use, for the error.
func allowedPath(o Options, what, path string) (string, error) {
	resolved := paths.Resolved(paths.From(o.WorkDir, path))
	var shown []string
	for _, root := range o.Allow {
		if !gitsource.Is(root) && paths.Within(resolved, paths.Resolved(paths.From(o.WorkDir, root))) {
			return resolved, nil
		}
		shown = append(shown, gitsource.Redact(root))
	}
	return "", fmt.Errorf("the %s %s is outside what the worker %s allows (%s); move it there, or start the worker with --allow",
		what, path, o.Name, strings.Join(shown, ", "))
}

// allowURL refuses a hank's git URL unless it starts with a prefix that the worker allows.
func allowURL(o Options, url string) error {
	if gitsource.Allowed(url, o.Allow) {
		return nil
	}
	return fmt.Errorf("the hank %s is outside what the worker %s allows; start the worker with --allow and a prefix of that URL",
		gitsource.Redact(url), o.Name)
}

package dataset

import (
	"path"
	"slices"
)

// litter has the names that editors, file managers and systems leave behind unasked.
var litter = []string{
	"*~", ".*.sw[a-p]", "#*#", ".#*", ".~lock.*#", "~$*", ".idea", ".vscode",
	".DS_Store", "._*", ".Spotlight-V100", ".fseventsd", ".Trashes", ".Trash-*", ".directory", ".nfs[0-9a-f]*",
	"Thumbs.db", "desktop.ini", "__pycache__",
}

func isLitter(name string) bool {
	return slices.ContainsFunc(litter, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // the patterns are well formed
		return matches
	})
}

package hank

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hankloom/hankloom/internal/sys/paths"
)

const usualName = "hank.json"

// In is the path of a folder's hank.json, in whatever case it is spelt. It need not exist.
func In(dir string) string {
	usual := filepath.Join(dir, usualName)
	if paths.Exists(usual) {
		return usual
	}
	entries, _ := os.ReadDir(dir) // what cannot be listed has none
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), usualName) {
			return filepath.Join(dir, entry.Name())
		}
	}
	return usual
}

// IsNamedLikeOne reports whether a path ends as a hank's does, packed or not.
func IsNamedLikeOne(path string) bool { return hasExt(path, ".json") || isPacked(path) }

// RefusePacked is the error for a packed hank, given as the hank or as the data. It is nil for any other path.
func RefusePacked(path string) error {
	if !isPacked(path) {
		return nil
	}
	return fmt.Errorf("%s is a packed hank, which this version cannot run and never takes as data; "+
		"name the hank.json that it was made from or, to work on the file itself, the folder that holds it", path)
}

func isPacked(path string) bool { return hasExt(path, ".hank") && !paths.IsDir(path) }

func hasExt(path, ext string) bool { return strings.EqualFold(filepath.Ext(path), ext) }

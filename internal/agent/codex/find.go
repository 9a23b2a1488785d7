package codex

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

const pathVariable = "HANKLOOM_CODEX"

// ErrNotFound means that Codex is not installed.
var ErrNotFound = errors.New(`codex is not on PATH; install it with "npm install -g @openai/codex", or set ` + pathVariable)

// Find returns the absolute path of the program. A variable that names a
// missing file is an error of its own, not ErrNotFound.
func Find(getenv func(string) string) (string, error) {
	if path := getenv(pathVariable); path != "" {
		if err := checkProgram(path); err != nil {
			return "", fmt.Errorf("%s: %w; correct or unset the variable", pathVariable, err)
		}
		return filepath.Abs(path)
	}
	for _, dir := range filepath.SplitList(getenv("PATH")) {
		// A relative entry would run whatever the current directory holds.
		if path := filepath.Join(dir, "codex"); filepath.IsAbs(dir) && checkProgram(path) == nil {
			return path, nil
		}
	}
	return "", ErrNotFound
}

func checkProgram(path string) error {
	info, err := os.Stat(path)
	if err == nil && (!info.Mode().IsRegular() || info.Mode()&0o111 == 0) {
		return fmt.Errorf("%s is not an executable file", path)
	}
	return err
}

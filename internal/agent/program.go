package agent

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/hankloom/hankloom/internal/sys/paths"
)

// FindProgram returns the absolute path of an agent's program: the one that a
// variable names, or else the one on PATH, or else notFound.
func FindProgram(getenv func(string) string, name, variable string, notFound error) (string, error) {
	if path := getenv(variable); path != "" {
		if err := checkProgram(path); err != nil {
			return "", fmt.Errorf("%s: %w; correct or unset the variable", variable, err)
		}
		return filepath.Abs(path)
	}
	if path, ok := paths.LookPath(getenv("PATH"), name); ok {
		return path, nil
	}
	return "", notFound
}

func checkProgram(path string) error {
	info, err := os.Stat(path)
	if err == nil && (!info.Mode().IsRegular() || info.Mode()&0o111 == 0) {
		return fmt.Errorf("%s is not an executable file", path)
	}
	return err
}

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// saving reports whether tests are to write their test data, and not to check against it.
func saving() bool { return os.Getenv("HANKLOOM_TEST_SAVE") != "" }

// golden compares a text with a file in testdata, or saves it there.
func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if saving() {
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(got), 0o644))
		return
	}
	want, err := os.ReadFile(path)
	must(t, err)
	equal(t, path+`, which "make goldens" writes`, strings.Split(got, "\n"), strings.Split(string(want), "\n"))
}

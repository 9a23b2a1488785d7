package paths

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWithinGoesByWholeNames(t *testing.T) {
	for path, want := range map[string]bool{"/a/b": true, "/a/b/c": true, "/a/b/..c": true, "/a/bc": false, "/a": false, "b": false} {
		require.Equal(t, want, Within(path, "/a/b"), path)
	}
}

func TestLookPathTakesTheFirstProgramInAnAbsoluteFolder(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for folder, mode := range map[string]os.FileMode{"relative": 0o755, "plain": 0o644, "first": 0o755, "second": 0o755} {
		require.NoError(t, os.Mkdir(folder, 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(folder, "tool"), nil, mode))
	}
	require.NoError(t, os.MkdirAll("folder/tool", 0o755))
	searchPath := strings.Join([]string{"relative", dir + "/plain", dir + "/folder", dir + "/first", dir + "/second"}, ":")

	path, ok := LookPath(searchPath, "tool")
	require.True(t, ok)
	require.Equal(t, dir+"/first/tool", path)
	_, ok = LookPath(searchPath, "other")
	require.False(t, ok)
}

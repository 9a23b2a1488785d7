package bundle

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/hank/model"
	"github.com/hankloom/hankloom/internal/storage/objects"
)

// These values are in users' executions, so no switch writes them anew. A rig or a gate whose digest
// changes is run again, and a bundle whose id changes amends its run. Give a new field omitempty.
//
// testdata/golden-bundle.json is what the first release stored for testdata/golden.
const goldenID = "52c2067493815a315693bdb826cedd939bea23d4167a882940bdeb727016c82d"

var goldenDigests = map[string]string{
	"the rig of plain":     "d1d7242df1375eba",
	"the outputs of plain": "faecf124aa8b3a39",
	"the rig of full":      "40a9c1d15ec876b5",
	"the outputs of full":  "5273835552881521",
}

func digestsOf(b *Bundle) map[string]string {
	digests := map[string]string{}
	for _, step := range b.Plan().Steps[:2] {
		digests["the rig of "+step.ID] = step.Rig
		digests["the outputs of "+step.ID] = step.Outputs
	}
	return digests
}

func releasedBundle(t *testing.T, s objects.Store) *Bundle {
	data, err := os.ReadFile("testdata/golden-bundle.json")
	check(t, err)
	id, err := s.Put(t.Context(), bytes.NewReader(data))
	check(t, err)
	equal(t, id, goldenID)
	b, err := Load(t.Context(), s, id)
	check(t, err)
	return b
}

func wantGolden(t *testing.T, s objects.Store, b *Bundle) {
	t.Helper()
	equal(t, digestsOf(b), goldenDigests)
	id, err := b.Save(t.Context(), s)
	check(t, err)
	equal(t, id, goldenID)
}

func TestAReleasedBundleKeepsItsDigests(t *testing.T) {
	s := objects.Dir(t.TempDir())
	wantGolden(t, s, releasedBundle(t, s))
}

// A resume loads the hank again, so the defaults that loading fills in are part of the digests.
func TestAHankFreezesAsItDidInTheRelease(t *testing.T) {
	s := objects.Dir(t.TempDir())
	b := releasedBundle(t, s)
	haiku := b.Hank.Steps[0].Resolved
	h, findings := hank.Load(goldenHank(t), hank.Options{Resolve: func(string) (model.Spec, error) { return haiku, nil }})
	if h == nil {
		t.Fatal(findings)
	}
	files, err := Freeze(t.Context(), s, h)
	check(t, err)
	b.Hank = h
	b.Files = files
	wantGolden(t, s, b)
}

// goldenHank copies the hank's folder, with modes that do not depend on a umask.
func goldenHank(t *testing.T) string {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/golden")))
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.Chmod(path, 0o755)
		}
		return os.Chmod(path, 0o644)
	}))
	return dir
}

func TestDigestIsThatOfTheRelease(t *testing.T) {
	equal(t, Digest("run", "a#1", "<é>"), "0e5ce61a360c646a")
	equal(t, Digest(File{Path: "a", Perm: 0o644, Object: "b"}), "deb9158834dbcbee")
	equal(t, Digest[File](), "74234e98afe7498f")
}

package checkpoint

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"testing"
)

func (f *fixture) packBytes() (size int64) {
	for _, pack := range f.packs() {
		info, err := os.Stat(pack)
		check(f.t, err)
		size += info.Size()
	}
	return size
}

func TestGrowingFileIsNotKeptWholeEachTime(t *testing.T) {
	skipIfShort(t, "slow")
	t.Parallel()
	const steps, lineSize = 140, 1000
	f := newFixture(t, Options{})
	log := make([]byte, steps*lineSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(log)
	var snapshots []string
	for i := 1; i <= steps; i++ {
		check(t, os.WriteFile(f.path("log"), log[:i*lineSize], 0o644))
		f.write(files{fmt.Sprint("out/", i): ""})
		snapshots = append(snapshots, f.snapshot())
	}
	// Each pack has one whole copy, where each snapshot would make seventy in all.
	if size, packs := f.packBytes(), len(f.packs()); packs > 20 || size > int64((packs+2)*len(log)) {
		t.Fatalf("%d packs hold %d bytes of a file of %d", packs, size, len(log))
	}
	readAll := func() {
		for i, id := range snapshots {
			entries, _, err := f.Select(id, []string{"log", "out/*"})
			check(t, err)
			equal(t, "files", len(entries), i+2)
			blob, err := f.OpenBlob(entries[0].Blob)
			check(t, err)
			content, err := io.ReadAll(blob)
			check(t, err)
			check(t, blob.Close())
			equal(t, "the file as it was", string(content) == string(log[:(i+1)*lineSize]), true)
		}
		f.fsck()
	}
	readAll()
	for _, pack := range f.packs() {
		check(t, os.Remove(indexOf(pack)))
	}
	f.reopen(Options{}) // which indexes the deltas anew
	readAll()
}

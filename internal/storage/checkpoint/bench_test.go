package checkpoint

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

// Run these two with -benchtime=20000x to see whether the cost stays flat.
func BenchmarkSealTiny(b *testing.B) {
	benchmarkSeals(b, func(f *fixture, i int) { f.write(files{"n": strconv.Itoa(i)}) })
}

func BenchmarkSealGrowingLog(b *testing.B) {
	var log []byte
	benchmarkSeals(b, func(f *fixture, i int) {
		log = fmt.Appendf(log, "%d %08x\n", i, rand.Uint32())
		f.write(files{"log": string(log)})
	})
}

func benchmarkSeals(b *testing.B, change func(f *fixture, i int)) {
	f := newFixture(b, Options{})
	var parent string
	var took []cost
	for i := 0; b.Loop(); i++ {
		change(f, i)
		took = append(took, cost{})
		took[i].add(b, func() { parent = f.seal(parent, "**").ID })
	}
	tenth := max(1, len(took)/10)
	for name, part := range map[string][]cost{"first-tenth": took[:tenth], "last-tenth": took[len(took)-tenth:]} {
		var sum cost
		for _, c := range part {
			sum = cost{sum.wall + c.wall, sum.cpu + c.cpu}
		}
		sum.report(b, name, tenth)
	}
	var size int64
	check(b, filepath.Walk(f.dirs.Git, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += info.Size()
		}
		return err
	}))
	b.ReportMetric(float64(size)/float64(len(took)), "disk-B/op")
	b.ReportMetric(float64(len(f.packs())), "packs")

	var restart cost
	restart.add(b, func() {
		f.reopen(Options{})
		f.seal(parent, "**")
	})
	restart.report(b, "restart", 1)
}

const manyFiles = 20_000

// writeSource writes 4 KB of text that compresses about as source code does.
func (f *fixture) writeSource(i int) {
	var text []byte
	for len(text) < 4096 {
		text = fmt.Appendf(text, "\tvalue%d := compute(%x)\n", rand.IntN(100), rand.Uint32())
	}
	f.write(files{fmt.Sprintf("d%d/f%d.go", i%200, i): string(text[:4096])})
}

func largeFixture(b *testing.B) *fixture {
	f := newFixture(b, Options{})
	f.write(files{".gitignore": "*.log\nnode_modules/\n/dist\n"})
	for i := range manyFiles {
		f.writeSource(i)
	}
	return f
}

func BenchmarkSealLargeFirst(b *testing.B) {
	f := largeFixture(b)
	for b.Loop() {
		b.StopTimer()
		removeTree(b, f.dirs.Git)
		f.reopen(Options{})
		b.StartTimer()
		f.seal("", "**")
	}
}

func BenchmarkSealLargeAfterTenChanges(b *testing.B) {
	f := largeFixture(b)
	parent := f.seal("", "**").ID
	for b.Loop() {
		b.StopTimer()
		for range 10 {
			f.writeSource(rand.IntN(manyFiles))
		}
		b.StartTimer()
		parent = f.seal(parent, "**").ID
	}
}

func BenchmarkMatching(b *testing.B) {
	f := largeFixture(b)
	for name, pattern := range map[string]string{"all": "**", "one-folder": "d7/*.go"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := Matching(f.dirs.Workspace, []string{pattern})
				check(b, err)
			}
		})
	}
}

func BenchmarkSnapshotAndRestore2GB(b *testing.B) {
	f := newFixture(b, Options{})
	writeNoise(b, f.path("large"), 2<<30)
	b.ReportAllocs()
	for b.Loop() {
		removeTree(b, f.dirs.Git)
		f.reopen(Options{})
		id := f.snapshot()
		check(b, os.Remove(f.path("large")))
		f.restore(id)
	}
}

// Each branch changes one of 20,000 files.
func BenchmarkMerge100Branches(b *testing.B) {
	f := largeFixture(b)
	base := f.snapshot()
	var branches []string
	for i := range 100 {
		f.writeSource(i)
		branches = append(branches, f.snapshot())
		f.restore(base)
	}
	for b.Loop() {
		equal(b, "conflicts", f.merge(base, branches...).Conflicts, nil)
	}
}

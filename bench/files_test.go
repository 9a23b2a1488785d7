package bench

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/hankloom/hankloom/internal/testing/fakeapi"
)

// writeTree writes 20,000 files of 4 KB of text, 100 to a folder, and the same each time.
func (w *world) writeTree(dir string) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 20000 {
		var text []byte
		for len(text) < 4096 {
			text = fmt.Appendf(text, "value%d = compute(%x)\n", random.IntN(1000), random.Uint32())
		}
		w.write(fmt.Sprintf("%s/%d/%d.txt", dir, i/100, i%100), text[:4096])
	}
}

// BenchmarkSeal times whole steps, from one seal to the next, against the same commands with a commit.
func BenchmarkSeal(b *testing.B) {
	const (
		rounds = 21
		bring  = `mv "$WORLD/tree" src`
		change = "for d in 0 20 40 60 80 100 120 140 160 180; do echo x >> src/$d/7.txt; done"
	)
	w := newWorld(b)
	w.writeTree("tree")
	// With this many objects, a commit would start a gc in the background.
	w.newRepo("[core]\nfsyncMethod = batch\n[maintenance]\nauto = false\n")
	firstGit := w.commit(1, bring).wall
	var later, laterGit []time.Duration
	for range rounds {
		laterGit = append(laterGit, w.commit(1, change).wall)
	}

	w.writeTree("tree")
	w.hank(append([]string{command("empty", "true"), command("bring", bring)}, commands(rounds, change)...)...)
	w.startHank().wait()
	w.checkSize("exec/agentRoot/src/180/7.txt", 4096+2*rounds)
	times := w.sealTimes(2 + rounds)
	for i := range rounds {
		later = append(later, times[i+2].Sub(times[i+1]))
	}
	wantRatio("The first seal of 20,000 files", times[1].Sub(times[0]), firstGit, "git", 0.5)
	wantRatio("  a later one, after 10 change", median(later), median(laterGit), "git", 0.7)
}

func BenchmarkLargeFile(b *testing.B) {
	const size = 2 << 30
	w := newWorld(b)
	w.hank(command("fill", fmt.Sprintf("head -c %d /dev/urandom > large", size)))
	used := w.startHank().wait()
	if kept := diskUse(w.path("exec/.hankweave/checkpoints")); kept < size {
		b.Fatalf("the checkpoints hold %d bytes, so not the file", kept)
	}
	wantMemory("A 2 GB file in the workspace", used.memory)
}

// BenchmarkLargeOutput has an agent's command print half of it in lines, and half with no line end.
func BenchmarkLargeOutput(b *testing.B) {
	w := newWorld(b)
	w.serve(func(r fakeapi.Request) fakeapi.Reply {
		if r.Turns > 0 {
			return fakeapi.Reply{Text: "Done."}
		}
		return fakeapi.Reply{Calls: []fakeapi.Call{fakeapi.Bash(fmt.Sprintf(
			`yes a line of output | head -c %[1]d && head -c %[1]d /dev/zero | tr '\0' x && echo x > printed`, 1<<29))}}
	})
	w.hank(codon)
	used := w.startHank().wait()
	w.checkSize("exec/agentRoot/printed", 2)
	wantMemory("1 GB of output in a session", used.memory)
}

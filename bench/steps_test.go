package bench

import (
	"flag"
	"fmt"
	"io/fs"
	"path/filepath"
	"testing"
	"time"
)

var loopSteps = flag.Int("loop", 20000, "the steps of BenchmarkLoop")

// appendLine is the work of a step. It adds two bytes.
const appendLine = "echo x >> out.txt"

func runLines(b *testing.B, n int, steps ...string) usage {
	w := newWorld(b)
	w.hank(steps...)
	used := w.startHank().wait()
	w.checkSize("exec/agentRoot/out.txt", int64(2*n))
	w.sealTimes(n)
	return used
}

// BenchmarkStep takes what 200 more steps add to a run, in turns with the floor.
func BenchmarkStep(b *testing.B) {
	const steps, rounds = 200, 3
	var floor, floorCPU, listed, listedCPU, looped []time.Duration
	var memory []int64
	for range rounds {
		w := newWorld(b)
		w.newRepo("")
		git := w.commit(steps, appendLine)
		floor = append(floor, git.wall/steps)
		floorCPU = append(floorCPU, git.cpu/steps)

		one := runLines(b, 1, command("s", appendLine))
		many := runLines(b, steps+1, commands(steps+1, appendLine)...)
		listed = append(listed, (many.wall-one.wall)/steps)
		listedCPU = append(listedCPU, (many.cpu-one.cpu)/steps)
		memory = append(memory, many.memory)
		many = runLines(b, steps+1, loop(steps+1, command("s", appendLine)))
		looped = append(looped, (many.wall-one.wall)/steps)
	}
	wantRatio("A sealed command step, over 200", median(listed), median(floor), "the floor", 2)
	note("  its CPU time", "%s (the floor: %s)", show(median(listedCPU)), show(median(floorCPU)))
	note("  memory", "%s", mebibytes(median(memory)))
	note("  as an iteration of a loop", "%s, %.2f× the floor", show(median(looped)), float64(median(looped))/float64(median(floor)))
}

func BenchmarkOneStep(b *testing.B) {
	var wall, cpu []time.Duration
	for range 7 {
		used := runLines(b, 1, command("s", appendLine))
		wall = append(wall, used.wall)
		cpu = append(cpu, used.cpu)
	}
	wantTime("A one-step hank, start to exit", median(wall), 600*time.Millisecond)
	note("  its CPU time", "%s", show(median(cpu)))
}

// BenchmarkLoop compares the last twentieth of a long loop with the first, and the disk at its end with that at its middle.
func BenchmarkLoop(b *testing.B) {
	w := newWorld(b)
	n := *loopSteps
	w.hank(loop(n, command("s", appendLine)))
	p := w.startHank()
	p.await(func() bool { return w.size("exec/agentRoot/out.txt") >= int64(n) })
	half := diskUse(w.path("exec"))
	used := p.wait()
	whole := diskUse(w.path("exec"))
	w.checkSize("exec/agentRoot/out.txt", int64(2*n))

	times := w.sealTimes(n)
	part := max(1, n/20)
	pace := func(from int) time.Duration { return times[from+part].Sub(times[from]) / time.Duration(part) }
	wantRatio(fmt.Sprintf("A loop of %d: a step of the last %d", n, part), pace(n-1-part), pace(0), "the first", 1.2)
	wantMemory("  memory", used.memory)
	growth := float64(whole) / float64(half)
	rows = append(rows, row{"  disk", fmt.Sprintf("%s, %.2f× that at half way", mebibytes(whole), growth), "2.2×", growth <= 2.2})
	note("  in all", "%s", show(used.wall))
}

// diskUse passes over the files that vanish as it walks.
func diskUse(dir string) (size int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += info.Size()
		}
		return nil
	})
	return size
}

func BenchmarkBranches(b *testing.B) {
	var wall []time.Duration
	for range 3 {
		w := newWorld(b)
		w.hank(fmt.Sprintf(`{"type": "forEach", "id": "each", "items": [0, 1, 2, 3, 4, 5, 6, 7], "maxConcurrency": 8, "codons": [%s]}`,
			command("wait", "sleep 5; echo x > $HANK_ITEM.txt")))
		wall = append(wall, w.startHank().wait().wall)
		for i := range 8 {
			w.checkSize(fmt.Sprintf("exec/agentRoot/%d.txt", i), 2)
		}
	}
	wantTime("Eight branches that wait 5 s", median(wall), 6500*time.Millisecond)
}

package checkpoint

import (
	"math/rand/v2"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// cost is what some work took. On a busy machine only cpu can be trusted.
type cost struct{ wall, cpu time.Duration }

func cpuTime(b *testing.B) (sum time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var used syscall.Rusage
		check(b, syscall.Getrusage(who, &used))
		sum += time.Duration(used.Utime.Nano() + used.Stime.Nano())
	}
	return sum
}

func (c *cost) add(b *testing.B, work func()) {
	start, cpu := time.Now(), cpuTime(b)
	work()
	c.wall, c.cpu = c.wall+time.Since(start), c.cpu+cpuTime(b)-cpu
}

func (c cost) report(b *testing.B, name string, times int) {
	b.ReportMetric(c.wall.Seconds()*1000/float64(times), name+"-ms")
	b.ReportMetric(c.cpu.Seconds()*1000/float64(times), name+"-cpu-ms")
}

func reportAgainst(b *testing.B, name string, ours, git cost, times int) {
	ours.report(b, name, times)
	b.ReportMetric(float64(ours.wall)/float64(git.wall), name+"/git")
	b.ReportMetric(float64(ours.cpu)/float64(git.cpu), name+"-cpu/git")
}

// BenchmarkSealAgainstGit seals 20,000 files, and again after each ten changes,
// in turns with a git that is as durable.
func BenchmarkSealAgainstGit(b *testing.B) {
	const rounds = 20
	f := largeFixture(b)
	var first, firstGit, later, laterGit cost
	for b.Loop() {
		removeTree(b, f.dirs.Git)
		f.reopen(Options{})
		theirs := filepath.Join(scratch(b), "git")
		git := func(args ...string) {
			runGit(b, f.dirs.Workspace, append([]string{"--git-dir", theirs, "--work-tree", f.dirs.Workspace,
				"-c", "core.fsync=all", "-c", "core.fsyncMethod=batch", "-c", "gc.auto=0", "-c", "maintenance.auto=false"}, args...)...)
		}
		git("init", "-q")
		commit := func() { git("add", "-A"); git("commit", "-qm", "step") }
		var parent string
		seal := func() { parent = f.seal(parent, "**").ID }

		firstGit.add(b, commit)
		first.add(b, seal)
		for range rounds {
			for range 10 {
				f.writeSource(rand.IntN(manyFiles))
			}
			later.add(b, seal)
			laterGit.add(b, commit)
		}
	}
	reportAgainst(b, "first", first, firstGit, b.N)
	reportAgainst(b, "later", later, laterGit, b.N*rounds)
}

package bench

import (
	"testing"
	"time"

	"github.com/hankloom/hankloom/internal/testing/fakeapi"
)

// BenchmarkResume kills a run during a model call, and times the next from the start of "resume".
func BenchmarkResume(b *testing.B) {
	var took []time.Duration
	for range 5 {
		w := newWorld(b)
		called := make(chan time.Time, 1)
		w.serve(func(r fakeapi.Request) fakeapi.Reply {
			if r.Turns == 0 {
				return fakeapi.Reply{Calls: []fakeapi.Call{fakeapi.Bash(appendLine)}}
			}
			called <- time.Now()
			<-r.Done
			return fakeapi.Reply{}
		})
		w.hank(codon)
		untilCall := func(p *process) time.Duration {
			defer p.kill()
			p.await(func() bool { return len(called) > 0 })
			return (<-called).Sub(p.began)
		}
		untilCall(w.startHank())
		took = append(took, untilCall(w.start("resume", "exec")))
		w.checkSize("exec/agentRoot/out.txt", 2) // it went on in its conversation
	}
	wantTime("From resume to the next model call", median(took), time.Second)
}

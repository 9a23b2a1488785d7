package bench

import (
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"regexp"
	"runtime"
	"syscall"
	"testing"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/hankloom/hankloom/internal/temporal/dial"
)

var poolHanks = flag.Int("hanks", 200, "the hanks of BenchmarkPool")

var serverAddress = regexp.MustCompile(`"msg":"server started","address":"([^"]+)"`)

// BenchmarkPool queues its hanks first, and times them from the start of the workers.
func BenchmarkPool(b *testing.B) {
	const steps, workers = 10, 3
	w := newWorld(b)
	w.hank(commands(steps, appendLine)...)
	startServer := func() (*process, string) {
		p := w.start("server", "--no-worker", "--port", "0", "--ui-port", "0")
		p.await(func() bool { return serverAddress.Match(p.output()) })
		return p, string(serverAddress.FindSubmatch(p.output())[1])
	}
	server, _ := startServer()
	var ids []string
	for range *poolHanks {
		p := w.start("submit", "hank.json", "--json")
		p.wait()
		var submitted struct{ ID string }
		must(b, json.Unmarshal(p.output(), &submitted))
		ids = append(ids, submitted.ID)
	}
	// A new process, whose CPU time has none of the submitting in it.
	server.stop()
	server, address := startServer()
	temporal, err := dial.Temporal(b.Context(), client.Options{HostPort: address}, slog.New(slog.DiscardHandler))
	must(b, err)
	defer temporal.Close()

	syscall.Sync()
	began := time.Now()
	var pool []*process
	for i := range workers {
		pool = append(pool, w.start("worker", "--name", fmt.Sprint("worker", i)))
	}
	for _, id := range ids {
		must(b, temporal.GetWorkflow(b.Context(), id, "").Get(b.Context(), nil))
	}
	took := time.Since(began)
	n := time.Duration(len(ids) * steps)

	var working time.Duration
	for _, p := range pool {
		working += p.stop().cpu
	}
	serving := server.stop().cpu
	note(fmt.Sprintf("Three workers, %d ten-step hanks", len(ids)), "%.1f steps a second, %s in all", float64(n)/took.Seconds(), show(took))
	note("  CPU time for a step", "server %s, workers %s", show(serving/n), show(working/n))
	note("  cores busy", "%.2f of %d", float64(serving+working)/float64(took), runtime.NumCPU())
	note("  the server's database", "%d KiB a step", diskUse(w.path("home/.hankloom/server/temporal"))/int64(n)>>10)
}

func (p *process) stop() usage {
	must(p.b, p.cmd.Process.Signal(syscall.SIGTERM))
	return p.wait()
}

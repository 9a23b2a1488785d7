package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/testing/buckettest"
	"github.com/hankloom/hankloom/internal/testing/fakeapi"
)

// cluster is a Temporal that is not ours: that of the temporal program.
type cluster struct {
	*world
	port   string
	flags  []string
	server *process
}

func freePort(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer l.Close()
	// A port whose connection was closed from this side is not handed out again for a while.
	c, err := net.Dial("tcp", l.Addr().String())
	must(t, err)
	defer c.Close()
	accepted, err := l.Accept()
	must(t, err)
	must(t, accepted.Close())
	return fmt.Sprint(l.Addr().(*net.TCPAddr).Port)
}

func newCluster(t *testing.T, flags ...string) *cluster {
	c := &cluster{world: anotherWorld(t), port: freePort(t), flags: flags}
	c.up()
	return c
}

func (c *cluster) address() string { return "127.0.0.1:" + c.port }

func (c *cluster) up() {
	c.server = c.startProgram(program(c.t, "HANKLOOM_TEST_TEMPORAL"), append([]string{"server", "start-dev", "--ip", "127.0.0.1", "--port", c.port, "--headless",
		"--db-filename", "temporal.db", "--sqlite-pragma", "journal_mode=wal", "--log-level", "error",
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false"}, c.flags...)...)
	c.server.awaitText(c.port)
}

func (c *cluster) downFor(d time.Duration) {
	c.server.kill()
	time.Sleep(d) // this is the fault, not a wait for something
	c.up()
}

// pool is a cluster, a store and a task queue. Its own world is a client's,
// which like each worker's shares no folder with the others.
type pool struct {
	*world
	address, queue string
	settings       []string
	workerFlags    []string
	api            *fakeapi.Server
}

func newPool(t *testing.T, c *cluster, store string, script func(fakeapi.Request) fakeapi.Reply) *pool {
	p := &pool{world: anotherWorld(t), address: c.address(), queue: regexp.MustCompile(`\W+`).ReplaceAllString(t.Name(), "-"), api: fakeapi.New(t, script)}
	if store == "" {
		store = "file://" + t.TempDir()
	}
	p.settings = append(buckettest.Env(), "TEMPORAL_ADDRESS="+p.address, "HANKLOOM_STORE="+store)
	p.env = append(p.env, p.settings...)
	return p
}

// shortLease is for a test that has to wait out a lease. A worker that a busy
// machine holds up for five seconds still keeps its work.
const shortLease = 6 * time.Second

// useShortLease applies to the workers that are started after it.
func (p *pool) useShortLease() { p.workerFlags = []string{"--lease", fmt.Sprint(shortLease.Seconds())} }

type poolWorker struct {
	*process
	home *world
	name string
}

// machine is a world that has the pool's settings and its keys.
func (p *pool) machine() *world {
	w := anotherWorld(p.t)
	w.env = append(w.env, p.settings...)
	w.use(p.api)
	return w
}

func (p *pool) worker(name string, args ...string) poolWorker {
	return p.workerOn(p.machine(), name, args...)
}

func (p *pool) workerOn(w *world, name string, args ...string) poolWorker {
	p.t.Helper()
	process := w.start(slices.Concat(words("worker --task-queue "+p.queue+" --name "+name), p.workerFlags, args)...)
	process.awaitText(`"msg":"worker started"`)
	return poolWorker{process, w, name}
}

// submit starts hank.json on the pool, and returns its id.
func (p *pool) submit(args ...string) string {
	p.t.Helper()
	return report[control.Submitted](p.world, append(words("submit hank.json data --task-queue "+p.queue), args...)...).ID
}

func (p *pool) status(id string) control.Status { return report[control.Status](p.world, "status", id) }

func (p *pool) awaitState(id, state string) (s control.Status) {
	p.t.Helper()
	eventually(p.t, id+" is "+state, func() bool {
		if s = p.status(id); s.State == "failed" && state != "failed" {
			p.t.Fatalf("it failed: %s", s.Failure)
		}
		return s.State == state
	})
	return s
}

// finish waits for a run to complete, and returns its outputs.
func (p *pool) finish(id string) map[string]string {
	p.t.Helper()
	says(p.t, p.run(0, "attach", id), "Finished.")
	must(p.t, os.RemoveAll(p.path("taken")))
	p.run(0, "outputs", id, "-o", "taken")
	return p.files("taken")
}

func (p *pool) events(id string) journal {
	logs := p.start("logs", id, "--json")
	logs.wait(0)
	return parseJournal(p.t, logs.stdout.String())
}

func (p *pool) workflow(id string) *workflow {
	return &workflow{world: p.world, client: dial(p.t, p.address), address: p.address, id: id}
}

func get(t *testing.T, url, host string) (int, string) {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	must(t, err)
	req.Host = host
	resp, err := http.DefaultClient.Do(req)
	must(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	must(t, err)
	return resp.StatusCode, string(body)
}

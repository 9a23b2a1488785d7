package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.temporal.io/sdk/client"

	"github.com/hankloom/hankloom/internal/apitest"
	"github.com/hankloom/hankloom/internal/bucket/buckettest"
	"github.com/hankloom/hankloom/internal/control"
)

// cluster is a Temporal that is not ours: that of the temporal program.
type cluster struct {
	*world
	port   string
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

func newCluster(t *testing.T) *cluster {
	c := &cluster{world: anotherWorld(t), port: freePort(t)}
	c.up()
	return c
}

func (c *cluster) address() string { return "127.0.0.1:" + c.port }

func (c *cluster) up() {
	c.server = c.startProgram(program(c.t, "HANKLOOM_TEST_TEMPORAL"), "server", "start-dev", "--ip", "127.0.0.1", "--port", c.port, "--headless",
		"--db-filename", "temporal.db", "--sqlite-pragma", "journal_mode=wal", "--log-level", "error",
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false")
	c.server.awaitText(c.port)
}

// pool is a cluster, a store and a task queue. Its own world is a client's,
// which like each worker's shares no folder with the others.
type pool struct {
	*world
	address, queue string
	settings       []string
	api            *apitest.Server
}

func newPool(t *testing.T, c *cluster, store string, script func(apitest.Request) apitest.Reply) *pool {
	p := &pool{world: anotherWorld(t), address: c.address(), queue: regexp.MustCompile(`\W+`).ReplaceAllString(t.Name(), "-"), api: apitest.New(t, script)}
	if store == "" {
		store = "file://" + t.TempDir()
	}
	p.settings = append(buckettest.Env(), "TEMPORAL_ADDRESS="+p.address, "HANKLOOM_STORE="+store)
	p.env = append(p.env, p.settings...)
	return p
}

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
	process := w.start(slices.Concat(words("worker --task-queue "+p.queue+" --name "+name), args)...)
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

// TestPool runs each story on a task queue of its own, over one cluster and one S3 service.
func TestPool(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	s3, _ := buckettest.S3(t)
	for name, story := range map[string]func(t *testing.T, c *cluster, store string){
		"a killed worker's session moves, builtin": func(t *testing.T, c *cluster, store string) { killedWorker(t, c, store, false) },
		"a killed worker's session moves, claude":  func(t *testing.T, c *cluster, store string) { killedWorker(t, c, store, true) },
		"a draining worker loses no call, builtin": func(t *testing.T, c *cluster, store string) { drainingWorker(t, c, store, false) },
		"a draining worker loses no call, claude":  func(t *testing.T, c *cluster, store string) { drainingWorker(t, c, store, true) },
		"a frozen worker is fenced":                frozenWorker,
		"a restarted worker keeps its files":       restartedWorker,
		"files over the snapshot limit are missed": missedFiles,
		"placement waits for keys and slots":       placement,
		"the verbs work from afar":                 verbsFromAfar,
		"pause, skip and cancel":                   steering,
		"Temporal's own tools":                     temporalsTools,
		"bad arguments":                            badArguments,
		"no secret reaches history":                poolSecrets,
		"a schedule skips overlapping runs":        schedule,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			story(t, c, s3)
		})
	}
}

func placement(t *testing.T, c *cluster, store string) {
	p := newPool(t, c, store, signing)
	p.hank(codon("a", rig("echo ready; "+until("$WORLD/go")), output("log.txt", "")))
	first := p.submit()
	equal(t, "why it waits", p.awaitState(first, control.Queued).QueuedBecause, "no worker has answered yet")

	keyless := p.machine()
	keyless.env = append(keyless.env, "ANTHROPIC_API_KEY=")
	p.workerOn(keyless, "keyless")
	eventually(t, "status names the key", func() bool {
		return strings.Contains(p.run(0, "status", first), "Queued: the worker keyless lacks ANTHROPIC_API_KEY")
	})

	w := p.worker("keyed", "--slots", "1", "--metrics", "127.0.0.1:0")
	eventually(t, "the first runs", func() bool { return p.status(first).Worker == "keyed" })
	second := p.submit()
	eventually(t, "the second waits for the slot", func() bool { return strings.Contains(p.status(second).QueuedBecause, "no free slot") })
	url := regexp.MustCompile(`"url":"([^"]+)"`).FindStringSubmatch(w.output())[1]
	_, metrics := get(t, url+"/metrics", "")
	says(t, metrics, "hankloom_slots 1", "hankloom_slots_used 1")

	w.home.write("go", "")
	for _, id := range []string{first, second} {
		equal(t, "outputs", p.finish(id), map[string]string{"log.txt": "a\n"})
	}
	_, metrics = get(t, url+"/metrics", "")
	says(t, metrics, `hankloom_model_calls_total{model="anthropic/claude-haiku-4-5"} 4`, `hankloom_activity_seconds_count{activity="Session",outcome="ok"} 2`)
	code, _ := get(t, url+"/healthz", "")
	equal(t, "health", code, http.StatusOK)
	equal(t, "what the worker keeps", w.home.files("home/.hankloom/workers/keyed/executions"), nil)
}

func verbsFromAfar(t *testing.T, c *cluster, _ string) {
	p := newPool(t, c, "", failing("c", func(r apitest.Request) bool { return !strings.Contains(r.Prompt, "mended") }))
	p.worker("one")
	p.write("c.md", "codon:c")
	p.hank(codon("a", rig("cp read_only_data_source/input.txt .; echo from the rig")), codon("b"), codon("c", `"promptFile": "c.md"`, output("*.txt", "true")))
	submit := words("submit hank.json data --id " + p.queue + " --task-queue " + p.queue)
	id := p.queue
	says(t, p.run(1, append(submit, "--follow")...), "✓ a completed", "c failed", "hankloom resume "+id)
	says(t, p.run(0, submit...), "submitted already")
	says(t, p.run(1, append(submit, "--max-cost", "3")...), "choose another --id")

	p.write("c.md", "codon:c mended")
	says(t, p.run(0, "resume", id, "--config", "hank.json", "--follow", "-o", "out"), "Using the edited c.md", "Finished.")
	equal(t, "outputs", p.files("out"), map[string]string{"input.txt": "the input\n", "log.txt": "a\nb\nc\n"})
	says(t, p.run(0, "logs", id, "a"), "from the rig", `"type":"tool_use"`)
	says(t, p.run(0, "diff", id, "b"), "+b\n")
	equal(t, "checkpoints", len(report[[]control.Seal](p.world, "checkpoints", id)), 5)
	sameMoney(t, "the ledger", report[control.Cost](p.world, "cost", id).Total.Dollars, 0.7)

	p.run(0, "rollback", id, "--to", "a", "--follow", "-m", "sonnet")
	says(t, p.run(0, "fork", id, "--from", "b", "--follow", "-o", "forked"), "Forked")
	equal(t, "conversations", starts(p.api), words("a b c c b c c"))
	says(t, p.api.Requests()[len(p.api.Requests())-1].Model, "sonnet")
	equal(t, "the fork's outputs", p.files("forked"), p.files("out"))

	all := report[[]control.Summary](p.world, "list")
	equal(t, "executions", len(all), 2)
	store := strings.TrimPrefix(p.settings[len(p.settings)-1], "HANKLOOM_STORE=file://")
	for _, s := range all {
		equal(t, "the state", s.State, "completed")
		p.run(0, "cleanup", s.ID, "-y")
	}
	equal(t, "executions after cleanup", len(report[[]control.Summary](p.world, "list")), 0)
	for name, content := range p.files(store) {
		if len(content) > 300 || strings.Contains(content, "the input") {
			t.Errorf("the store still has %s, of %d bytes", name, len(content))
		}
	}
}

func steering(t *testing.T, c *cluster, store string) {
	paused, skipped, cancelled := newTrap(), newTrap(), newTrap()
	p := newPool(t, c, store, paused.holding(at("a", 1), skipped.holding(at("b", 1), cancelled.holding(at("d", 1), signing))))
	w := p.worker("one")
	p.hank(codon("a"), codon("b", output("log.txt", "false")), codon("c", output("log.txt", "touch $WORLD/gating; "+until("$WORLD/go"))), codon("d"))
	id := p.submit()

	w.await("the first trap", paused.isSprung)
	says(t, p.run(1, "rollback", id, "--to", "last"), "pause or cancel it first")
	p.run(0, "pause", id)
	p.awaitState(id, control.Paused)
	eventually(t, "the slot is free", func() bool { return len(w.home.files("home/.hankloom/workers/one/executions")) == 0 })
	p.run(0, "resume", id, "--max-cost", "50")

	w.await("the second trap", skipped.isSprung)
	says(t, p.run(0, "skip", id), "Skipping b")
	w.await("the gate", func() bool { return w.home.exists("gating") })
	says(t, p.run(1, "skip", id), "cannot be skipped")
	w.home.write("go", "")

	w.await("the third trap", cancelled.isSprung)
	p.run(0, "cancel", id)
	says(t, p.awaitState(id, "failed").Failure, "cancelled")
	p.run(0, "resume", id, "--follow")
	equal(t, "conversations", starts(p.api), words("a b c d d"))
	equal(t, "outputs", p.finish(id), map[string]string{"log.txt": "a\nb\nc\n"})
	var states []string
	for _, codon := range p.status(id).Codons {
		states = append(states, codon.Status)
	}
	equal(t, "codons", states, words("completed skipped completed completed"))
}

func temporalsTools(t *testing.T, c *cluster, store string) {
	trap := newTrap()
	p := newPool(t, c, store, trap.holding(at("b", 1), signing))
	w := p.machine()
	worker := p.workerOn(w, "one", "--allow", connector("."), "--allow", ".")
	f := p.workflow(p.queue)
	start := func(argument string) { f.cli("start", "--type", "Hank", "--task-queue", p.queue, "--input", argument) }

	start(fmt.Sprintf(`{"hank": %q, "data": %q, "output": "out", "maxCost": 2.5, "rehearse": true}`, connector("hank.json"), connector("data")))
	says(t, f.cli("result"), `"status":"completed"`, `"outputHost":"one"`, "connector/README.md")
	w.wantConnector("out")
	equal(t, "completed codons", p.events(f.id).completed(), connectorCodons)

	// The same id again is another execution.
	w.hank(codon("a"), codon("b"), codon("c", output("log.txt", "")))
	start(`{"hank": "hank.json"}`)
	worker.await("the trap", trap.isSprung)
	says(t, f.cli("query", "--name", "status"), `"state":"running"`, `"step":"b"`, `"costUsd":0.2`)
	says(t, f.cli("metadata"), "with its agent", "$0.20")
	equal(t, "completed codons", p.events(f.id).completed(), words("a"))
	eventually(t, "a search finds it", func() bool {
		found := f.startProgram(program(t, "HANKLOOM_TEST_TEMPORAL"), "workflow", "list", "--query", `HankStep = "b" AND HankState = "running" AND HankCost > 0.1`)
		return strings.Contains(found.wait(0), f.id)
	})

	f.cli("signal", "--name", "pause")
	p.awaitState(f.id, control.Paused)
	// A Reset neither ends the pause nor gives back what was spent.
	f.resetBefore("Session a", "--reapply-exclude", "All")
	eventually(t, "the new run is paused", func() bool { return strings.Contains(f.cli("query", "--name", "status"), `"state":"paused"`) })
	f.startProgram(program(t, "HANKLOOM_TEST_TEMPORAL"), "workflow", "update", "execute", "--workflow-id", f.id, "--name", "resume").wait(0)
	equal(t, "outputs", p.finish(f.id), map[string]string{"log.txt": "a\nb\nc\n"})
	equal(t, "conversations", starts(p.api), words("a b a b c"))
	sameMoney(t, "the ledger", p.status(f.id).Total.Dollars, 0.9)

	w.hank(codon("a", rig("touch $WORLD/rigging; sleep 600")))
	start(`{"hank": "."}`)
	worker.await("the rig", func() bool { return w.exists("rigging") })
	f.cli("cancel")
	p.awaitState(f.id, "failed")
	equal(t, "the workflow's status", f.status(), "Canceled")
}

func badArguments(t *testing.T, c *cluster, store string) {
	p := newPool(t, c, store, signing)
	w := p.machine()
	w.write("allowed/hank.json", `{"hank": [`+codon("a")+`]}`)
	w.write("allowed/bad.json", `{"hank": [`+codon("a", `"trackedFiles": []`)+`]}`)
	w.hank(codon("outside"))
	must(t, os.Symlink("..", w.path("allowed/up")))
	must(t, os.Symlink("../not-yet", w.path("allowed/dangling")))
	p.workerOn(w, "one", "--allow", "allowed", "--allow", p.api.URL+"/team")
	temporal := dial(t, p.address)
	const outside = "is outside what the worker one allows"
	for argument, want := range map[string]string{
		`{}`:                                                 "names no hank",
		`"hank.json"`:                                        "not an object",
		`{"hank": "allowed", "maxDollars": 1}`:               `unknown field "maxDollars"`,
		`{"hank": "allowed", "maxCost": "1"}`:                "maxCost cannot be a string",
		`{"hank": "allowed", "model": "hiaku"}`:              "haiku",
		`{"hank": "allowed/bad.json"}`:                       "bad.json:1:",
		`{"hank": "allowed/none.json"}`:                      "none.json",
		`{"hank": "allowed", "data": "allowed/none"}`:        "has no file or folder",
		`{"hank": "hank.json"}`:                              outside,
		`{"hank": "allowed/../hank.json"}`:                   outside,
		`{"hank": "allowed/up/hank.json"}`:                   outside,
		`{"hank": "allowed", "data": "allowed/up/data"}`:     outside,
		`{"hank": "allowed", "output": "allowed/dangling/"}`: outside,
		`{"hank": "` + p.api.URL + `/team/../other/repo"}`:   outside,
	} {
		run, err := temporal.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{TaskQueue: p.queue}, "Hank", json.RawMessage(argument))
		must(t, err)
		if err := run.Get(t.Context(), nil); err == nil {
			t.Errorf("%s was accepted", argument)
		} else {
			says(t, err.Error(), want)
			says(t, p.status(run.GetID()).Failure, want)
		}
	}
	equal(t, "calls", len(p.api.Requests()), 0)
}

func poolSecrets(t *testing.T, c *cluster, store string) {
	const workers, codons = "canary-of-the-worker", "canary-of-the-codon"
	p := newPool(t, c, store, func(apitest.Request) apitest.Reply { return refusal(400, "bad "+codons+workers+apitest.Key) })
	w := p.machine()
	w.env = append(w.env, "UNREMARKABLE="+workers)
	p.workerOn(w, "one")
	env := `"env": {"MINE": "` + codons + `"}`
	p.hank(codon("a", env, `"onFailure": "ignore"`), codon("b", env, rig(`echo "$UNREMARKABLE $MINE"; false`)))
	id := p.submit()
	says(t, p.awaitState(id, "failed").Failure, "[$UNREMARKABLE] [$MINE]", "hankloom logs "+id+" b")
	p.workflow(id).wantDiscreet(workers, codons, apitest.Key)
}

func schedule(t *testing.T, c *cluster, _ string) {
	p := newPool(t, c, "", signing)
	w := p.worker("one")
	p.hank(codon("a", rig(until("$WORLD/go")), output("log.txt", "")))
	says(t, p.run(1, "submit", "hank.json", "--cron", "whenever"), "--cron")
	handle := dial(t, p.address).ScheduleClient().GetHandle(t.Context(), p.submit("--cron", "@every 1s"))
	eventually(t, "runs are skipped", func() bool {
		d, err := handle.Describe(t.Context())
		return err == nil && d.Info.NumActionsSkippedOverlap >= 2 && d.Info.NumActions == 1
	})
	w.home.write("go", "")
	var done []control.Summary
	eventually(t, "two runs are done", func() bool {
		done = slices.DeleteFunc(report[[]control.Summary](p.world, "list"), func(s control.Summary) bool { return s.State != "completed" })
		return len(done) >= 2
	})
	must(t, handle.Delete(t.Context()))
	for _, s := range done[:2] {
		equal(t, "outputs", p.finish(s.ID), map[string]string{"log.txt": "a\n"})
	}
}

func TestLocalRunCanBePaused(t *testing.T) {
	w := newWorld(t)
	first, second := newTrap(), newTrap()
	api := w.serve(first.holding(at("a", 1), second.holding(at("b", 1), signing)))
	w.hank(codon("a"), codon("b", output("log.txt", "")))
	p := w.start(line()...)
	p.await("the first trap", first.isSprung)
	w.run(0, "pause", "exec")
	p.awaitText(" Paused\n")
	eventually(t, "status says so", func() bool { return report[control.Status](w, "status", "exec").State == control.Paused })
	says(t, w.run(0, "resume", "exec"), "goes on")

	p.await("the second trap", second.isSprung)
	w.run(0, "pause", "exec")
	p.await("pause again", func() bool { return strings.Count(p.output(), " Paused\n") == 2 })
	p.signal(syscall.SIGINT)
	p.wait(130)
	says(t, w.run(1, "pause", "exec"), "is not running")
	w.run(0, line()...)
	equal(t, "conversations", starts(api), words("a b"))
	equal(t, "the output", w.read("out/log.txt"), "a\nb\n")
}

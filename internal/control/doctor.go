package control

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"golang.org/x/sys/unix"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/hank/config"
	"github.com/hankloom/hankloom/internal/hank/jsonfile"
	"github.com/hankloom/hankloom/internal/sys/paths"
)

// Verdicts of a Check. Only a Problem would stop a run.
const (
	Fine    = "ok"
	Absent  = "absent"
	Doubt   = "warning"
	Problem = "problem"
)

// probeLimit is how long a program or a server has to answer.
const probeLimit = 30 * time.Second

// Diagnosis is whether this machine is ready for a run.
type Diagnosis struct {
	Ready  bool    `json:"ready"`
	Checks []Check `json:"checks"`
}

// Check is one thing that was looked at.
type Check struct {
	Area    string `json:"area"`
	Verdict string `json:"verdict"`
	Detail  string `json:"detail"`
	Fix     string `json:"fix,omitempty"`
}

type doctor struct {
	*Control
	checks []Check
}

// Doctor checks the set-up, and the request's hank or else ./hank.json. It
// calls no model, and contacts only a pool that has been named.
func (c *Control) Doctor(ctx context.Context, req Request) (Diagnosis, error) {
	d := &doctor{Control: c}
	cfg, findings := config.Load(c.Cwd, c.Environ)
	d.settings(findings)
	var checked *Checked
	if findings.Err() == nil && (req.Hank != "" || paths.Exists(filepath.Join(c.Cwd, "hank.json"))) {
		checked = d.hank(ctx, req, findings)
	}
	d.keys(cfg, checked)
	d.programs(ctx, checked)
	if findings.Err() == nil { // they say where the home is
		if dir := d.homeFolder(); dir != "" && !c.PoolChosen() {
			d.embedded(ctx, dir)
		}
		d.sharedStore(ctx)
	}
	d.conceal()
	return Diagnosis{!slices.ContainsFunc(d.checks, func(c Check) bool { return c.Verdict == Problem }), d.checks}, ctx.Err()
}

func (d *doctor) add(area, verdict, detail, fix string) {
	d.checks = append(d.checks, Check{area, verdict, detail, fix})
}

// addMessage splits one of our own messages, which give the fix after a semicolon.
func (d *doctor) addMessage(area, verdict, message, otherwise string) {
	detail, fix, found := strings.Cut(message, "; ")
	if !found {
		fix = otherwise
	}
	d.add(area, verdict, detail, fix)
}

func (d *doctor) addFindings(area string, findings jsonfile.Findings, ofError string) {
	for _, f := range findings {
		if f.Severity == jsonfile.Error {
			d.addMessage(area, ofError, f.String(), "correct it there")
		} else {
			d.addMessage(area, Doubt, f.String(), "")
		}
	}
}

// conceal covers what other programs and libraries have said.
func (d *doctor) conceal() {
	for _, entry := range d.Environ {
		if name, value, _ := strings.Cut(entry, "="); agent.LooksSecret(name) && len(value) >= 8 {
			for i := range d.checks {
				d.checks[i].Detail = strings.ReplaceAll(d.checks[i].Detail, value, "[$"+name+"]")
			}
		}
	}
}

func (d *doctor) settings(findings jsonfile.Findings) {
	if path := filepath.Join(d.Cwd, "hankweave.json"); findings.Err() == nil && paths.Exists(path) {
		d.add("settings", Fine, path+" is valid", "")
	} else if findings.Err() == nil {
		d.add("settings", Fine, "there is no hankweave.json here, and none is needed", "")
	}
	d.addFindings("settings", findings, Problem)
}

// homeFolder returns the folder in which executions would be made, or the nearest above it that exists.
func (d *doctor) homeFolder() string {
	const fix = "set HANKLOOM_HOME (and executionBaseDir, if you use it) to a folder that you can write to"
	home, err := d.home()
	if err != nil {
		d.addMessage("home", Problem, err.Error(), fix)
		return ""
	}
	var dir string
	for _, wanted := range []string{home.Root, home.Base} {
		for dir = wanted; !paths.Exists(dir); {
			dir = filepath.Dir(dir)
		}
		probe, err := os.MkdirTemp(dir, ".hankloom-doctor-")
		if err != nil {
			d.add("home", Problem, fmt.Sprintf("%s cannot be written to: %v", wanted, errors.Unwrap(err)), fix)
			return ""
		}
		_ = os.Remove(probe) // it is empty, and ours
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil {
		d.add("home", Doubt, fmt.Sprintf("the free space in %s is unknown: %v", dir, err), "")
	} else if free := float64(disk.Bavail) * float64(disk.Bsize) / (1 << 30); free < 1 {
		d.add("home", Doubt, fmt.Sprintf("%s has only %.0f MiB free", home.Base, free*1024), `make room, for instance with "hankloom cleanup"`)
	} else {
		d.add("home", Fine, fmt.Sprintf("executions go in %s, with %.0f GiB free", home.Base, free), "")
	}
	return dir
}

// embedded starts a server where a run would, since SQLite does not work on every file system.
func (d *doctor) embedded(ctx context.Context, parent string) {
	dir, err := os.MkdirTemp(parent, ".hankloom-doctor-")
	if err == nil {
		defer os.RemoveAll(dir)
		var server Temporal
		if server, err = d.StartTemporal(ctx, filepath.Join(dir, "temporal"), slog.New(slog.DiscardHandler), func(error) {}); err == nil {
			err = server.Stop()
		}
	}
	if err != nil {
		d.add("temporal", Problem, "the embedded server does not start: "+err.Error(), "put HANKLOOM_HOME on a local disk, and let Hankloom listen on loopback")
	} else {
		d.add("temporal", Fine, "the embedded server starts", "")
	}
}

func (d *doctor) sharedStore(ctx context.Context) {
	// The local server's pool is found unasked, but a run does not go there unasked.
	verdict, start := Doubt, `start it with "hankloom server", if you want it`
	if d.PoolChosen() {
		verdict, start = Problem, "start it, or correct --address and --namespace (TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE)"
	}
	p, err := d.connect(ctx)
	if errors.Is(err, ErrNoPool) {
		d.add("store", Absent, "no pool is named, so each run keeps its own files", "")
		return
	} else if err != nil {
		d.addMessage("store", verdict, err.Error(), "correct --store (HANKLOOM_STORE), or the credentials for it")
		return
	}
	d.add("store", Fine, "the pool's store can be read and written", "")

	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	c, err := p.temporal(ctx)
	if err != nil {
		d.add("temporal", verdict, err.Error(), start)
		return
	}
	queue, err := c.DescribeTaskQueue(ctx, p.taskQueue, enumspb.TASK_QUEUE_TYPE_WORKFLOW)
	if err != nil {
		d.add("temporal", verdict, fmt.Sprintf("at %s: %v", p.options.HostPort, err), "create the namespace, or correct --namespace (TEMPORAL_NAMESPACE)")
		return
	}
	d.add("temporal", Fine, fmt.Sprintf("the pool's is at %s, namespace %s", p.options.HostPort, p.options.Namespace), "")
	var workers []string
	for _, poller := range queue.GetPollers() {
		// A poll lasts a minute, and Temporal remembers a worker for five.
		if time.Since(poller.GetLastAccessTime().AsTime()) < 2*time.Minute {
			workers = append(workers, poller.GetIdentity())
		}
	}
	if slices.Sort(workers); len(workers) == 0 {
		d.add("workers", verdict, "none serves the task queue "+p.taskQueue+", so a run would stay queued", `start one with "hankloom worker", or correct --task-queue`)
	} else {
		d.add("workers", Fine, fmt.Sprintf("seen on %s in the last two minutes: %s", p.taskQueue, strings.Join(workers, ", ")), "")
	}
}

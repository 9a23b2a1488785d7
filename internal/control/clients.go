package control

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/hank/config"
	"github.com/hankloom/hankloom/internal/plan/event"
)

// Clients is what a command line says about other programs that steer a run.
// What it leaves out comes from the variables and hankweave.json.
type Clients struct {
	Port        int
	NoAutostart bool
}

// listen takes the port, which belongs to the process and so is in no bundle.
func (h *host) listen(c *Control, t *target, clients *Clients) (err error) {
	if clients == nil {
		return nil
	}
	cfg, _ := config.Load(t.meta.LaunchDir, c.Environ) // checking the hank reports the findings
	h.stepwise = clients.NoAutostart || !*cmp.Or(cfg.Env.Autostart, cfg.File.Autostart, new(true))
	port := cmp.Or(clients.Port, cfg.Env.Port, cfg.File.Port)
	if h.listener, err = net.Listen("tcp4", net.JoinHostPort("127.0.0.1", strconv.Itoa(port))); err == nil {
		return nil
	} else if holder, held := t.dir.Holder(); held {
		return &execution.BusyError{Dir: t.dir, Holder: holder}
	}
	return fmt.Errorf("the port %d cannot be used (%w); choose another with --port, or set none and read the free one from runtime.lock", port, err)
}

// Listener is a host's port for clients, or nil.
func (d *Desk) Listener() net.Listener { return d.host.listener }

// Stepwise reports whether a host waits to be told before each step.
func (d *Desk) Stepwise() bool { return d.host != nil && d.host.stepwise }

// Run is the id of a host's newest run, and empty before its first.
func (d *Desk) Run() string { return d.host.record.Current().Run }

// Tell adds an event to a host's journal, and so sends it to everyone who watches.
func (d *Desk) Tell(e event.Data) error { return d.host.record.Emit(e) }

// Greet tells a client that has just come that the run waits for it, if it does.
func (d *Desk) Greet() {
	h := d.host
	if now := h.drive.Load(); h.stepwise && (!now.going() || now.idle.Load() && resting(h.record.Current())) {
		h.idle(event.AtStartup)
	}
}

var idleMessages = map[string]string{
	event.AtStartup:     "Waiting for a command",
	event.AfterCodon:    "The step has ended; waiting for a command",
	event.AfterAll:      "Nothing is left to run; waiting for a command",
	event.AfterRollback: "Rolled back; waiting for a command",
}

func (h *host) idle(reason string) {
	_ = h.record.Emit(event.Idle{Reason: reason, Message: idleMessages[reason]}) // the run reports a journal that fails
}

func resting(t record.Current) bool { return t.Paused && t.Rewind == nil }

// announce journals each time that the run comes to rest, until ctx ends.
func (h *host) announce(ctx context.Context, d *drive, hold bool, reason string) {
	if reason == event.AfterRollback {
		if !h.until(ctx, func(t record.Current) bool { return t.Rewind == nil }) {
			return
		}
		newest, total := h.record.Attempts(200), h.record.Total()
		slices.Reverse(newest)
		_ = h.record.Emit(event.StateSnapshot{ // as in idle
			CompletedCodons: slices.DeleteFunc(newest, func(a event.Attempt) bool { return a.Ending == nil }),
			FileTree:        []*event.FileNode{}, TotalCost: total.Dollars, TotalTime: int64(total.Seconds * 1000),
		})
	}
	last := h.record.Current().Head
	moved := func(t record.Current) bool {
		return t.Head.Activity != "" && (t.Head.Activity != last.Activity || t.Head.Owner != last.Owner)
	}
	for ; hold || h.stepwise; hold = false {
		if !h.until(ctx, func(t record.Current) bool { return resting(t) && (hold || moved(t)) }) {
			return
		}
		t := h.record.Current()
		if moved(t) { // a quick client may have ended the first pause unseen
			reason = event.AfterCodon
		}
		last = t.Head
		d.idle.Store(true)
		h.idle(reason)
	}
}

// until waits for a state of the timeline, and reports false if ctx ends first.
func (h *host) until(ctx context.Context, reached func(record.Current) bool) bool {
	for !reached(h.record.Current()) {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(followEvery / 5):
		}
	}
	return true
}

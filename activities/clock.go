package activities

import (
	"sync"
	"time"

	"github.com/hankloom/hankloom/internal/record"
)

// clockTick is the most running time that a crash can hide from a time cap.
const clockTick = 5 * time.Second

// clock charges an activity's time to the ledger. Time is counted here and not
// in the workflow, whose own clock also runs while no worker does.
type clock struct {
	record *record.Record
	timer  *time.Timer

	mu      sync.Mutex
	entry   record.Entry
	since   time.Time
	stopped bool
}

func startClock(r *record.Record, account record.Account) *clock {
	c := &clock{record: r, entry: record.Entry{Account: account}, since: time.Now()}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer = time.AfterFunc(clockTick, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if !c.stopped {
			c.charge()
			c.timer.Reset(clockTick)
		}
	})
	return c
}

// setAgent charges the time so far, and says whose the time from now on is.
func (c *clock) setAgent(agent bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.charge()
	c.entry.Agent = agent
}

func (c *clock) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = true
	c.timer.Stop()
	c.charge()
}

// charge keeps time that it could not write, for the next try.
func (c *clock) charge() {
	elapsed := time.Since(c.since).Truncate(time.Millisecond)
	c.entry.Seconds = elapsed.Seconds()
	if elapsed > 0 && c.record.Charge(c.entry) == nil {
		c.since = c.since.Add(elapsed)
	}
}

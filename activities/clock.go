package activities

import (
	"sync"
	"time"

	"github.com/hankloom/hankloom/internal/execution/record"
)

// clockTick is the most running time that a crash can hide from a time cap.
const clockTick = 5 * time.Second

// clock charges an activity's time to the ledger. Time is counted here and not
// in the workflow, whose own clock also runs while no worker does.
type clock struct {
	record *record.Record
	tick   *time.Timer

	mu      sync.Mutex
	entry   record.Entry
	since   time.Time
	halted  bool
	alarm   *time.Timer
	alarmAt time.Time
}

func startClock(r *record.Record, account record.Account) *clock {
	c := &clock{record: r, entry: record.Entry{Account: account}, since: time.Now()}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tick = time.AfterFunc(clockTick, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if !c.halted {
			c.charge()
			c.tick.Reset(clockTick)
		}
	})
	return c
}

// setAgent charges the time so far, and makes the time from now on the agent's.
func (c *clock) setAgent() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.charge()
	c.entry.Agent = true
}

// setAlarm calls ring when the clock has run for d more.
func (c *clock) setAlarm(d time.Duration, ring func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.alarm != nil {
		c.alarm.Stop()
	}
	c.alarm, c.alarmAt = time.AfterFunc(d, ring), time.Now().Add(d)
}

// without leaves a wait for the shared store off the clock, since an outage
// must not use up a time budget.
func (c *clock) without(wait func() error) error {
	c.halt()
	began := time.Now()
	err := wait()

	c.mu.Lock()
	defer c.mu.Unlock()
	c.halted, c.since, c.alarmAt = false, c.since.Add(time.Since(began)), c.alarmAt.Add(time.Since(began))
	c.tick.Reset(clockTick)
	if c.alarm != nil {
		c.alarm.Reset(time.Until(c.alarmAt))
	}
	return err
}

func (c *clock) halt() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.halted {
		return
	}
	c.halted = true
	c.tick.Stop()
	if c.alarm != nil {
		c.alarm.Stop()
	}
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

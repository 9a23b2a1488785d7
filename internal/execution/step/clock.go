package step

import (
	"sync"
	"time"

	"github.com/hankloom/hankloom/internal/execution/record"
)

// clockTick is the most running time that a crash can hide from a time cap.
const clockTick = 5 * time.Second

// Clock charges a task's time to the ledger. Time is counted here and not in
// the workflow, whose own clock also runs while no worker does.
type Clock struct {
	record *record.Record

	mu      sync.Mutex
	tick    *time.Timer
	entry   record.Entry
	since   time.Time
	stopped bool
	alarm   *time.Timer
	alarmAt time.Time
}

func startClock(r *record.Record, account record.Account) *Clock {
	c := &Clock{record: r, entry: record.Entry{Account: account}, since: time.Now()}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tick = time.AfterFunc(clockTick, c.onTick)
	return c
}

func (c *Clock) onTick() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return
	}
	c.charge()
	c.tick.Reset(clockTick)
}

// StartAgent charges the time so far, and makes the time from now on the agent's.
func (c *Clock) StartAgent() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.charge()
	c.entry.Agent = true
}

// SetAlarm calls ring when the clock has run for d more. It replaces any earlier alarm.
func (c *Clock) SetAlarm(d time.Duration, ring func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.alarm != nil {
		c.alarm.Stop()
	}
	c.alarm = time.AfterFunc(d, ring)
	c.alarmAt = time.Now().Add(d)
}

// Stop charges the time so far, and no more. It may be called twice.
func (c *Clock) Stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return
	}
	c.stopped = true
	c.tick.Stop()
	if c.alarm != nil {
		c.alarm.Stop()
	}
	c.charge()
}

// without stops the clock for a wait, and puts off the alarm by as long.
func (c *Clock) without(wait func() error) error {
	c.Stop()
	began := time.Now()
	err := wait()
	waited := time.Since(began)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = false
	c.since = c.since.Add(waited)
	c.tick.Reset(clockTick)
	if c.alarm != nil {
		c.alarmAt = c.alarmAt.Add(waited)
		c.alarm.Reset(time.Until(c.alarmAt))
	}
	return err
}

func (c *Clock) charge() {
	elapsed := time.Since(c.since).Truncate(time.Millisecond)
	if elapsed <= 0 {
		return
	}
	c.entry.Seconds = elapsed.Seconds()
	if err := c.record.Charge(c.entry); err != nil {
		return // the next charge includes this time
	}
	c.since = c.since.Add(elapsed)
}

// Seconds converts a limit, and keeps an absurd one from overflowing.
func Seconds(s float64) time.Duration {
	return time.Duration(min(s, 1e9) * float64(time.Second))
}

// Package awake measures time that passes while this process runs. Ctrl-Z, SIGSTOP
// and a machine's sleep do not count.
//
// No clock of the system will do: all of them run on while a process is stopped.
// So time is taken in short steps, and a step that ends far too late is left out.
package awake

import (
	"context"
	"sync"
	"time"
)

const (
	// step is the longest that passes between two looks at the system's clock.
	step = 250 * time.Millisecond
	// stall is how late a look must be to show that the process was not running.
	stall = time.Second
)

// counted returns how much of the time between two looks was spent running.
func counted(between time.Duration) time.Duration {
	if between > step+stall {
		return 0
	}
	return between
}

// Stopwatch adds up running time, until it is stopped.
type Stopwatch struct {
	mu      sync.Mutex
	next    *time.Timer
	looked  time.Time
	total   time.Duration
	stopped bool
}

// Start returns a running Stopwatch, which the caller must stop.
func Start() *Stopwatch {
	s := &Stopwatch{looked: time.Now()}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.next = time.AfterFunc(step, func() { s.Elapsed() })
	return s
}

// Elapsed is the running time so far.
func (s *Stopwatch) Elapsed() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return s.total
	}
	now := time.Now()
	s.total += counted(now.Sub(s.looked))
	s.looked = now
	s.next.Reset(step)
	return s.total
}

// Stop holds the total where it is. It may be called twice.
func (s *Stopwatch) Stop() {
	s.Elapsed()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	s.next.Stop()
}

// Timer is a time.Timer that counts running time.
type Timer struct {
	// C is nil for a timer from AfterFunc.
	C <-chan struct{}

	rung chan struct{}
	ring func()

	mu     sync.Mutex
	next   *time.Timer
	looked time.Time
	left   time.Duration
	active bool
}

// AfterFunc calls ring, in a goroutine of its own, after d of running time.
func AfterFunc(d time.Duration, ring func()) *Timer {
	t := &Timer{ring: ring}
	t.Reset(d)
	return t
}

// NewTimer sends on C after d of running time.
func NewTimer(d time.Duration) *Timer {
	rung := make(chan struct{}, 1)
	t := &Timer{C: rung, rung: rung}
	t.Reset(d)
	return t
}

// Reset starts the timer afresh. Nothing from before is left on C.
func (t *Timer) Reset(d time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.halt()
	t.active = true
	t.left = d
	t.looked = time.Now()
	t.next = time.AfterFunc(min(d, step), t.look)
}

// Stop keeps the timer from ringing. It may be called twice.
func (t *Timer) Stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.halt()
}

func (t *Timer) halt() {
	t.active = false
	if t.next != nil {
		t.next.Stop()
	}
	select {
	case <-t.rung:
	default:
	}
}

func (t *Timer) look() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.active {
		return
	}
	now := time.Now()
	t.left -= counted(now.Sub(t.looked))
	t.looked = now
	if t.left > 0 {
		t.next.Reset(min(t.left, step))
		return
	}
	t.active = false
	if t.ring != nil {
		go t.ring()
		return
	}
	t.rung <- struct{}{}
}

// WithTimeout returns a context that is cancelled, with that cause, after d of running time.
func WithTimeout(ctx context.Context, d time.Duration, cause error) (context.Context, context.CancelFunc) {
	limited, cancel := context.WithCancelCause(ctx)
	timer := AfterFunc(d, func() { cancel(cause) })
	return limited, func() {
		timer.Stop()
		cancel(nil)
	}
}

package worker

import (
	"context"
	"sync"

	"github.com/hankloom/hankloom/internal/execution"
)

// turn lets one activity at a time have an execution.
type turn struct {
	held sync.Mutex

	mu sync.Mutex
	// stopNewest stops the last caller of take, whether it has the turn or still waits.
	stopNewest context.CancelCauseFunc
}

// take stops the previous taker, waits for it, and returns end. The next taker calls stop, which may be nil.
func (t *turn) take(stop context.CancelCauseFunc) (end func()) {
	t.stopAndReplace(stop)
	t.held.Lock()
	return t.end
}

// tryTake takes a free turn, and disturbs nobody.
func (t *turn) tryTake() bool { return t.held.TryLock() }

func (t *turn) end() { t.held.Unlock() }

// interrupt stops the last taker, and does not wait for it.
func (t *turn) interrupt() { t.stopAndReplace(nil) }

func (t *turn) stopAndReplace(next context.CancelCauseFunc) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stopNewest != nil {
		t.stopNewest(execution.ErrTakenOver)
	}
	t.stopNewest = next
}

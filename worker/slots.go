package worker

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// quietAfter is how long after one activity the next may still be on its way to this worker.
const quietAfter = 2 * time.Second

// slot is the room that one execution, or one branch, has on a worker.
type slot struct {
	key string
	// turn lets one activity at a time, or the cleaner, work in the slot.
	turn turn
	// releasing gives up the slot and its folder when the present turn ends.
	releasing atomic.Bool
	// orphaned is set once the Temporal run that started the slot's branch has closed.
	orphaned atomic.Bool

	// Set by the first request, and not changed after it.
	claim    protocol.Claim
	workflow string

	// Guarded by the table's mutex.
	users     int
	idleSince time.Time
	// watching is set while the execution only waits for its branches. They may need its room, so it does not count.
	watching bool

	// For the holder of the turn.
	hosted        *hosted // nil until an activity opens it
	unopenedSince time.Time
}

// close closes what the slot has open, and leaves its folder. The caller has the turn.
func (s *slot) close() {
	if s.hosted == nil {
		return
	}
	s.hosted.close()
	s.hosted = nil
	s.unopenedSince = time.Now()
}

// slotKey names a claim's slot, and its folder.
func slotKey(claim protocol.Claim) string {
	if claim.Branch == nil {
		return claim.Execution
	}
	return claim.Execution + "~" + branchName(claim)
}

// branchName is new in each run, so that no abandoned branch is ever taken up again.
func branchName(claim protocol.Claim) string {
	return claim.Branch.DirName() + "-" + bundle.Digest(claim.Run)
}

// slotRequest is a workflow's wish for a slot.
type slotRequest struct {
	claim    protocol.Claim
	workflow string
	// watches is set for work that only waits for branches, and so needs no room.
	watches bool
	// stopsBranches is set for work that ends such a wait. It cannot queue behind the branches that it is to stop.
	stopsBranches bool
}

// slotTable keeps count of a worker's slots. It does no I/O, and is safe for concurrent use.
type slotTable struct {
	capacity int

	mu    sync.Mutex
	byKey map[string]*slot
	// freed is closed, and replaced, whenever room comes free.
	freed chan struct{}
}

func newSlotTable(capacity int) *slotTable {
	return &slotTable{capacity: capacity, byKey: map[string]*slot{}, freed: make(chan struct{})}
}

// reserve keeps a slot for activities that are yet to come. If there is no
// room, the channel is closed once there may be.
func (t *slotTable) reserve(r slotRequest) (ok bool, freed <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.findOrAdd(r) != nil, t.freed
}

// enter returns the request's slot, or nil if there is no room. The caller must leave it.
func (t *slotTable) enter(r slotRequest) *slot {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.findOrAdd(r)
	if s != nil {
		s.users++
	}
	return s
}

func (t *slotTable) findOrAdd(r slotRequest) *slot {
	key := slotKey(r.claim)
	s := t.byKey[key]
	hasRoom := s != nil && !s.watching
	watches := r.watches || (r.stopsBranches && s != nil && s.watching)
	if !hasRoom && !watches && t.count() >= t.capacity {
		return nil
	}
	if s == nil {
		s = t.add(key)
	}
	if s.workflow == "" {
		s.workflow = r.workflow
		s.claim = r.claim
	}
	if watches && hasRoom {
		t.announceFree()
	}
	s.watching = watches
	return s
}

func (t *slotTable) add(key string) *slot {
	now := time.Now()
	s := &slot{key: key, idleSince: now, unopenedSince: now}
	t.byKey[key] = s
	return s
}

// enterIdle enters a slot and takes its turn, if nobody has used it for a while.
func (t *slotTable) enterIdle(s *slot, idleFor time.Duration) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	idle := t.byKey[s.key] == s && s.users == 0 && time.Since(s.idleSince) > idleFor
	if !idle || !s.turn.tryTake() {
		return false
	}
	s.users++
	return true
}

// enterVacant makes a slot for a folder that has none, enters it and takes its
// turn, so that nothing moves in meanwhile. It returns nil if the folder has a slot.
func (t *slotTable) enterVacant(key string) *slot {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byKey[key] != nil {
		return nil
	}
	s := t.add(key)
	s.users = 1
	s.turn.take(nil)
	return s
}

// leave undoes an enter. With release, the slot goes too, unless another user is waiting for it.
func (t *slotTable) leave(s *slot, release bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s.users--
	s.idleSince = time.Now()
	if release && s.users == 0 {
		delete(t.byKey, s.key)
		t.announceFree()
	}
}

func (t *slotTable) announceFree() {
	close(t.freed)
	t.freed = make(chan struct{})
}

// used is how much of the capacity is taken.
func (t *slotTable) used() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.count()
}

func (t *slotTable) count() int {
	n := 0
	for _, s := range t.byKey {
		if !s.watching {
			n++
		}
	}
	return n
}

func (t *slotTable) all() []*slot {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Values(t.byKey))
}

// awaitQuiet waits, for at most limit, until no activity is at work or on its way.
// One that arrives at a draining worker is turned away, which is quicker than its timeout.
func (t *slotTable) awaitQuiet(limit time.Duration) {
	deadline := time.Now().Add(limit)
	for t.isBusy() && time.Now().Before(deadline) {
		time.Sleep(100 * time.Millisecond)
	}
}

func (t *slotTable) isBusy() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.byKey {
		if s.users > 0 || time.Since(s.idleSince) < quietAfter {
			return true
		}
	}
	return false
}

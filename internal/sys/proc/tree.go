package proc

import (
	"errors"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

var errSurvivors = errors.New("some processes could not be ended, probably because they run as another user; end them by hand")

// identity tells a process from a later one with the same pid.
type identity struct {
	pid   int
	start uint64
}

// process is a live entry of the process table.
type process struct {
	identity
	parent, session int
}

// tree is the processes that isRoot picks, with their descendants. A member
// stays one after it loses its parent.
type tree struct {
	isRoot func(process) bool

	mu    sync.Mutex
	known map[identity]bool
}

func newTree(isRoot func(process) bool) *tree { return &tree{isRoot: isRoot} }

func (t *tree) claims(p process) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.known[p.identity] || t.isRoot(p)
}

// members lists parents before their children, so that a shell is signalled
// before it can see one command die and go on to the next.
func (t *tree) members(table []process) []process {
	byPID := make(map[int]process, len(table))
	for _, p := range table {
		byPID[p.pid] = p
	}
	var members []process
	verdicts := make(map[identity]bool, len(table))
	var belongs func(p process) bool
	belongs = func(p process) bool {
		if verdict, seen := verdicts[p.identity]; seen {
			return verdict
		}
		verdicts[p.identity] = false
		parent, ok := byPID[p.parent]
		if ok && parent.start <= p.start && belongs(parent) || t.claims(p) {
			verdicts[p.identity] = true
			members = append(members, p)
		}
		return verdicts[p.identity]
	}
	for _, p := range table {
		belongs(p)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.known = verdicts
	return members
}

// end sends SIGTERM and, after the grace, SIGKILL until no member is left.
func (t *tree) end(grace time.Duration) error {
	deadline := time.Now().Add(grace)
	asked := map[identity]bool{}
	pause := time.Millisecond
	// One empty scan may have fallen between a fork and the parent's exit.
	empty := 0
	for first := true; empty < 2; first = false {
		members := t.members(processes())
		if len(members) == 0 {
			empty++
			continue
		}
		empty = 0
		if time.Now().Before(deadline) {
			ask(members, asked, first)
		} else if !kill(members) {
			return errSurvivors
		}
		time.Sleep(pause)
		pause = min(2*pause, 25*time.Millisecond)
	}
	return nil
}

// ask sends each member one SIGTERM. A process that a member starts during the
// grace is part of its cleaning up, and is left alone while its parent lives.
func ask(members []process, asked map[identity]bool, first bool) {
	alive := make(map[int]bool, len(members))
	for _, p := range members {
		alive[p.pid] = true
		if !asked[p.identity] && (first || !alive[p.parent]) {
			asked[p.identity] = true
			_ = p.signal(unix.SIGTERM) // what fails here fails again in kill
			_ = p.signal(unix.SIGCONT)
		}
	}
}

// kill reports whether any member is within our power.
func kill(members []process) (allowed bool) {
	for _, p := range members {
		if !errors.Is(p.signal(unix.SIGKILL), unix.EPERM) {
			allowed = true
		}
	}
	return allowed
}

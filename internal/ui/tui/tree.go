package tui

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/hank/model/usage"
	"github.com/hankloom/hankloom/internal/hank/policy"
	"github.com/hankloom/hankloom/internal/hank/steptype"
)

type state int

const (
	pending state = iota
	running
	asking
	done
	skipped
	// flawed is a step that the run went on from, though it failed or ran out of budget.
	flawed
	failed
	halted
	states
)

// node is a step, or a turn of a container: a round or a branch. A container's
// kids are its turns, a turn's kids are steps, and the root is the hank's only turn.
type node struct {
	step   *hank.Step
	turn   bool
	index  int
	parent *node
	kids   []*node // nil for those that have not begun
	// key starts with the keys of all the nodes above, and outlasts a rollback.
	key string
	id  string

	state    state
	attempts int
	// note is what it is doing or why it ended, or a branch's item.
	note string
	// since is the history's clock when a running step's time was last added up.
	since time.Duration
	// closed is set for a container or turn that is known to have ended.
	closed bool
	// fanned is set once the number of branches is known.
	fanned bool

	// limits are those that the step's agent was started with.
	limits policy.Budget
	tokens usage.Tokens

	// These include all that lies below.
	dollars  float64
	unpriced bool
	time     time.Duration
	counts   [states]int
}

func (n *node) leaf() bool { return len(n.step.Codons) == 0 }

func (n *node) branch() bool {
	return n.turn && (n.step.Type == steptype.Parallel || n.step.Type == steptype.ForEach)
}

// kid makes the node if need be.
func (n *node) kid(i int) *node {
	n.grow(i + 1)
	if n.kids[i] == nil {
		n.kids[i] = n.peek(i)
	}
	return n.kids[i]
}

func (n *node) grow(count int) {
	n.kids = append(n.kids, make([]*node, max(0, count-len(n.kids)))...)
}

// at is nil for a kid that has not begun.
func (n *node) at(i int) *node {
	if i < len(n.kids) {
		return n.kids[i]
	}
	return nil
}

// peek returns a stand-in for a kid that has not begun.
func (n *node) peek(i int) *node {
	if kid := n.at(i); kid != nil {
		return kid
	} else if !n.turn {
		number := "#" + strconv.Itoa(i)
		return &node{step: n.step, turn: true, index: i, parent: n, key: n.key + number + "\x00", id: n.id + number}
	}
	step := &n.step.Codons[i]
	return &node{step: step, index: i, parent: n, key: n.key + step.ID + "\x00", id: step.ID + strings.TrimPrefix(n.id, n.step.ID)}
}

func (n *node) set(to state) {
	for up := n; up != nil; up = up.parent {
		if n.state != pending {
			up.counts[n.state]--
		}
		up.counts[to]++
		up.closed = up.closed && to != running
	}
	n.state = to
}

// charge keeps a branch's time from its container, whose own is the time that they take together.
func (n *node) charge(dollars float64, unpriced bool, took time.Duration) {
	for ; n != nil; n = n.parent {
		n.dollars, n.unpriced, n.time = n.dollars+dollars, n.unpriced || unpriced, n.time+took
		if n.branch() {
			took = 0
		}
	}
}

func (n *node) untouched() bool {
	return n == nil || n.counts == [states]int{} && !n.closed && !n.fanned && len(n.kids) == 0
}

// shows is a node's state for people. Over says that the run has gone past it.
func (n *node) shows(over bool) state {
	switch {
	case n.untouched() && over:
		return skipped
	case n.untouched():
		return pending
	case n.counts[running] > 0:
		return running
	case n.counts[asking] > 0:
		return asking
	case n.state != pending:
		return n.state
	case n.counts[failed] > 0:
		return failed
	case n.counts[halted] > 0 && !n.closed:
		return halted
	case !n.closed && !over:
		return running
	case n.counts[flawed] > 0:
		return flawed
	}
	return done
}

// places says where each step lies: its index in each container, outermost first.
type places map[string][]int

func (p places) add(steps []hank.Step, outer []int) places {
	for i, step := range steps {
		p[step.ID] = append(slices.Clone(outer), i)
		p.add(step.Codons, p[step.ID])
	}
	return p
}

// maxTurn keeps a damaged id from taking all memory.
const maxTurn = 10_000_000

// find returns the node of a run-time id, or nil if the hank has no such step.
func (p places) find(root *node, id string) *node {
	var turns []int
	for p[id] == nil || len(p[id]) != len(turns)+1 {
		cut := strings.LastIndexByte(id, '#')
		turn, err := strconv.Atoi(id[cut+1:])
		if cut < 0 || err != nil || turn < 0 || turn > maxTurn {
			return nil
		}
		id, turns = id[:cut], slices.Insert(turns, 0, turn)
	}
	n := root.kid(p[id][0])
	for depth, turn := range turns {
		i := p[id][depth+1]
		if n.step.Type == steptype.Parallel && turn != i { // it has been moved since
			return nil
		}
		n = n.kid(turn).kid(i)
	}
	return n
}

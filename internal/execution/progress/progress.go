// Package progress adds the journal up, one event at a time, for everything
// that shows an execution to people.
//
// It gives two views. The tree is the hank's plan, with the rounds of its loops
// and the branches of its containers, as far as the present timeline has come.
// The attempts are every try at a step, also those that a rollback left behind.
//
// The work for an event does not grow with the journal, except that a rollback
// or an amendment builds the tree again.
package progress

import (
	"cmp"
	"time"

	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/plan/event"
)

// Progress is a journal, added up. It is not safe for concurrent use. What its
// methods return is only to be read, and changes with later events.
type Progress struct {
	clock    *clock
	tree     *tree
	attempts *attemptLog
	spent    float64
}

// New starts before the first event. With a nil hank the tree is empty until SetHank.
func New(h *hank.Hank) *Progress {
	c := &clock{}
	return &Progress{clock: c, tree: newTree(cmp.Or(h, &hank.Hank{}), c), attempts: newAttemptLog()}
}

// Add takes the journal's next event. It returns the node that the event is
// about, or nil. An event that cannot be decoded only moves the clock.
func (p *Progress) Add(e event.Event) *Node {
	p.tree.addToContainers(p.clock.advance(e))
	p.attempts.add(e)
	d, ok := event.As[event.StateTransition](e)
	if !ok {
		return p.tree.add(e)
	}
	p.spent = max(p.spent, d.ResultingState.TotalCost)
	attempt := p.attempts.transition(d.Transition, e)
	return p.tree.transition(d.Transition, e.Branch, attempt)
}

// SetHank follows an amendment. What was done by a step that is gone leaves the tree.
func (p *Progress) SetHank(h *hank.Hank) { p.tree.setHank(h) }

// Hank is the one that the tree follows.
func (p *Progress) Hank() *hank.Hank { return p.tree.hank }

// Root is the top of the tree. A rollback or an amendment replaces every node.
func (p *Progress) Root() *Node { return p.tree.root }

// Ongoing is the time that the attempts under way add to each node's Time.
func (p *Progress) Ongoing(sinceLastEvent time.Duration) map[*Node]time.Duration {
	return p.tree.ongoing(sinceLastEvent)
}

// Spent is the dollars of every timeline, as of the last transition.
func (p *Progress) Spent() float64 { return p.spent }

// Paused reports whether a pause has begun, and not ended.
func (p *Progress) Paused() bool { return p.clock.paused }

// LastEvent is the time of the newest event, and zero before the first.
func (p *Progress) LastEvent() time.Time { return p.clock.lastEvent }

// Run is the newest run. Its Number is 0 before the first.
func (p *Progress) Run() Run { return p.attempts.run }

// Attempts lists those of every timeline, oldest first.
func (p *Progress) Attempts() []*Attempt { return p.attempts.all }

// AttemptsAt lists one run's attempts at a step, oldest first.
func (p *Progress) AttemptsAt(run, step string) []*Attempt {
	return p.attempts.byStep[stepOfRun{run: run, step: step}]
}

// Newest returns the newest run's last attempt at a step, or nil.
func (p *Progress) Newest(step string) *Attempt { return p.attempts.newest(step) }

// NewestIn returns a branch's last attempt, or nil once the run has ended.
func (p *Progress) NewestIn(branch string) *Attempt { return p.attempts.newestIn[branch] }

// Branch describes a branch by the name on its events. The main line's is empty.
func (p *Progress) Branch(name string) Branch { return p.attempts.branches[name] }

// Timeline lists the attempts that the execution's files stem from, and those
// since, oldest first. Pending is a rollback whose run has yet to start, or nil.
func (p *Progress) Timeline(pending *event.RollbackStarted) []*Attempt {
	return p.attempts.timeline(pending)
}

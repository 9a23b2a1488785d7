package progress

import (
	"slices"
	"time"

	"github.com/hankloom/hankloom/internal/hank"
)

// tree keeps the nodes of the present timeline.
type tree struct {
	hank  *hank.Hank
	paths stepPaths
	clock *clock
	root  *Node

	// tip is the newest fact of the timeline, and tipAt the newest at each checkpoint.
	tip   *fact
	tipAt map[string]*fact

	// open has the steps under way.
	open map[*Node]*work
	// forked has the containers with branches under way, and their time so far.
	forked map[*Node]time.Duration
	// newestIn has each branch's newest node, for the events that name none.
	newestIn map[string]*Node
}

// fact is a lasting change to a step's node. Facts form a chain for each
// timeline, so that a rollback can build the tree again from those that stand.
type fact struct {
	before *fact
	step   string
	apply  func(*Node)
}

func newTree(h *hank.Hank, c *clock) *tree {
	t := &tree{clock: c, tipAt: map[string]*fact{}}
	t.setHank(h)
	return t
}

func (t *tree) setHank(h *hank.Hank) {
	wasOpen := t.open
	t.hank = h
	t.paths = stepPaths{}
	t.paths.add(h.Steps, nil)
	t.rebuild(t.tip)
	for old := range wasOpen {
		n := t.find(old.ID)
		if n == nil {
			continue
		}
		t.begin(n, "")
		t.open[n].setWaiting(old.State == Asking, t.clock)
		n.setState(old.State)
	}
}

// rebuild makes the tree from the facts up to tip. No step is then under way.
func (t *tree) rebuild(tip *fact) {
	t.tip = tip
	t.root = &Node{Step: &hank.Step{Codons: t.hank.Steps}, IsTurn: true}
	t.open = map[*Node]*work{}
	t.forked = map[*Node]time.Duration{}
	t.newestIn = map[string]*Node{}
	var facts []*fact
	for f := tip; f != nil; f = f.before {
		facts = append(facts, f)
	}
	for _, f := range slices.Backward(facts) {
		t.apply(f)
	}
}

// apply returns the fact's node, or nil if the hank has no such step.
func (t *tree) apply(f *fact) *Node {
	n := t.find(f.step)
	if n != nil {
		f.apply(n)
	}
	return n
}

// record adds a fact to the timeline, and applies it.
func (t *tree) record(step string, apply func(*Node)) *Node {
	t.tip = &fact{before: t.tip, step: step, apply: apply}
	return t.apply(t.tip)
}

// recordTurn is record for one turn of a container.
func (t *tree) recordTurn(container string, index int, apply func(turn *Node)) *Node {
	if index < 0 || index > maxTurn {
		return nil
	}
	n := t.record(container, func(n *Node) {
		if !n.IsLeaf() {
			apply(n.keepKid(index))
		}
	})
	if n == nil || n.IsLeaf() {
		return nil
	}
	return n.Kids[index]
}

func (t *tree) begin(n *Node, branch string) {
	t.open[n] = &work{since: t.clock.elapsed}
	t.newestIn[branch] = n
	n.setState(Running)
	n.Note = ""
}

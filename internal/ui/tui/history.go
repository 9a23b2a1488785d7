package tui

import (
	"cmp"
	"slices"
	"time"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
	"github.com/hankloom/hankloom/internal/ui/console"
)

// history adds the journal up to a tree of the present timeline.
type history struct {
	hank   *hank.Hank
	places places
	root   *node
	// tip is the newest fact of the timeline, and seals the newest at each checkpoint.
	tip   *fact
	seals map[string]*fact

	// open has the steps under way, and what their attempts have cost so far.
	open map[*node]float64
	// fans are the containers with branches under way, and their time so far.
	fans map[*node]time.Duration
	// latest is each branch's newest step, for the events that name none.
	latest map[string]*node
	// clock counts the time up to the last event, without pauses and stops.
	clock time.Duration
	last  time.Time
	spent float64
	// held is set during a pause, which the status does not show while a step asks.
	held bool
}

// fact is a change to a step's node. A rollback builds the tree again from those that stand.
type fact struct {
	before *fact
	id     string
	apply  func(*node)
}

func newHistory(h *hank.Hank) *history {
	made := &history{seals: map[string]*fact{}}
	made.adopt(h)
	return made
}

// adopt follows an amendment of the hank.
func (h *history) adopt(amended *hank.Hank) {
	open := h.open
	h.hank, h.places = amended, places{}.add(amended.Steps, nil)
	h.rewind(h.tip)
	for was := range open {
		if n := h.places.find(h.root, was.id); n != nil {
			h.begin(n, "")
			n.set(was.state)
		}
	}
}

func (h *history) rewind(to *fact) {
	h.root = &node{step: &hank.Step{Codons: h.hank.Steps}, turn: true}
	h.tip, h.open, h.latest = to, map[*node]float64{}, map[string]*node{}
	h.fans = map[*node]time.Duration{}
	var facts []*fact
	for f := to; f != nil; f = f.before {
		facts = append(facts, f)
	}
	for _, f := range slices.Backward(facts) {
		if n := h.places.find(h.root, f.id); n != nil {
			f.apply(n)
		}
	}
}

func (h *history) record(id string, apply func(*node)) *node {
	h.tip = &fact{h.tip, id, apply}
	n := h.places.find(h.root, id)
	if n != nil {
		apply(n)
	}
	return n
}

// take returns the node that an event is about, if any.
func (h *history) take(e event.Event) *node {
	h.advance(e)
	if d, ok := event.As[event.StateTransition](e); ok {
		h.spent = max(h.spent, d.ResultingState.TotalCost)
		return h.transition(d.Transition, e.Branch)
	} else if d, ok := event.As[event.RollbackStarted](e); ok {
		h.rewind(h.seals[d.ToCheckpoint])
	} else if d, ok := event.As[event.StepSkipped](e); ok {
		return h.record(d.StepID, func(n *node) { n.set(skipped); n.note = `its "when" is false` })
	} else if d, ok := event.As[event.IterationCompleted](e); ok {
		return h.endRound(d, h.latest[e.Branch])
	} else if d, ok := event.As[event.BranchesStarted](e); ok {
		n := h.record(d.StepID, func(n *node) { n.grow(min(d.Count, maxTurn)); n.fanned = true })
		if n != nil {
			h.fans[n] += 0
		}
		return n
	} else if d, ok := event.As[event.BranchStarted](e); ok {
		h.latest[e.Branch] = h.recordTurn(d.StepID, d.Index, func(n *node) { n.note, n.state, n.fanned = excerpt.Line(d.Item, 80), pending, true })
	} else if d, ok := event.As[event.BranchCompleted](e); ok {
		delete(h.latest, e.Branch)
		return h.recordTurn(d.StepID, d.Index, func(n *node) {
			if n.closed = true; !d.Success {
				n.state = failed
			}
		})
	} else if d, ok := event.As[event.Question](e); ok {
		return h.wait(d.StepID, asking, waits[d.Kind])
	} else if d, ok := event.As[event.Answered](e); ok && d.Refused == "" {
		return h.wait(d.StepID, running, "")
	}
	n := h.latest[e.Branch]
	if _, open := h.open[n]; open && n.state == running {
		n.note = cmp.Or(activity(e), n.note)
	}
	return n
}

var waits = map[string]string{event.Approval: "waits for approval", event.Blocked: "blocked", event.Uncertain: "uncertain", event.Job: "waits for your agent"}

func activity(e event.Event) string {
	if d, ok := event.As[event.AssistantAction](e); ok && d.Action == agent.ToolUse {
		return d.ToolName + " " + excerpt.Line(console.ToolSubject(d), 120)
	} else if ok {
		return excerpt.Line(d.Content, 120)
	} else if d, ok := event.As[event.RigOutput](e); ok {
		return excerpt.Line(d.Line, 120)
	} else if e.Type == (event.ToolResult{}).EventType() || e.Type == (event.CodonStarted{}).EventType() {
		return "thinking"
	}
	return ""
}

func (h *history) recordTurn(container string, index int, apply func(*node)) (turn *node) {
	h.record(container, func(n *node) {
		if !n.leaf() && index >= 0 && index <= maxTurn {
			turn = n.kid(index)
			apply(turn)
		}
	})
	return turn
}

// endRound finds the loop around the last step, since the event may name it without its #n.
func (h *history) endRound(d event.IterationCompleted, n *node) *node {
	for n != nil && (n.turn || n.step.ID != d.LoopID && n.id != d.LoopID) {
		n = n.parent
	}
	if n != nil {
		d.LoopID = n.id
	}
	return h.recordTurn(d.LoopID, d.Iteration, func(round *node) { round.closed, round.parent.closed = true, d.IsFinal })
}

func (h *history) wait(id string, to state, note string) *node {
	n := h.places.find(h.root, id)
	if n == nil {
		return nil
	} else if _, open := h.open[n]; !open && to == running {
		return n
	} else if !open {
		h.begin(n, "")
	}
	// Since holds the time so far while the step waits.
	if n.state != to {
		n.since = h.clock - n.since
	}
	n.set(to)
	n.note = note
	return n
}

func (h *history) begin(n *node, branch string) {
	h.open[n], h.latest[branch] = 0, n
	n.set(running)
	n.since, n.note = h.clock, ""
}

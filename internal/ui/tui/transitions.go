package tui

import (
	"github.com/hankloom/hankloom/internal/hank/model/usage"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

func (h *history) transition(t event.Transition, branch string) *node {
	c := t.Data
	switch {
	case t.Type == event.RunStarted && c.StartingConditions.Reason == "rollback":
		h.rewind(h.seals[c.StartingConditions.Source.CheckpointSha])
	case c.CodonID == "": // a run begins or ends, and no attempt outlasts that
		for n := range h.open {
			n.set(halted)
			n.note = ""
		}
		clear(h.open)
	case c.SHA != "":
		h.seals[c.SHA] = h.tip
	case c.Metadata.Ending != nil:
		return h.end(c)
	}
	n := h.places.find(h.root, c.CodonID)
	if n == nil {
		return nil
	} else if t.Type == event.CodonOpened {
		h.begin(n, branch)
	}
	if sofar, open := h.open[n]; open {
		if c.FinalCost != nil {
			h.open[n] = *c.FinalCost
		} else if c.CostDelta != nil {
			h.open[n] += *c.CostDelta
		}
		n.charge(h.open[n]-sofar, c.CostUnknown, 0)
		if c.TokensDelta != nil {
			n.tokens = n.tokens.Plus(*c.TokensDelta)
		}
	}
	if caps := c.Metadata.Budget; caps.MaxDollars != nil {
		n.limits.MaxDollars = *caps.MaxDollars
	}
	if caps := c.Metadata.Budget; caps.MaxTimeSeconds != nil {
		n.limits.MaxTimeSeconds = *caps.MaxTimeSeconds
	}
	return n
}

func (h *history) end(c event.Change) *node {
	took := seconds(c.Metadata.RunningSeconds)
	var dollars float64
	var unpriced bool
	var tokens usage.Tokens
	if n := h.places.find(h.root, c.CodonID); n != nil {
		// The fact charges it again, as it will after a rollback.
		dollars, unpriced, tokens = h.open[n], n.unpriced, n.tokens
		if took == 0 && c.To == event.Failed && n.leaf() && n.state == running { // as after a forced stop
			took = h.clock - n.since
		}
		n.charge(-dollars, false, 0)
		delete(h.open, n)
		delete(h.fans, n)
	}
	to, note := outcome(c.To, c.Metadata.Ending)
	n := h.record(c.CodonID, func(n *node) {
		n.set(to)
		n.charge(dollars, unpriced, took)
		n.attempts, n.note, n.tokens = n.attempts+1, note, tokens
	})
	if sha := c.Metadata.CheckpointSha; sha != "" {
		h.seals[sha] = h.tip
	}
	return n
}

func outcome(status string, e *event.Ending) (state, string) {
	switch {
	case status == event.Skipped:
		return skipped, "skipped"
	case e.FailureIgnored:
		return flawed, "failed, which is ignored"
	case status == event.Failed && e.FailureReason != nil:
		return failed, excerpt.Line(e.FailureReason.Message, 120)
	case status == event.Failed:
		return failed, ""
	case e.BudgetExceeded != nil && !e.AgentStarted:
		return flawed, "no budget was left"
	case e.BudgetExceeded != nil:
		return flawed, "stopped by its budget"
	}
	return done, ""
}

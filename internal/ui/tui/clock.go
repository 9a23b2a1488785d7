package tui

import (
	"strings"
	"time"

	"github.com/hankloom/hankloom/internal/plan/event"
)

// advance moves the clock. It is only for steps under way, whose endings bring the true time.
func (h *history) advance(e event.Event) {
	d, _ := event.As[event.Info](e)
	resumed := strings.HasPrefix(d.Message, "Resuming ") || strings.HasPrefix(d.Message, "Going on after")
	if !resumed && !h.last.IsZero() {
		gap := e.Timestamp.Sub(h.last)
		h.clock += gap
		for n := range h.fans {
			if n.counts[running] > 0 {
				h.fans[n] += gap
			}
		}
	}
	h.last, h.held = e.Timestamp.Time, d.Message == "Paused" || h.held && !resumed
}

// ongoing is the time of the attempts under way, which the tree does not have yet.
func (h *history) ongoing(sinceLastEvent time.Duration) map[*node]time.Duration {
	times := map[*node]time.Duration{}
	add := func(n *node, took time.Duration) {
		for ; n != nil; n = n.parent {
			if times[n] += max(took, 0); n.branch() {
				return
			}
		}
	}
	for n := range h.open {
		if n.leaf() && n.state == running {
			add(n, h.clock+sinceLastEvent-n.since)
		} else if n.leaf() {
			add(n, n.since)
		}
	}
	for n, took := range h.fans {
		if n.counts[running] > 0 {
			took += sinceLastEvent
		}
		add(n, took)
	}
	return times
}

package tui

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hankloom/hankloom/internal/hank/policy"
	"github.com/hankloom/hankloom/internal/hank/steptype"
)

// progress says how far a container has come.
func progress(n *node, over bool) string {
	total := cmp.Or(len(n.kids), len(n.step.Items))
	if n.step.Type == steptype.Loop {
		switch end := n.step.TerminateOn; {
		case total > 0 && over:
			return plural(total, "round", "rounds")
		case total > 0 && end.Limit > 0:
			return fmt.Sprintf("round %s of %s", number(total), number(end.Limit))
		case total > 0:
			return "round " + number(total)
		case end.Type == policy.IterationLimit:
			return plural(end.Limit, "round", "rounds")
		case end.Limit > 0:
			return "up to " + plural(end.Limit, "round", "rounds")
		}
		return "until the context is full"
	} else if n.step.Type == steptype.Parallel {
		total = len(n.step.Codons)
	} else if total == 0 && !n.fanned {
		return "for each item"
	}
	var ended, bad int
	for _, turn := range n.kids {
		if state := turn.shows(false); state == failed {
			bad++
		} else if turn != nil && turn.closed {
			ended++
		}
	}
	switch {
	case bad > 0:
		return fmt.Sprintf("%s of %s done, %s failed", number(ended), number(total), number(bad))
	case over || len(n.kids) == 0:
		return plural(total, "branch", "branches")
	}
	return fmt.Sprintf("%s of %s done", number(ended), number(total))
}

// turns gives a row to the turns that matter now, and one to each stretch between them.
func (l *lister) turns(n *node, indent string, over bool) {
	count, loop := len(n.kids), n.step.Type == steptype.Loop
	past := func(i int) bool { return over || loop && i < count-1 }
	var seen [states]int
	var own []int
	for i, turn := range n.kids {
		state := turn.shows(past(i))
		seen[state]++
		switch {
		case l.detail > onlyActive && count <= 12,
			loop && i >= count-1-2*l.detail,
			(state == running || state == asking || state == failed || state == halted) && seen[state] <= maxNotable,
			len(l.shown) > 0 && l.shown[n.peek(i).key],
			turn != nil && strings.HasPrefix(l.cursor, turn.key):
			own = append(own, i)
		}
	}
	from := 0
	for _, i := range append(own, count) {
		if stem, below := stems(indent, i == count); i == from+1 {
			l.turn(n.peek(from), stem, below, past(from))
		} else if i > from {
			l.rows = append(l.rows, fold(n, from, i, stem, past(from)))
		}
		if stem, below := stems(indent, i == count-1); i < count {
			l.turn(n.peek(i), stem, below, past(i))
		}
		from = i + 1
	}
}

func (l *lister) turn(n *node, stem, below string, over bool) {
	label := "round " + number(n.index+1)
	if n.step.Type != steptype.Loop {
		if label = cmp.Or(n.note, "item "+number(n.index+1)); n.index < len(n.step.Items) {
			label = n.step.Items[n.index]
		}
	}
	over = over || n.closed
	if only := n.peek(0); len(n.step.Codons) == 1 && only.leaf() && (n.state != failed || only.state == failed) {
		l.step(only, label, stem, below, over)
		l.rows[len(l.rows)-1].key = n.key
	} else if l.add(l.row(n, label, stem, over), allTurns) {
		l.steps(n, below, over)
	}
}

func fold(n *node, from, to int, stem string, over bool) row {
	r := row{key: fmt.Sprint(n.key, "…", from, "\x00"), stem: stem, hidden: n, from: from, to: to}
	var seen [states]int
	for _, turn := range n.kids[from:to] {
		if seen[turn.shows(over)]++; turn != nil {
			r.dollars, r.time, r.unpriced = r.dollars+turn.dollars, r.time+turn.time, r.unpriced || turn.unpriced
		}
	}
	var parts []string
	for s, words := range [states]string{"to come", "running", "waiting", "done", "skipped", "incomplete", "failed", "stopped"} {
		if seen[s] > 0 {
			r.state, parts = state(s), append(parts, number(seen[s])+" "+words)
		}
	}
	if r.label = strings.Join(parts, ", "); n.step.Type == steptype.Loop {
		r.label = fmt.Sprintf("rounds %s–%s", number(from+1), number(to))
	}
	return r
}

package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hankloom/hankloom/internal/hank/steptype"
)

// row is a line of the plan: a node, or several turns folded into one.
type row struct {
	// node is nil for folded turns.
	node               *node
	key, id            string
	stem, label, note  string
	state              state
	dollars            float64
	unpriced           bool
	time               time.Duration
	foldable, unfolded bool
	// hidden is the container of folded turns, and from and to are their range.
	hidden   *node
	from, to int
}

// outline is how the user has arranged the plan.
type outline struct {
	// cursor is the key of the chosen row, if one is.
	cursor string
	// opened overrides whether a node is unfolded, and shown keeps a turn out of a fold.
	opened, shown map[string]bool
	rows          []row
	top           int
}

// How much is unfolded unasked. The plan gets the most that fits.
const (
	onlyActive = iota
	allContainers
	allTurns
)

// maxNotable bounds the running and the failed turns of one container that get a row.
const maxNotable = 32

// lister turns the tree into rows.
type lister struct {
	*outline
	ongoing       map[*node]time.Duration
	live          bool
	detail, limit int
	rows          []row
}

func (o *outline) list(root *node, ongoing map[*node]time.Duration, live, finished bool, height int) {
	for detail := allTurns; detail >= onlyActive; detail-- {
		l := lister{outline: o, ongoing: ongoing, live: live, detail: detail, limit: height}
		if l.steps(root, "", finished); !l.overflows() {
			o.rows = l.rows
			return
		}
	}
}

func (l *lister) overflows() bool { return l.detail > onlyActive && len(l.rows) > l.limit }

// stems returns what goes before a kid's row, and before the rows below that.
func stems(indent string, last bool) (string, string) {
	if last {
		return indent + "└ ", indent + "  "
	}
	return indent + "├ ", indent + "│ "
}

func (l *lister) steps(turn *node, indent string, over bool) {
	for i := range turn.step.Codons {
		stem, below := stems(indent, i == len(turn.step.Codons)-1)
		if turn.parent == nil {
			stem, below = "", ""
		}
		l.step(turn.peek(i), "", stem, below, over || i < len(turn.kids)-1)
	}
}

func (l *lister) row(n *node, label, stem string, over bool) row {
	r := row{node: n, key: n.key, id: n.id, stem: stem, label: label, state: n.shows(over), dollars: n.dollars, unpriced: n.unpriced, time: n.time + l.ongoing[n]}
	if r.state == running && !l.live {
		r.state = halted
	}
	return r
}

// add reports whether the rows below are wanted.
func (l *lister) add(r row, least int) bool {
	active := r.state == running || r.state == asking || r.state == failed || r.state == halted
	open, chosen := l.opened[r.key]
	if !chosen {
		open = active || l.detail >= least || l.cursor != r.key && strings.HasPrefix(l.cursor, r.key)
	}
	r.foldable, r.unfolded = true, open
	l.rows = append(l.rows, r)
	return open && !l.overflows()
}

func (l *lister) step(n *node, label, stem, below string, over bool) {
	r := l.row(n, cmp.Or(label, n.step.Name, n.step.ID), stem, over)
	if r.note = n.note; n.leaf() {
		if r.state == halted {
			r.note = ""
		}
		if tries := n.attempts + min(1, n.counts[running]); tries > 1 {
			r.note = strings.TrimSuffix(fmt.Sprintf("attempt %d · %s", tries, r.note), " · ")
		} else if r.state == pending {
			r.note = cmp.Or(n.step.Model, n.step.Type)
		} else if label != "" {
			r.note = cmp.Or(r.note, n.step.Name)
		}
		l.rows = append(l.rows, r)
		return
	}
	over = over || n.closed || r.state == done
	if r.note = cmp.Or(n.note, progress(n, over)); !l.add(r, allContainers) {
		return
	}
	switch {
	case n.step.Type == steptype.Parallel:
		for i := range n.step.Codons {
			stem, below := stems(below, i == len(n.step.Codons)-1)
			turn := n.peek(i)
			l.step(turn.peek(i), "", stem, below, over || turn.closed)
		}
	case len(n.kids) > 0:
		l.turns(n, below, over)
	case !n.fanned:
		l.steps(n.peek(0), below, over)
	}
}

// chosen is the cursor's row, or -1.
func (o *outline) chosen() int {
	return slices.IndexFunc(o.rows, func(r row) bool { return r.key == o.cursor })
}

// present is the row that shows best where the run is.
func (o *outline) present() int {
	for _, wanted := range []state{asking, running, failed, halted} {
		if i := slices.IndexFunc(o.rows, func(r row) bool { return r.state == wanted && !r.unfolded }); i >= 0 {
			return i
		}
	}
	if i := slices.IndexFunc(o.rows, func(r row) bool { return r.state == pending }); i >= 0 {
		return i
	}
	return len(o.rows) - 1
}

// toggle folds or unfolds the chosen row. A stretch of turns gives up ten at a time.
func (o *outline) toggle() {
	i := o.chosen()
	if i < 0 {
		return
	}
	if r := o.rows[i]; r.foldable {
		o.opened[r.key] = !r.unfolded
	} else if r.hidden != nil {
		for n := range min(10, r.to-r.from) {
			turn := r.from + n
			if r.hidden.step.Type == steptype.Loop {
				turn = r.to - 1 - n
			}
			o.cursor = r.hidden.peek(turn).key
			o.shown[o.cursor] = true
		}
	}
}

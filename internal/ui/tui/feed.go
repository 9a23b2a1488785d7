package tui

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
	"github.com/hankloom/hankloom/internal/ui/console"
)

// The scroll-back keeps this many entries, of this many bytes.
const (
	maxEntries   = 5000
	maxEntrySize = 4000
)

const maxBranchWidth = 14

// entry is one event in the output.
type entry struct {
	number      int
	at          time.Time
	key, branch string
	hue         int
	tone        console.Tone
	// mark is one cell that says who speaks, and speaker a tool's or a sentinel's name.
	mark, speaker, text string
	// brief keeps it to a line unless the user asks for all.
	brief bool

	// lines is the text as last wrapped, to width.
	lines []string
	width int
}

// spot is a line of an entry.
type spot struct {
	*entry
	line int
}

// feed is the output, and the part of it that is in view.
type feed struct {
	entries []*entry
	total   int
	// filter is the key of the node whose output is shown, and subject its name.
	filter, subject string
	verbose         bool
	// anchor is the last line in view. It is zero while the view follows the output.
	anchor        spot
	width, height int
	branchWidth   int
}

func (f *feed) add(e entry) {
	f.total++
	text, cut := excerpt.Head(strings.TrimRight(strings.TrimLeft(e.text, "\r\n"), " \r\n"), maxEntrySize)
	if cut {
		text += "…"
	}
	e.number, e.text = f.total, strings.Clone(text)
	f.entries = append(f.entries[max(0, len(f.entries)+1-maxEntries):], &e)
}

func (f *feed) take(e event.Event, about *node) {
	made := word(e)
	if strings.TrimSpace(made.text) == "" && made.speaker == "" {
		return
	}
	if made.at = e.Timestamp.Time; about != nil {
		made.key = about.key
	}
	if made.mark == stepMark && about != nil && !about.leaf() {
		made.mark, made.tone, made.text = " ", console.Quiet, "Merging the branches of "+about.id
	} else if made.mark == stepMark && about != nil && about.step.Name != "" && about.step.Name != about.step.ID {
		made.text += " · " + about.step.Name
	}
	if made.branch = e.Branch; e.Branch != "" {
		if branch := branchOf(about); branch != nil {
			made.branch, made.hue = cmp.Or(branch.note, e.Branch), branch.index
		}
		if width := min(ansi.StringWidth(oneLine(made.branch)), maxBranchWidth); width > f.branchWidth {
			f.branchWidth = width
			f.rewrap()
		}
	}
	f.add(made)
}

// branchOf is the innermost branch around a node.
func branchOf(n *node) *node {
	for n != nil && !n.branch() {
		n = n.parent
	}
	return n
}

// margin is the room before an entry's text: the time if there is room, the branch and the mark.
func (f *feed) margin(e *entry) (stamp, branch string) {
	if f.width >= 60 {
		stamp = e.at.Local().Format(time.TimeOnly) + " "
	}
	if e.branch != "" {
		branch = fit(oneLine(e.branch), min(f.branchWidth, f.width/6)) + " "
	}
	return stamp, branch
}

func (f *feed) wrap(e *entry) []string {
	if e.width == f.width {
		return e.lines
	}
	stamp, branch := f.margin(e)
	room := max(f.width-len(stamp)-ansi.StringWidth(branch)-2, 4)
	text := e.text
	if e.speaker != "" {
		text = e.speaker + " " + text
	}
	if e.width = f.width; e.brief && !f.verbose {
		e.lines = []string{clip(oneLine(excerpt.Line(text, 4*room)), room)}
	} else {
		e.lines = strings.Split(ansi.Wrap(harmless(text), room, ""), "\n")
	}
	return e.lines
}

// spots lists the newest lines that pass the filter, oldest first. A limit of 0 is all.
func (f *feed) spots(limit int) []spot {
	var spots []spot
	for _, e := range slices.Backward(f.entries) {
		if limit > 0 && len(spots) >= limit {
			break
		} else if strings.HasPrefix(e.key, f.filter) {
			for line := range slices.Backward(f.wrap(e)) {
				spots = append(spots, spot{e, line})
			}
		}
	}
	slices.Reverse(spots)
	return spots
}

// end counts the spots up to the last one in view.
func (f *feed) end(spots []spot) int {
	if f.anchor.entry == nil {
		return len(spots)
	}
	end, _ := slices.BinarySearchFunc(spots, f.anchor, func(s, anchor spot) int {
		return cmp.Or(cmp.Compare(s.number, anchor.number), cmp.Compare(s.line, anchor.line))
	})
	return min(max(end+1, f.height), len(spots))
}

// scroll follows the output again once it reaches the end.
func (f *feed) scroll(lines int) {
	spots := f.spots(0)
	end := max(f.end(spots)+lines, f.height, 1)
	if f.anchor = (spot{}); end < len(spots) {
		f.anchor = spots[end-1]
	}
}

func (f *feed) only(key, subject string) { f.filter, f.subject, f.anchor = key, subject, spot{} }

func (f *feed) toggleVerbose() {
	f.verbose = !f.verbose
	f.rewrap()
}

func (f *feed) rewrap() {
	for _, e := range f.entries {
		e.width = 0
	}
}

// view returns the lines in view, and how many lie below them.
func (f *feed) view(width, height int) (lines []string, below int) {
	f.width, f.height = width, height
	limit := max(height, 1)
	if f.anchor.entry != nil {
		limit = 0
	}
	spots := f.spots(limit)
	end := f.end(spots)
	var above time.Time
	for _, s := range spots[max(0, end-height):end] {
		lines, above = append(lines, f.draw(s, above)), s.at
	}
	return lines, len(spots) - end
}

// draw leaves out a time that the line above has too.
func (f *feed) draw(s spot, above time.Time) string {
	stamp, branch := f.margin(s.entry)
	if s.at.Unix() == above.Unix() {
		stamp = strings.Repeat(" ", len(stamp))
	}
	text, style := s.lines[s.line], tones[s.tone]
	if s.line > 0 {
		return strings.Repeat(" ", len(stamp)+ansi.StringWidth(branch)+2) + style.Render(text)
	}
	markStyle, ok := marks[s.mark]
	if !ok {
		markStyle = style
	}
	if rest, ok := strings.CutPrefix(text, s.speaker); ok && s.speaker != "" {
		text = markStyle.Render(s.speaker) + style.Render(rest)
	} else {
		text = style.Render(text)
	}
	return faint.Render(stamp) + hues[s.hue%len(hues)].Render(branch) + markStyle.Render(s.mark) + " " + text
}

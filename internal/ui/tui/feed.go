package tui

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/hankloom/hankloom/internal/execution/progress"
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

// feed is the output, and the part of it that is in view. It scrolls by itself,
// since a viewport would need every line wrapped and measured for each new one.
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
	text := strings.TrimLeft(e.text, "\r\n")
	text = strings.TrimRight(text, " \r\n")
	text, cut := excerpt.Head(text, maxEntrySize)
	if cut {
		text += "…"
	}
	f.total++
	e.number = f.total
	e.text = strings.Clone(text) // so that the rest of a long text can be freed
	if len(f.entries) == maxEntries {
		f.entries = f.entries[1:]
	}
	f.entries = append(f.entries, &e)
}

// take adds an event, if it has words. About is its node, or nil.
func (f *feed) take(e event.Event, about *progress.Node) {
	made := entryFor(e)
	if strings.TrimSpace(made.text) == "" && made.speaker == "" {
		return
	}
	if about != nil {
		if made.mark == stepMark {
			made = stepEntry(made, about)
		}
		made.key = about.Key
	}
	made.at = e.Timestamp.Time
	made.branch = e.Branch
	if branch := about.Branch(); branch != nil && e.Branch != "" {
		made.branch = cmp.Or(branch.Note, e.Branch)
		made.hue = branch.Index
	}
	if width := min(ansi.StringWidth(oneLine(made.branch)), maxBranchWidth); width > f.branchWidth {
		f.branchWidth = width
		f.rewrap()
	}
	f.add(made)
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
	e.width = f.width
	if e.brief && !f.verbose {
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
		}
		if !strings.HasPrefix(e.key, f.filter) {
			continue
		}
		for line := range slices.Backward(f.wrap(e)) {
			spots = append(spots, spot{entry: e, line: line})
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
	f.anchor = spot{}
	if end < len(spots) {
		f.anchor = spots[end-1]
	}
}

// only shows just the output of the node with a key, or all for "".
func (f *feed) only(key, subject string) {
	f.filter = key
	f.subject = subject
	f.anchor = spot{}
}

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
		lines = append(lines, f.draw(s, above))
		above = s.at
	}
	return lines, len(spots) - end
}

// draw leaves out a time that the line above has too.
func (f *feed) draw(s spot, above time.Time) string {
	stamp, branch := f.margin(s.entry)
	if s.at.Unix() == above.Unix() {
		stamp = strings.Repeat(" ", len(stamp))
	}
	text := s.lines[s.line]
	style := tones[s.tone]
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

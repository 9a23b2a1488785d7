package tui

import (
	"fmt"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/hankloom/hankloom/internal/plan/event"
)

// wide is the width from which the plan and the output stand side by side.
const wide = 116

// View implements tea.Model.
func (s *screen) View() tea.View {
	v := tea.NewView(strings.Join(s.lines(), "\n"))
	v.AltScreen = true
	return v
}

// lines fills the terminal. As that shrinks, the output goes first, then the plan, then the meters.
func (s *screen) lines() []string {
	if s.width < 1 || s.height < 1 {
		return nil
	}
	lines := []string{s.title()}
	if s.height >= 6 {
		lines = append(lines, s.meters())
	}
	room := s.height - len(lines) - 1
	var foot []string
	if s.said.text != "" {
		foot = s.said.view(s.width, min(3, room/2))
	}
	if s.dialog != nil {
		foot = append(s.dialog.view(s.width, room-len(foot)), foot...)
	} else {
		foot = append(s.banner().view(s.width, min(room-len(foot), max(room/2, 4))), foot...)
	}
	if s.height >= 30 && len(foot) < room {
		foot = append(foot, faint.Render(strings.Repeat("─", s.width)))
	}
	lines = append(append(lines, s.body(room-len(foot))...), foot...)
	lines = append(lines, s.keyLine())[:s.height]
	for i, line := range lines {
		lines[i] = clip(line, s.width)
	}
	return lines
}

func (r reply) view(width, height int) []string {
	style := cyan
	if r.bad {
		style = red
	}
	return paragraphs([]string{r.text}, style, width, height)
}

func (s *screen) body(height int) []string {
	if height < 2 {
		return make([]string, max(height, 0))
	}
	if s.width >= wide {
		left := min(s.width*2/5+4, 72)
		s.arrange(height - 1)
		lines, output := s.planPane(left, height), s.outputPane(s.width-left-1, height)
		if below := len(s.outline.rows) + 2; below < height {
			copy(lines[below:], s.details(left, height-below))
		}
		for i := range lines {
			edge := "│"
			if i == 0 {
				edge = "┬"
			}
			lines[i] = fit(lines[i], left) + faint.Render(edge) + output[i]
		}
		return lines
	}
	most := height / 2
	if height < 7 {
		s.arrange(height - 1)
		return s.planPane(s.width, height)
	}
	s.arrange(most)
	upper := min(len(s.outline.rows), most) + 1
	return append(s.planPane(s.width, upper), s.outputPane(s.width, height-upper)...)
}

func (s *screen) arrange(height int) {
	var quiet time.Duration
	if s.live() {
		quiet = max(0, s.now().Sub(s.history.last))
	}
	s.outline.list(s.history.root, s.history.ongoing(quiet), s.live(), s.status.State == event.Completed, height)
}

func heading(text string, focused bool) string {
	if focused {
		return bold.Render(text)
	}
	return faint.Render(text)
}

func (s *screen) planPane(width, height int) []string {
	o, room := &s.outline, height-1
	chosen := o.chosen()
	if chosen >= 0 {
		o.top = max(min(o.top, chosen), chosen-room+1)
	} else {
		o.top = o.present() - room/2
	}
	o.top = max(0, min(o.top, len(o.rows)-room))
	end := min(o.top+room, len(o.rows))

	var more []string
	if o.top > 0 {
		more = append(more, "↑ "+number(o.top))
	}
	if end < len(o.rows) {
		more = append(more, "↓ "+number(len(o.rows)-end))
	}
	lines := make([]string, height)
	lines[0] = rule(heading("Plan", s.onPlan), faint.Render(strings.Join(more, "  ")), faint, width)
	for i := o.top; i < end; i++ {
		if lines[1+i-o.top] = o.rows[i].view(width); i == chosen {
			lines[1+i-o.top] = plain.Reverse(s.onPlan).Bold(!s.onPlan).Render("▌" + ansi.Strip(lines[1+i-o.top])[1:])
		}
	}
	return lines
}

// Each state has a sign of its own, so that none depends on colour.
var signs = [states]struct {
	glyph       string
	sign, label lipgloss.Style
}{
	pending: {"○", faint, plain}, running: {"▶", cyan, bold}, asking: {"?", yellow.Bold(true), yellow.Bold(true)},
	done: {"✓", green, plain}, skipped: {"–", faint, faint}, flawed: {"!", yellow, plain},
	failed: {"✗", red, red}, halted: {"■", yellow, bold},
}

func (r row) view(width int) string {
	var took, cost, figures string
	if r.time > 0 {
		took = span(r.time)
	}
	if r.dollars > 0.00005 || r.unpriced {
		cost = money(r.dollars, r.unpriced)
	}
	if width >= 36 {
		figures = faint.Render(fmt.Sprintf(" %6s", took)) + fmt.Sprintf(" %7s ", cost)
	}
	room, look := width-ansi.StringWidth(figures), signs[r.state]
	label := oneLine(r.label)
	if r.hidden != nil {
		look.label = faint
	}
	text := " " + faint.Render(r.stem) + look.sign.Render(look.glyph) + " " + look.label.Render(label)
	if r.hidden != nil || r.foldable && !r.unfolded {
		text += faint.Render(" ▸")
	}
	if left := room - ansi.StringWidth(text) - 2; left >= 6 {
		text += "  " + faint.Render(clip(oneLine(r.note), left))
	}
	return fit(text, room) + figures
}

func (s *screen) outputPane(width, height int) []string {
	f := &s.feed
	shown, below := f.view(width-2, height-1)
	title, remark := heading("Output", !s.onPlan), faint.Render("following")
	if f.filter != "" {
		title += heading(" of ", !s.onPlan) + cyan.Render(oneLine(f.subject))
	}
	if quiet := s.now().Sub(s.history.last); below > 0 {
		remark = yellow.Render("↓ " + plural(below, "line", "lines") + " · End follows")
	} else if !s.live() {
		remark = ""
	} else if quiet >= 10*time.Second && !s.history.last.IsZero() {
		remark = faint.Render("quiet for " + span(quiet))
	}
	if len(shown) == 0 && f.total > len(f.entries) {
		shown = []string{faint.Render(fmt.Sprintf("Nothing recent. For all of it: hankloom logs %s", oneLine(s.Handle)))}
	} else if len(shown) == 0 {
		shown = []string{faint.Render("Nothing yet.")}
	}
	lines := make([]string, height)
	lines[0] = rule(title, remark, faint, width)
	for i, line := range shown {
		lines[i+1] = " " + line
	}
	return lines
}

package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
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
	head := []string{s.title()}
	if s.height >= 6 {
		head = append(head, s.meters())
	}
	room := s.height - len(head) - 1
	foot := s.foot(room)
	body := s.body(room - len(foot))
	lines := slices.Concat(head, body, foot, []string{s.keyLine()})[:s.height]
	for i, line := range lines {
		lines[i] = clip(line, s.width)
	}
	return lines
}

// foot is the dialog or else the banner, and under that the reply to the last key.
func (s *screen) foot(room int) []string {
	var said []string
	if s.said.text != "" {
		said = s.said.view(s.width, min(3, room/2))
	}
	var lines []string
	if s.dialog != nil {
		lines = s.dialog.view(s.width, room-len(said))
	} else {
		lines = s.banner().view(s.width, min(room-len(said), max(room/2, 4)))
	}
	lines = append(lines, said...)
	if s.height >= 30 && len(lines) < room {
		lines = append(lines, faint.Render(strings.Repeat("─", s.width)))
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
	switch {
	case height < 2:
		return make([]string, max(height, 0))
	case s.width >= wide:
		return s.panesSideBySide(height)
	case height < 7:
		s.arrange(height - 1)
		return s.planPane(s.width, height)
	}
	s.arrange(height / 2)
	upper := min(len(s.outline.rows), height/2) + 1
	return append(s.planPane(s.width, upper), s.outputPane(s.width, height-upper)...)
}

func (s *screen) panesSideBySide(height int) []string {
	left := min(s.width*2/5+4, 72)
	s.arrange(height - 1)
	lines := s.planPane(left, height)
	if used := len(s.outline.rows) + 2; used < height {
		copy(lines[used:], s.details(left, height-used))
	}
	output := s.outputPane(s.width-left-1, height)
	for i := range lines {
		edge := "│"
		if i == 0 {
			edge = "┬"
		}
		lines[i] = fit(lines[i], left) + faint.Render(edge) + output[i]
	}
	return lines
}

func heading(text string, focused bool) string {
	if focused {
		return bold.Render(text)
	}
	return faint.Render(text)
}

package tui

import (
	"math"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/plan/event"
)

func (s *screen) press(msg tea.KeyPressMsg) tea.Cmd {
	key := msg.String()
	s.said = reply{}
	switch {
	case key == "ctrl+c":
		return tea.Quit
	case key == "ctrl+l":
		return tea.ClearScreen
	case s.dialog != nil:
		return s.pressInDialog(msg)
	}
	switch key {
	case "q":
		return tea.Quit
	case "?":
		s.dialog = s.help()
	case "tab", "shift+tab":
		s.onPlan = !s.onPlan
		if s.onPlan && s.outline.chosen() < 0 {
			s.choose(s.outline.present())
		}
	case "esc":
		s.onPlan = false
		s.outline.cursor = ""
		s.feed.only("", "")
	case "enter", "space":
		if s.onPlan {
			s.outline.toggle()
			s.lines() // lists the rows that have come out
			s.choose(s.outline.chosen())
		}
	case "v":
		s.feed.toggleVerbose()
	case "w":
		s.asked++
	default:
		lines := distance(key, s.feed.height-1)
		if lines == 0 {
			return s.steer(key)
		}
		s.move(lines)
	}
	return nil
}

// move scrolls the output, or moves the plan's cursor.
func (s *screen) move(lines int) {
	if s.onPlan {
		s.choose(max(s.outline.chosen(), 0) + lines)
		return
	}
	s.feed.scroll(lines)
}

// distance is how many lines a key moves by; 0 if it is not for moving.
func distance(key string, page int) int {
	switch key {
	case "up", "k":
		return -1
	case "down", "j":
		return 1
	case "pgup":
		return -max(page, 1)
	case "pgdown":
		return max(page, 1)
	case "home", "g":
		return -math.MaxInt32 / 2
	case "end", "G":
		return math.MaxInt32 / 2
	}
	return 0
}

// choose puts the cursor on a row, and shows only its output.
func (s *screen) choose(i int) {
	rows := s.outline.rows
	if len(rows) == 0 {
		return
	}
	r := rows[max(0, min(i, len(rows)-1))]
	s.outline.cursor = r.key
	if r.hidden != nil { // folded turns show their container's output
		r.key, r.id = r.hidden.Key, r.hidden.ID
	}
	s.feed.only(r.key, r.id)
	for n, q := range s.status.Questions {
		if q.StepID == r.id {
			s.asked = n
		}
	}
}

// keyLine names the keys that matter now, as many as fit. Each hint is a key, a space and its meaning.
func (s *screen) keyLine() string {
	hints := s.hints()
	last := []string{"? help", "q quit"}
	if s.dialog != nil {
		hints = s.dialog.hints
		last = nil
	} else if s.hosted && s.live() {
		last[1] = "q stop"
	}
	for len(hints) > 1 && ansi.StringWidth(showHints(hints)+showHints(last)) > s.width-2 {
		hints = hints[:len(hints)-1]
	}
	if line := showHints(hints); last == nil || ansi.StringWidth(line+showHints(last)) < s.width {
		return apart(line, showHints(last), s.width)
	}
	return showHints(last)
}

func showHints(hints []string) (line string) {
	for _, hint := range hints {
		key, meaning, _ := strings.Cut(hint, " ")
		line += " " + bold.Render(key) + " " + faint.Render(meaning) + " "
	}
	return line
}

var answerHints = map[string][]string{
	event.Approval:  {"a approve", "x reject"},
	event.Blocked:   {"u release"},
	event.Uncertain: {"o resolve"},
}

func (s *screen) hints() (hints []string) {
	if q, ok := s.question(); ok {
		hints = append(hints, answerHints[q.Kind]...)
	}
	if s.onPlan {
		return append(hints, "↑↓ choose", "Enter fold", "Tab output", "Esc show all")
	}
	if s.feed.filter != "" {
		hints = append(hints, "Esc show all")
	}
	state := s.status.State
	switch {
	case s.going():
		hints = append(hints, "p pause", "s skip", "f force stop")
	case state != event.Completed && state != "" && (state != control.Asking || s.progress.Paused()):
		hints = append(hints, "p resume")
	}
	if s.hosted && !s.going() {
		if s.status.State == control.Paused {
			hints = append(hints, "n next")
		}
		hints = append(hints, "r roll back")
	}
	return append(hints, "Tab plan", "↑↓ scroll", "l checkpoints", "v verbose")
}

func (s *screen) help() *dialog {
	quit := "leave; the run goes on"
	if s.hosted {
		quit = "stop; it can be resumed"
	}
	left := []string{
		"↑ ↓ j k   scroll, or choose a step", "PgUp PgDn by the page", "Home End  oldest; newest, following",
		"Tab       between output and plan", "Enter     fold or unfold a row", "Esc       show every step's output",
		"v         tool calls, results in full", "l         list the checkpoints", "q Ctrl-C  " + quit,
	}
	right := []string{
		"p    pause, or resume", "n    start the next step", "s    skip the running codon", "f    force the running codon to stop",
		"d    do the last codon again", "r    roll back to a checkpoint",
		"a x  approve, reject", "u o  release a block, resolve an effect", "w    the next waiting step",
	}
	lines := slices.Concat(left, right)
	if s.width >= 80 {
		lines = nil
		for i := range left {
			lines = append(lines, fit(left[i], 39)+right[i])
		}
	}
	lines = append(lines, "",
		"○ to come  ▶ running  ? waiting  ✓ done  – skipped  ! incomplete  ✗ failed",
		"■ stopped    ● agent  › tool  └ result  │ command  ◆ sentinel  ~ thinking")
	if page := s.execution.Info().Page; page != "" {
		lines = append(lines, "", "Temporal UI", page)
	}
	return &dialog{panel: panel{title: "Keys", style: cyan}, list: listOf(lines...), hints: []string{"Esc close", "↑↓ scroll"}}
}

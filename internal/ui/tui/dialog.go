package tui

import (
	"fmt"
	"slices"
	"strings"

	"charm.land/bubbles/v2/viewport"
	tea "charm.land/bubbletea/v2"
)

// dialog has the keys while it is open. It is a menu or a field, or else only to be read.
type dialog struct {
	panel panel
	hints []string
	list  scrollingList

	// reading is set while the list is being fetched, and typedAhead keeps the keys until then.
	reading    bool
	typedAhead []tea.KeyPressMsg

	// choices are a menu's keys. Any other key cancels.
	choices map[string]func() tea.Cmd
	// field is nil if there is nothing to type.
	field *field
}

func (s *screen) pressInDialog(msg tea.KeyPressMsg) tea.Cmd {
	d := s.dialog
	key := msg.String()
	lines := distance(key, d.list.window.Height())
	switch {
	case d.reading && key != "esc":
		d.typedAhead = append(d.typedAhead, msg)
	case d.field != nil && d.field.takes(msg):
		d.field.edit(msg)
	case d.field != nil && key == "enter":
		s.dialog = nil
		return d.field.submit(strings.TrimSpace(d.field.input.Value()))
	case lines != 0 && len(d.list.lines) > 0:
		d.list.scroll(lines)
	case d.choices[key] != nil:
		s.dialog = nil
		return d.choices[key]()
	default:
		s.cancelDialog()
	}
	return nil
}

func (s *screen) cancelDialog() {
	if s.dialog.field != nil || s.dialog.choices != nil {
		s.said = reply{text: "Cancelled."}
	}
	s.dialog = nil
}

func (d *dialog) view(width, height int) []string {
	var field []string
	if d.field != nil && height > 0 {
		field = []string{d.field.view(width)}
	}
	room := height - len(field)
	list := d.list.view(width, room-len(d.panel.view(width, room)))
	p := d.panel
	p.remark = d.list.position()
	return slices.Concat(p.view(width, room), list, field)
}

// confirm asks before an order that loses work.
func (s *screen) confirm(question, yes string, order tea.Cmd, lines ...string) {
	give := func() tea.Cmd { return s.give(order) }
	s.dialog = &dialog{
		panel:   panel{title: question, style: yellow, lines: lines},
		hints:   []string{"y " + yes, "n cancel"},
		choices: map[string]func() tea.Cmd{"y": give, "Y": give},
	}
}

// scrollingList is a dialog's lines, of which some may be out of view.
type scrollingList struct {
	lines  []string
	window viewport.Model
}

func listOf(lines ...string) scrollingList {
	return scrollingList{lines: lines, window: viewport.New()}
}

func (l *scrollingList) scroll(lines int) { l.window.SetYOffset(l.window.YOffset() + lines) }

// view takes no more of the height than it has lines for.
func (l *scrollingList) view(width, height int) []string {
	if width != l.window.Width() {
		fitted := make([]string, len(l.lines))
		for i, line := range l.lines {
			fitted[i] = clip(" "+oneLine(line), width)
		}
		l.window.SetWidth(width)
		l.window.SetContentLines(fitted)
	}
	l.window.SetHeight(max(0, min(len(l.lines), height)))
	l.scroll(0) // a taller window may reach past the end
	if l.window.Height() == 0 {
		return nil
	}
	return strings.Split(l.window.View(), "\n")
}

// position says which lines were last in view, unless all were.
func (l *scrollingList) position() string {
	top, shown := l.window.YOffset(), l.window.Height()
	if shown == len(l.lines) {
		return ""
	}
	return fmt.Sprintf("%s–%s of %s", number(top+1), number(top+shown), number(len(l.lines)))
}

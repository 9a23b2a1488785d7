package tui

import (
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

// dialog has the keys while it is open. It is a menu or a field, or else only to be read.
type dialog struct {
	panel
	hints []string

	// list scrolls.
	list      []string
	top, page int

	// ahead keeps the keys that are pressed while the list is being read.
	reading bool
	ahead   []tea.KeyPressMsg

	// choices are a menu's keys. Any other key cancels.
	choices map[string]func() tea.Cmd

	prompt, typed string
	digits        bool
	submit        func(typed string) tea.Cmd
}

const maxTyped = 1000

func (d *dialog) write(text string) {
	if d.submit != nil {
		d.typed, _ = excerpt.Head(d.typed+text, maxTyped)
	}
}

func (s *screen) pressInDialog(msg tea.KeyPressMsg) tea.Cmd {
	d, key := s.dialog, msg.String()
	typing := d.submit != nil && msg.Text != "" && (!d.digits || strings.Trim(msg.Text, "0123456789") == "")
	switch lines := distance(key, d.page); {
	case d.reading && key != "esc":
		d.ahead = append(d.ahead, msg)
	case typing:
		d.write(msg.Text)
	case d.submit != nil && key == "backspace":
		typed := []rune(d.typed)
		d.typed = string(typed[:max(0, len(typed)-1)])
	case d.submit != nil && key == "enter":
		s.dialog = nil
		return d.submit(strings.TrimSpace(d.typed))
	case lines != 0 && len(d.list) > 0:
		d.top += lines
	case d.choices[key] != nil:
		s.dialog = nil
		return d.choices[key]()
	case d.submit == nil || d.digits || key == "esc":
		if s.dialog = nil; d.submit != nil || d.choices != nil {
			s.said = reply{text: "Cancelled."}
		}
	}
	return nil
}

func (d *dialog) view(width, height int) []string {
	var field []string
	if d.submit != nil && height > 0 {
		prompt, typed := " "+bold.Render(d.prompt)+" ", oneLine(d.typed)
		over := ansi.StringWidth(prompt+typed) + 2 - width
		field = []string{prompt + ansi.TruncateLeft(typed, max(over, 0), "") + plain.Reverse(true).Render(" ")}
	}
	p := d.panel
	d.page = max(0, min(len(d.list), height-len(field)-len(p.view(width, height-len(field)))))
	if d.top = max(0, min(d.top, len(d.list)-d.page)); d.page < len(d.list) {
		p.remark = fmt.Sprintf("%s–%s of %s", number(d.top+1), number(d.top+d.page), number(len(d.list)))
	}
	lines := p.view(width, height-len(field))
	for _, line := range d.list[d.top : d.top+d.page] {
		lines = append(lines, " "+oneLine(line))
	}
	return append(lines, field...)
}

// confirm asks before an order that loses work.
func (s *screen) confirm(question, yes string, order tea.Cmd, lines ...string) {
	give := func() tea.Cmd { return s.give(order) }
	s.dialog = &dialog{
		panel: panel{title: question, style: yellow, lines: lines},
		hints: []string{"y " + yes, "n cancel"}, choices: map[string]func() tea.Cmd{"y": give, "Y": give},
	}
}

package tui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	tea "charm.land/bubbletea/v2"

	"github.com/hankloom/hankloom/internal/control/inspect"
)

// sealList has the checkpoints, newest first.
type sealList struct {
	seals []inspect.Seal
	err   error
	// dialog is the one that waits for them, and may be closed by now.
	dialog *dialog
}

const rollbackWarning = "The workspace goes back to that moment, and the later steps run again. What they made stays in the checkpoints."

func (s *screen) rollbackMenu() {
	s.dialog = &dialog{
		panel: panel{title: "Roll back", style: cyan},
		list:  []string{"1  to the last success", "2  to a checkpoint that you choose"}, hints: []string{"1 last success", "2 choose", "c cancel"},
		choices: map[string]func() tea.Cmd{
			"1": func() tea.Cmd { return s.confirmRollback("last", "the last success") },
			"2": func() tea.Cmd {
				return s.readSeals(&dialog{
					panel: panel{title: "Roll back to which checkpoint?", style: cyan}, prompt: "Number:", digits: true,
					hints: []string{"Enter choose", "↑↓ scroll", "c cancel"},
				})
			},
		},
	}
}

func (s *screen) readSeals(d *dialog) tea.Cmd {
	s.dialog, d.reading, d.list = d, true, []string{"Reading the checkpoints…"}
	return func() tea.Msg {
		seals, err := s.desk.Checkpoints(s.ctx)
		seals = slices.Clone(seals)
		slices.Reverse(seals)
		return sealList{seals, err, d}
	}
}

func (s *screen) showSeals(l sealList) tea.Cmd {
	d := l.dialog
	if s.dialog != d {
		return nil
	} else if l.err != nil {
		s.dialog, s.said = nil, reply{l.err.Error(), true}
		return nil
	} else if len(l.seals) == 0 {
		s.dialog, s.said = nil, reply{text: "Nothing has been sealed yet."}
		return nil
	}
	d.list, d.reading = nil, false
	digits := len(strconv.Itoa(len(l.seals)))
	for i, seal := range l.seals {
		var remark string
		if seal.Aside {
			remark = "branch"
		} else if !seal.Current {
			remark = "undone"
		}
		name := seal.Codon
		if seal.Name != "" && seal.Name != name {
			name += " · " + seal.Name
		}
		d.list = append(d.list, fmt.Sprintf("%*d  %s  %-9s  %s  %.7s  %s", digits, i+1,
			fit(oneLine(name), max(10, min(s.width-digits-48, 48))), seal.Type, seal.Time.Local().Format("Jan _2 15:04:05"), seal.ID, remark))
	}
	if d.digits {
		d.submit = func(typed string) tea.Cmd { return s.confirmChoice(l.seals, typed) }
	}
	var cmds []tea.Cmd
	for _, key := range d.ahead {
		cmds = append(cmds, s.press(key))
	}
	return tea.Batch(cmds...)
}

func (s *screen) confirmChoice(seals []inspect.Seal, typed string) tea.Cmd {
	n, err := strconv.Atoi(typed)
	if err != nil || n < 1 || n > len(seals) {
		s.said = reply{fmt.Sprintf("Cancelled: the list had no checkpoint %s.", cmp.Or(typed, "of that number")), true}
		return nil
	}
	seal := seals[n-1]
	return s.confirmRollback(seal.ID, fmt.Sprintf("the %s seal of %s (%.7s)", seal.Type, seal.Codon, seal.ID))
}

func (s *screen) confirmRollback(point, name string) tea.Cmd {
	s.confirm("Roll back to "+name+"?", "roll back", s.order(func(ctx context.Context) error { return s.desk.Rollback(ctx, point, true) }), rollbackWarning)
	return nil
}

package tui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	tea "charm.land/bubbletea/v2"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/control/inspect"
)

// sealList has the checkpoints, newest first.
type sealList struct {
	seals []inspect.Seal
	err   error
	// dialog is the one that waits for them, and may be closed by now.
	dialog *dialog
	// toChoose is set if one is to be picked for a rollback.
	toChoose bool
}

const rollbackWarning = "The workspace goes back to that moment, and the later steps run again. What they made stays in the checkpoints."

func (s *screen) rollbackMenu() {
	s.dialog = &dialog{
		panel: panel{title: "Roll back", style: cyan},
		list:  listOf("1  to the last success", "2  to a checkpoint that you choose"),
		hints: []string{"1 last success", "2 choose", "c cancel"},
		choices: map[string]func() tea.Cmd{
			"1": func() tea.Cmd { return s.confirmRollback("last", "the last success") },
			"2": func() tea.Cmd {
				return s.readSeals(true)
			},
		},
	}
}

// readSeals opens the list of checkpoints, to read or to choose from.
func (s *screen) readSeals(toChoose bool) tea.Cmd {
	d := &dialog{
		panel:   panel{title: "Checkpoints", style: cyan},
		hints:   []string{"Esc close", "↑↓ scroll"},
		list:    listOf("Reading the checkpoints…"),
		reading: true,
	}
	if toChoose {
		d.panel.title = "Roll back to which checkpoint?"
		d.hints = []string{"Enter choose", "↑↓ scroll", "c cancel"}
	}
	s.dialog = d
	return func() tea.Msg {
		seals, err := s.execution.Checkpoints(s.ctx)
		seals = slices.Clone(seals)
		slices.Reverse(seals)
		return sealList{seals: seals, err: err, dialog: d, toChoose: toChoose}
	}
}

func (s *screen) showSeals(l sealList) tea.Cmd {
	d := l.dialog
	if s.dialog != d {
		return nil
	}
	if l.err != nil {
		s.dialog = nil
		s.said = refusal(l.err.Error())
		return nil
	}
	if len(l.seals) == 0 {
		s.dialog = nil
		s.said = reply{text: "Nothing has been sealed yet."}
		return nil
	}
	d.reading = false
	d.list = listOf(sealLines(l.seals, s.width)...)
	s.lines() // gives the list its size, for the keys that scroll it
	if l.toChoose {
		d.field = newField("Number:", func(typed string) tea.Cmd { return s.confirmChoice(l.seals, typed) })
		d.field.digitsOnly = true
	}
	var cmds []tea.Cmd
	for _, key := range d.typedAhead {
		cmds = append(cmds, s.press(key))
	}
	return tea.Batch(cmds...)
}

// sealLines numbers the checkpoints from 1.
func sealLines(seals []inspect.Seal, width int) []string {
	digits := len(strconv.Itoa(len(seals)))
	nameWidth := max(10, min(width-digits-48, 48))
	var lines []string
	for i, seal := range seals {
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
		when := seal.Time.Local().Format("Jan _2 15:04:05")
		line := fmt.Sprintf("%*d  %s  %-9s  %s  %.7s  %s", digits, i+1, fit(oneLine(name), nameWidth), seal.Type, when, seal.ID, remark)
		lines = append(lines, line)
	}
	return lines
}

func (s *screen) confirmChoice(seals []inspect.Seal, typed string) tea.Cmd {
	n, err := strconv.Atoi(typed)
	if err != nil || n < 1 || n > len(seals) {
		s.said = refusal(fmt.Sprintf("Cancelled: the list had no checkpoint %s.", cmp.Or(typed, "of that number")))
		return nil
	}
	seal := seals[n-1]
	return s.confirmRollback(seal.ID, fmt.Sprintf("the %s seal of %s (%.7s)", seal.Type, seal.Codon, seal.ID))
}

func (s *screen) confirmRollback(point, name string) tea.Cmd {
	rollback := func(ctx context.Context) error {
		_, err := s.execution.Rollback(ctx, control.Rollback{Point: point, GoOn: true})
		return err
	}
	s.confirm("Roll back to "+name+"?", "roll back", s.order(rollback), rollbackWarning)
	return nil
}

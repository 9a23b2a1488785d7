package tui

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/control/inspect"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/hank/steptype"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
)

func TestKeysGiveOrders(t *testing.T) {
	approval, block := event.Question{StepID: "ok#1", Kind: event.Approval}, event.Question{StepID: "b", Kind: event.Blocked}
	stopOnly, effect := event.Question{StepID: "b", Kind: event.Blocked, StopOnly: true}, event.Question{StepID: "e", Kind: event.Uncertain}
	for _, c := range []struct {
		state, keys, want string
		questions         []event.Question
	}{
		{event.Running, "p", "pause", nil},
		{control.Paused, "p n", "resume,next", nil},
		{event.Running, "s y f Y d y", "skip,stop,redo", nil},
		{event.Running, "s n f esc d enter y", "", nil},
		{event.Completed, "r 1 y", "rollback last true", nil},
		{event.Completed, "r 2 1 enter y r 2 1 backspace 2 enter Y", "rollback newer true,rollback older true", nil},
		{event.Completed, "r c y r 1 n r 2 c r 2 1 esc y", "", nil},
		{event.Completed, "r 2 3 enter y r 2 0 enter y r 2 enter y l 1 enter y", "", nil},
		{event.Running, "a enter x enter u enter", "", nil},
		{control.Asking, "a q s enter x enter", "approve ok#1 qs false,reject ok#1 false", []event.Question{approval}},
		{control.Asking, "a esc enter u enter", "", []event.Question{approval}},
		{control.Asking, "w u enter w a enter", "release b false,approve ok#1 false", []event.Question{approval, block}},
		{control.Asking, "u enter", "release b true", []event.Question{stopOnly}},
		{control.Asking, "o 1 enter o 2 enter o c", "resolve e completed false,resolve e absent false", []event.Question{effect}},
	} {
		w := watch(t, codon("a"))
		w.fake.seals = []inspect.Seal{{Checkpoint: checkpoint.Checkpoint{ID: "older"}}, {Checkpoint: checkpoint.Checkpoint{ID: "newer"}}}
		w.is(c.state, c.questions...)
		if w.keys(c.keys); strings.Join(w.fake.orders, ",") != c.want {
			t.Errorf("%s gave %q, want %q", c.keys, w.fake.orders, c.want)
		}
	}
}

func TestKeysAheadOfTheListWaitForIt(t *testing.T) {
	w := watch(t, codon("a"))
	w.fake.seals = []inspect.Seal{{Checkpoint: checkpoint.Checkpoint{ID: "f00d", Codon: "a", Type: "completed"}}}
	w.keys("r")
	read := w.press(tea.KeyPressMsg{Code: '2', Text: "2"})
	w.keys("1 enter")
	w.Update(read())
	w.sees("Roll back to the completed seal of a (f00d)?")
}

func TestRefusalsAndTroubleShow(t *testing.T) {
	w := watch(t, codon("a"))
	w.fake.refusal = errors.New("a codon is running")
	w.Update(tea.PasteMsg{Content: "fy"})
	w.keys("n")
	w.Update(notice("a file was kept"))
	w.Update(report{err: errors.New("the store is away")})
	w.sees("a codon is running", "! a file was kept", "the store is away")
	w.keys("esc")
	w.is(event.Running)
	w.sees("^a codon is running", "^the store is away")
	w.status.Warnings = []string{"no worker answers"}
	w.sees("no worker answers")
	w.status.State, w.status.Failure = control.Stopped, "the disk is full"
	w.sees("the disk is full", "p resume")
	if len(w.fake.orders) != 1 {
		t.Errorf("the orders were %q", w.fake.orders)
	}
}

func TestScrollBack(t *testing.T) {
	w := watch(t, codon("a"))
	say := func(from, to int) {
		for i := from; i < to; i++ {
			w.emit(event.RigOutput{Line: fmt.Sprintf("line %d.", i)})
		}
	}
	say(0, 100)
	w.keys("up up")
	say(100, 200)
	w.sees("line 97.", "^line 98.", "↓ 102 lines")
	w.keys("home")
	w.sees("line 0.")
	say(200, 200+maxEntries)
	w.sees("line 200.", "^line 0.")
	w.keys("end")
	w.emit(event.ToolResult{Result: "first\n" + strings.Repeat("and so on ", 10) + "\nlast"})
	w.sees("following", "└ first and so on", "^last")
	w.keys("v")
	w.sees("\nlast")
}

var ownStyle = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// Whatever is on it and whatever its size, the screen is full, no fuller, and only text.
func TestEveryScreenFitsAndIsText(t *testing.T) {
	const odd = "x\x1b[2J\x1b]0;t\a\x1b[8m\r\u009b\u202e\t漢字\n😀 and then a good many more words, so that it has to be wrapped or cut"
	step := hank.Step{Type: steptype.Codon, ID: odd, Name: odd, Model: odd}
	for _, keys := range []string{"", "v up", "tab", "?", "r", "l", "r 2", "r 2 1 enter", "a", "n"} {
		w := watch(t, container(steptype.ForEach, "each", 0, step), hank.Step{ID: "later", Name: odd, Model: odd})
		w.fake.refusal, w.fake.seals = errors.New(odd), []inspect.Seal{{Checkpoint: checkpoint.Checkpoint{Codon: odd, Name: odd}}}
		w.branch = odd
		w.emit(event.BranchStarted{StepID: "each", Item: odd})
		w.open(odd + "#0")
		w.emit(event.AssistantAction{Action: agent.Message, Content: odd}, event.AssistantAction{Action: agent.ToolUse, ToolName: odd},
			event.ToolResult{Result: odd}, event.RigOutput{Line: odd}, event.SentinelOutput{SentinelID: odd}, event.Info{Message: odd})
		w.is(control.Asking, event.Question{StepID: odd, Kind: event.Approval, Message: odd, Files: []string{odd}})
		w.status.Name = odd
		w.keys(keys)
		w.Update(tea.PasteMsg{Content: odd})
		w.sees(`x\x1b[2J`)
		for _, width := range []int{1, 5, 20, 40, 79, 80, wide, 200} {
			for _, height := range []int{1, 2, 3, 4, 5, 6, 9, 12, 24, 60} {
				w.Update(tea.WindowSizeMsg{Width: width, Height: height})
				lines := w.lines()
				if len(lines) != height || lines[height-1] != clip(w.keyLine(), width) && height > 1 {
					t.Fatalf("after %q, %d×%d has %d lines:\n%s", keys, width, height, len(lines), w.text())
				}
				for _, line := range lines {
					acts := strings.ContainsFunc(ownStyle.ReplaceAllString(line, ""), func(r rune) bool { return unicode.IsControl(r) || r == '\u202e' })
					if acts || strings.Contains(line, "\x1b[8m") || ansi.StringWidth(line) > width {
						t.Fatalf("after %q, %d×%d has the line %q", keys, width, height, line)
					}
				}
			}
		}
	}
}

func TestNoteCanBeEditedAndPastedInto(t *testing.T) {
	w := watch(t, codon("a"))
	w.is(control.Asking, event.Question{StepID: "a", Kind: event.Approval})
	w.keys("a")
	long := strings.Repeat("very ", 30)
	w.Update(tea.PasteMsg{Content: long + "goodx"})
	w.keys("backspace")
	w.sees("very good\n")
	w.Update(tea.WindowSizeMsg{Width: 40, Height: 24})
	w.sees("very good\n")
	w.keys("home A enter")
	if want := "approve a A" + long + "good false"; !slices.Equal(w.fake.orders, []string{want}) {
		t.Errorf("the orders were %q, want %q", w.fake.orders, want)
	}
}

func TestLongListScrolls(t *testing.T) {
	w := watch(t, codon("a"))
	for i := range 50 {
		w.fake.seals = append(w.fake.seals, inspect.Seal{Checkpoint: checkpoint.Checkpoint{Codon: fmt.Sprintf("c%d.", i)}})
	}
	w.keys("l down")
	w.sees("2–21 of 50", "^c49.", "2 c48.")
	w.keys("end")
	w.sees("31–50 of 50", "50 c0.")
	w.Update(tea.WindowSizeMsg{Width: 80, Height: 60})
	w.sees("^of 50", "1 c49.", "50 c0.")
}

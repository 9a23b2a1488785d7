package tui

import (
	"strings"
	"unicode"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

// maxTyped bounds the characters in a field.
const maxTyped = 1000

// field is the line of a dialog that is typed into.
type field struct {
	input textinput.Model
	// digitsOnly leaves all other keys to the dialog.
	digitsOnly bool
	submit     func(typed string) tea.Cmd
}

func newField(prompt string, submit func(typed string) tea.Cmd) *field {
	input := textinput.New()
	input.Prompt = " " + bold.Render(prompt) + " "
	input.CharLimit = maxTyped
	input.SetStyles(textinput.Styles{})  // the terminal's own colours, and a cursor that does not blink
	input.KeyMap.Paste.SetEnabled(false) // it would start a clipboard program; the terminal's own paste works
	input.Focus()
	return &field{input: input, submit: submit}
}

// takes reports whether a key is for editing. Enter and Esc are not.
func (f *field) takes(msg tea.KeyPressMsg) bool {
	key := msg.String()
	if f.digitsOnly {
		return key == "backspace" || msg.Text != "" && strings.Trim(msg.Text, "0123456789") == ""
	}
	return key != "enter" && key != "esc"
}

// edit takes a key or a paste.
func (f *field) edit(msg tea.Msg) {
	f.input, _ = f.input.Update(msg) // its commands are only for blinking and the clipboard
}

func (f *field) view(width int) string {
	room := max(1, width-ansi.StringWidth(f.input.Prompt)-2)
	if room != f.input.Width() {
		f.input.SetWidth(room)
		// The library fits its text to the width only when the cursor leaves the part in view.
		at := f.input.Position()
		f.input.CursorStart()
		f.input.SetCursor(at)
	}
	return strings.Map(dropBidiControl, f.input.View())
}

// dropBidiControl removes what would reorder the line. The library removes the other controls.
func dropBidiControl(r rune) rune {
	if unicode.Is(unicode.Bidi_Control, r) {
		return -1
	}
	return r
}

package tools

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestEdit(t *testing.T) {
	for _, c := range []struct{ name, file, old, with, want string }{
		{"exact", "a b c", "b", "$1", "a $1 c"},
		{"delete", "a\nb\nc\n", "b\n", "", "a\nc\n"},
		{"BOM and CRLF", bom + "a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", bom + "x\r\ny\r\nz\r\nc\r\n"},
		{"CRLF in the request", "a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"},
		{"mixed line ends", "a\r\nb\nc\nd\n", "c", "x\ny", "a\r\nb\nx\ny\nd\n"},
		{"bytes that are not UTF-8", "\xe9 b", "b", "c", "\xe9 c"},
		{"trailing blanks", "a  \nb\t\nc\n", "a\nb\n", "x\n", "x\nc\n"},
		{"no last line end", "a\nb", "b \n", "x", "a\nx"},
		{"too little indentation", "def f():\n    if a:\n        b\n", "if a:\n    b", "if a:\n    b\n\nc", "def f():\n    if a:\n        b\n\n    c\n"},
		{"too much indentation", "a\n  b\n", "  a\n    b", "  a\n    c", "a\n  c\n"},
		{"spaces for tabs", "{\n\tif a {\n\t\tb\n", "    if a {\n        b", "    if a {\n            c", "{\n\tif a {\n\t\t\tc\n"},
		{"exact beats loose", "a\n b\na\nb\n", "a\nb", "x", "a\n b\nx\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newBox(t, tree{"f": c.file})
			wantResult(t, use(t, b, "edit", args{"file_path": "f", "old_string": c.old, "new_string": c.with}), false, "Edited f")
			wantFile(t, b.abs("f"), c.want)
		})
	}
}

func TestRefusedEditChangesNothing(t *testing.T) {
	for _, c := range []struct{ name, file, old, want string }{
		{"ambiguous", "x = 1\ny\nx = 2\n", "x =", "2 places; add neighbouring lines to pick one, or set replace_all. They start at:\n     1\tx = 1\n     3\tx = 2\n"},
		{"overlapping", "aaa", "aa", "2 places"},
		{"very ambiguous", strings.Repeat("a\n", 5000), "a", "10 or more places"},
		{"loosely ambiguous", " a\n b\n\ta\n\tb\n", "a\nb", "2 places"},
		{"near miss", "one\ntwo\nthree\nreturn total + 1\n", "return total + 2", "nearest text is:\n     3\tthree\n     4\treturn total + 1\n"},
		{"indentation that means something else", "if a:\n    b()\nc()\n", "if a:\n    b()\n    c()", "nearest text"},
		{"nothing alike", "abc", "xyz", "nothing there is like it"},
		{"blank", "a\n\nb", "  ", "not in the file"},
		{"empty", "abc", "", "use write"},
		{"no change", "new", "new", "the same"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newBox(t, tree{"f": c.file})
			wantResult(t, use(t, b, "edit", args{"file_path": "f", "old_string": c.old, "new_string": "new"}), true, c.want)
			wantFile(t, b.abs("f"), c.file)
		})
	}
}

func TestReplaceAllAgreesWithStrings(t *testing.T) {
	text := func(least int) *rapid.Generator[string] {
		return rapid.StringOfN(rapid.RuneFrom([]rune("ab \n")), least, 4+8*(1-least), -1)
	}
	crlf := func(s string) string { return bom + strings.ReplaceAll(s, "\n", "\r\n") }
	for seed := range 2000 {
		file, old, with := text(0).Example(seed)+"\n", text(1).Example(seed+5000), text(0).Example(seed+10000)
		doc := newDocument(crlf(file))
		m, err := findMatch(doc.text, old, with, true)
		if old == with || !strings.Contains(file, old) {
			if err == nil && !m.loose {
				t.Fatalf("%q matched exactly in %q", old, file)
			}
		} else if want := crlf(strings.ReplaceAll(file, old, with)); err != nil || doc.apply(m) != want {
			t.Fatalf("%q for %q in %q: got %q, %v; want %q", with, old, file, doc.apply(m), err, want)
		}
	}
}

package excerpt

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestNoCutSplitsACharacter(t *testing.T) {
	text := strings.Repeat("aé語😀", 5)
	for n := range len(text) + 2 {
		head, cut := Head(text, n)
		if !strings.HasPrefix(text, head) || len(head) > n || len(head) < n-3 || cut != (n < len(text)) {
			t.Errorf("Head(%d) = %q, %v", n, head, cut)
		}
		for _, s := range []string{head, Line(text, n), Ends(text, n)} {
			if !utf8.ValidString(s) || len(s) > n+len("\n…\n") {
				t.Errorf("a limit of %d gave %q", n, s)
			}
		}
	}
}

func TestACutIsMarked(t *testing.T) {
	for _, c := range [][2]string{
		{Line(" a\r\n\tb ", 3), "a b"},
		{Line("abcd", 3), "abc…"},
		{Line("a"+strings.Repeat(" ", 50)+"b", 3), "a…"},
		{Ends("abcdef", 6), "abcdef"},
		{Ends("abcdefghij", 6), "ab\n…\nghij"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

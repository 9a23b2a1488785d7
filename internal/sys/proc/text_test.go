package proc

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// A seed on the command line overrides this one.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestLinesIgnoresHowTheInputIsChunked(t *testing.T) {
	type line struct {
		text string
		cut  bool
	}
	rapid.Check(t, func(t *rapid.T) {
		chunks := rapid.SliceOf(rapid.StringMatching(`[ab\n]{0,9}`)).Draw(t, "chunks")
		limit := rapid.IntRange(0, 6).Draw(t, "limit")
		var got, want []line
		w := Lines(limit, func(text []byte, cut bool) { got = append(got, line{string(text), cut}) })
		for _, chunk := range chunks {
			if n, err := w.Write([]byte(chunk)); n != len(chunk) || err != nil {
				t.Fatal(n, err)
			}
		}
		w.Close()
		for text := range strings.Lines(strings.Join(chunks, "")) {
			text = strings.TrimSuffix(text, "\n")
			want = append(want, line{text[:min(len(text), limit)], len(text) > limit})
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestTailKeepsTheLastWholeCharacters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[aé€😀]{0,40}`).Draw(t, "text")
		limit := rapid.IntRange(0, 20).Draw(t, "limit")
		tail := NewTail(limit)
		for chunk := range slices.Chunk([]byte(text), rapid.IntRange(1, 50).Draw(t, "chunk")) {
			_, _ = tail.Write(chunk)
		}
		for len(text) > limit {
			_, size := utf8.DecodeRuneInString(text)
			text = text[size:]
		}
		if got := tail.String(); got != text {
			t.Fatalf("got %q, want %q", got, text)
		}
	})
}

func TestTailRepairsBinaryOutput(t *testing.T) {
	tail := NewTail(8)
	_, _ = tail.Write([]byte("ab\xffcd\xc3"))
	if got := tail.String(); got != "\uFFFDcd\uFFFD" {
		t.Errorf("got %q", got)
	}
}

package lines

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// compareTimeout ends the search for the smallest difference. A larger one is as true, and clashes sooner.
const compareTimeout = time.Minute

// The library compares characters, so each distinct line stands as one. These are the valid ones above the surrogates.
const (
	firstSymbol = 0xE000
	maxSymbols  = utf8.MaxRune - firstSymbol
)

// hunk is one side's replacement for the base's lines from start up to end.
type hunk struct {
	side       int
	start, end int
	added      string
}

// match is a line that both texts have, by its place in each.
type match struct{ base, text int }

// compare returns, in order, the hunks that turn base into text.
func compare(base, text []string) []hunk {
	kept := matches(base, text)
	slideDown(kept, base, text)
	var hunks []hunk
	var next match
	for _, k := range append(kept, match{base: len(base), text: len(text)}) {
		if k != next {
			added := strings.Clone(strings.Join(text[next.text:k.text], "")) // so that the whole text can be freed
			hunks = append(hunks, hunk{start: next.base, end: k.base, added: added})
		}
		next = match{base: k.base + 1, text: k.text + 1}
	}
	return hunks
}

// matches lists the lines that stay.
func matches(base, text []string) []match {
	var kept []match
	for i := 0; i < len(base) && i < len(text) && base[i] == text[i]; i++ {
		kept = append(kept, match{base: i, text: i})
	}
	skipped := len(kept)
	symbols := commonLines(base[skipped:], text[skipped:])
	left, leftPlaces := spell(base, skipped, symbols)
	right, rightPlaces := spell(text, skipped, symbols)
	differ := diffmatchpatch.New()
	differ.DiffTimeout = compareTimeout
	var l, r int
	for _, run := range differ.DiffMainRunes(left, right, false) {
		for range run.Text {
			if run.Type == diffmatchpatch.DiffEqual {
				kept = append(kept, match{base: leftPlaces[l], text: rightPlaces[r]})
			}
			if run.Type != diffmatchpatch.DiffInsert {
				l++
			}
			if run.Type != diffmatchpatch.DiffDelete {
				r++
			}
		}
	}
	return kept
}

// commonLines gives a symbol to each line that both texts have. Leaving out the others makes a rewritten file quick.
func commonLines(base, text []string) map[string]rune {
	inBase := make(map[string]bool, len(base))
	for _, line := range base {
		inBase[line] = true
	}
	symbols := map[string]rune{}
	for _, line := range text {
		if inBase[line] && symbols[line] == 0 && len(symbols) < maxSymbols {
			symbols[line] = firstSymbol + rune(len(symbols))
		}
	}
	return symbols
}

func spell(text []string, from int, symbols map[string]rune) (spelled []rune, places []int) {
	for i := from; i < len(text); i++ {
		if symbol, ok := symbols[text[i]]; ok {
			spelled = append(spelled, symbol)
			places = append(places, i)
		}
	}
	return spelled, places
}

// slideDown puts an insertion or a deletion among repeated lines at the last place that it could have,
// so that two sides which made the same one are seen to agree.
func slideDown(kept []match, base, text []string) {
	var next match
	for i, k := range kept {
		onlyOneKind := k.base == next.base || k.text == next.text
		if onlyOneKind && base[next.base] == text[next.text] {
			kept[i] = next
		}
		next = match{base: kept[i].base + 1, text: kept[i].text + 1}
	}
}

package report

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/control/inspect"
)

// minSecret is the shortest value that is masked. Shorter ones, such as 1 or
// true, are everywhere in any text.
const minSecret = 6

type masker struct {
	values   []string // longest first
	replacer *strings.Replacer
}

func newMasker(secrets []inspect.Secret) masker {
	var forms []inspect.Secret
	for _, s := range secrets {
		var quoted strings.Builder
		enc := json.NewEncoder(&quoted)
		enc.SetEscapeHTML(false)
		_ = enc.Encode(s.Value) // a string cannot fail
		escaped, _ := json.Marshal(s.Value)
		// A patch puts a mark before each line of a value.
		for _, form := range append(strings.Split(s.Value, "\n"), s.Value, quoted.String()[1:quoted.Len()-2], string(escaped[1:len(escaped)-1])) {
			if form = strings.TrimSpace(form); len(form) >= minSecret && len(s.Value) >= minSecret {
				forms = append(forms, inspect.Secret{Name: s.Name, Value: form})
			}
		}
	}
	// Longest first, or a value that starts with another would be left half visible.
	slices.SortStableFunc(forms, func(a, b inspect.Secret) int { return len(b.Value) - len(a.Value) })
	var m masker
	var pairs []string
	for _, form := range slices.Compact(forms) {
		m.values, pairs = append(m.values, form.Value), append(pairs, form.Value, "[$"+form.Name+"]")
	}
	m.replacer = strings.NewReplacer(pairs...)
	return m
}

func (m masker) mask(text string) string {
	if !slices.ContainsFunc(m.values, func(value string) bool { return strings.Contains(text, value) }) {
		return text
	}
	return m.replacer.Replace(text)
}

// maskHead masks the start of a longer text, whose cut may have halved a value.
func (m masker) maskHead(text string) string {
	text = m.mask(text)
	return text[:len(text)-m.overlap(text, func(value string, n int) bool { return strings.HasSuffix(text, value[:n]) })]
}

// maskTail is maskHead for the end of a text.
func (m masker) maskTail(text string) string {
	text = m.mask(text)
	return text[m.overlap(text, func(value string, n int) bool { return strings.HasPrefix(text, value[len(value)-n:]) }):]
}

// overlap returns the most bytes that a text shares with a value.
func (m masker) overlap(text string, shares func(value string, n int) bool) int {
	most := 0
	for _, value := range m.values {
		for n := min(len(value), len(text)); n > most; n-- {
			if shares(value, n) {
				most = n
			}
		}
	}
	return most
}

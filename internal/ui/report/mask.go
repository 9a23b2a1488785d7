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

// masker puts the names of secrets in place of their values.
type masker struct {
	values   []string // longest first
	replacer *strings.Replacer
}

func newMasker(secrets []inspect.Secret) masker {
	var forms []inspect.Secret
	for _, s := range secrets {
		for _, form := range formsOf(s.Value) {
			forms = append(forms, inspect.Secret{Name: s.Name, Value: form})
		}
	}
	// Longest first, or a value that starts with another would be left half visible.
	slices.SortStableFunc(forms, func(a, b inspect.Secret) int { return len(b.Value) - len(a.Value) })
	var values, pairs []string
	for _, form := range slices.Compact(forms) {
		values = append(values, form.Value)
		pairs = append(pairs, form.Value, "[$"+form.Name+"]")
	}
	return masker{values: values, replacer: strings.NewReplacer(pairs...)}
}

// formsOf lists the ways in which a value may stand in a run's text.
func formsOf(value string) []string {
	if len(value) < minSecret {
		return nil
	}
	forms := strings.Split(value, "\n") // a patch puts a mark before each line
	forms = append(forms, value, insideJSON(value, false), insideJSON(value, true))
	for i := range forms {
		forms[i] = strings.TrimSpace(forms[i])
	}
	return slices.DeleteFunc(forms, func(form string) bool { return len(form) < minSecret })
}

// insideJSON is a text as it stands between the quotes of a JSON string.
func insideJSON(text string, escapeHTML bool) string {
	var quoted strings.Builder
	enc := json.NewEncoder(&quoted)
	enc.SetEscapeHTML(escapeHTML)
	_ = enc.Encode(text) // a string cannot fail
	return strings.TrimSuffix(quoted.String()[1:], "\"\n")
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
	halved := m.overlap(text, func(value string, n int) bool { return strings.HasSuffix(text, value[:n]) })
	return text[:len(text)-halved]
}

// maskTail is maskHead for the end of a text.
func (m masker) maskTail(text string) string {
	text = m.mask(text)
	halved := m.overlap(text, func(value string, n int) bool { return strings.HasPrefix(text, value[len(value)-n:]) })
	return text[halved:]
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

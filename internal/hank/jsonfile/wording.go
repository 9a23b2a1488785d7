package jsonfile

import (
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// describe says in plain words how the value breaks a rule of the schema.
func describe(rule jsonschema.ErrorKind, p part, n *node) string {
	if k, ok := rule.(*kind.Type); ok {
		return wrongType(k.Want, n)
	}
	if p.message != "" {
		return p.message
	}
	switch k := rule.(type) {
	case *kind.Enum:
		return wrongChoice(k.Want, n)
	case *kind.Const:
		return wrongChoice([]any{k.Want}, n)
	case *kind.Minimum:
		return outOfRange("at least", k.Want, n)
	case *kind.Maximum:
		return outOfRange("at most", k.Want, n)
	case *kind.ExclusiveMinimum:
		return outOfRange("more than", k.Want, n)
	case *kind.ExclusiveMaximum:
		return outOfRange("less than", k.Want, n)
	case *kind.MinLength:
		if k.Want == 1 {
			return "must not be empty"
		}
	case *kind.MinItems:
		if k.Want == 1 {
			return "must have at least one item"
		}
	}
	return rule.LocalizedString(message.NewPrinter(language.English))
}

var typeNames = map[string]string{
	"string": "a string", "number": "a number", "integer": "a whole number", "boolean": "true or false",
	"array": "a list", "object": "an object", "null": "null",
}

func wrongType(want []string, n *node) string {
	var names []string
	for _, name := range want {
		if !slices.Contains(names, typeNames[name]) {
			names = append(names, typeNames[name])
		}
	}
	wants := func(name string) bool { return slices.Contains(want, name) }
	text, isString := n.scalar.(string)
	_, notNumber := strconv.ParseFloat(text, 64)
	fix := ""
	switch {
	case n.scalar == nil && n.members == nil && n.items == nil:
		fix = "; give it a value or leave it out"
	case notNumber == nil && (wants("number") || wants("integer")), (text == "true" || text == "false") && wants("boolean"):
		fix = "; remove the quotes"
	case !isString && n.scalar != nil && wants("string"):
		fix = "; put it in double quotes"
	case (isString || n.members != nil) && wants("array"):
		fix = "; put it in [ ]"
	}
	return fmt.Sprintf("must be %s, not %s%s", either(names), n.shown(), fix)
}

func wrongChoice(want []any, n *node) string {
	var words []string
	for _, choice := range want {
		if word, ok := choice.(string); ok {
			words = append(words, word)
		}
	}
	text, _ := n.scalar.(string)
	if near := Nearest(text, words); near != "" {
		return fmt.Sprintf("%s is not a valid value; did you mean %s?", n.shown(), quote(near))
	}
	return fmt.Sprintf("must be %s, not %s", either(show(want...)), n.shown())
}

func outOfRange(relation string, bound *big.Rat, n *node) string {
	x, _ := bound.Float64()
	return fmt.Sprintf("must be %s %s, not %s", relation, strconv.FormatFloat(x, 'f', -1, 64), n.shown())
}

func (n *node) shown() string {
	switch {
	case n.members != nil:
		return "an object"
	case n.items != nil:
		return "a list"
	}
	return show(n.scalar)[0]
}

func show(values ...any) []string {
	shown := make([]string, len(values))
	for i, value := range values {
		if text, ok := value.(string); ok {
			shown[i] = quote(text)
		} else {
			data, _ := json.Marshal(value) // it came from JSON
			shown[i] = string(data)
		}
	}
	return shown
}

// quote shows the user's text safely, and only its start if it is long.
func quote(text string) string {
	if short := fmt.Sprintf("%.60s", text); short != text {
		text = short + "…"
	}
	return strconv.Quote(text)
}

func either(words []string) string {
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " or " + words[last]
	}
	return strings.Join(words, "")
}

var unseparated = strings.NewReplacer("_", "", "-", "", " ", "")

// Nearest returns the choice that the word is likely a slip for, or "".
func Nearest(word string, choices []string) string {
	fold := func(s string) []rune { return []rune(unseparated.Replace(strings.ToLower(s))) }
	typed := fold(word)
	if len(typed) == 0 || len(typed) > 64 {
		return ""
	}
	best := ""
	limit := min(len(typed)/4, 3)
	for _, choice := range choices {
		if other := fold(choice); len(other) <= len(typed)+limit {
			if d := editDistance(typed, other); d <= limit {
				best = choice
				limit = d - 1
			}
		}
	}
	return best
}

// editDistance counts two swapped neighbours as one edit.
func editDistance(a, b []rune) int {
	var before, above []int
	for i := range len(a) + 1 {
		row := make([]int, len(b)+1)
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = above[j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				row[j] = 1 + min(above[j], row[j-1], before[j-2])
			default:
				row[j] = 1 + min(above[j], row[j-1], above[j-1])
			}
		}
		before = above
		above = row
	}
	return above[len(b)]
}

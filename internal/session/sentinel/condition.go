package sentinel

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/hank/template/regex"
	"github.com/hankloom/hankloom/internal/plan/event"
)

// step is an event trigger, or one step of a sequence.
type step struct {
	types      []string
	conditions []condition
}

type condition struct {
	path     []string
	operator string
	value    any           // decoded JSON
	regexp   *regex.Regexp // nil if it does not compile
}

func stepsOf(t hank.Trigger) []step {
	if t.Type == hank.EventTrigger {
		return []step{newStep(t.On, t.Conditions)}
	}
	var steps []step
	for _, s := range t.Pattern {
		steps = append(steps, newStep([]string{s.Type}, s.Conditions))
	}
	return steps
}

func newStep(types []string, conditions []hank.Condition) step {
	s := step{types: types}
	for _, written := range conditions {
		c := condition{path: strings.Split(written.Path, "."), operator: written.Operator}
		_ = json.Unmarshal(written.Value, &c.value) // validation has read it
		if expr, ok := c.value.(string); ok && c.operator == "matches" {
			c.regexp, _ = regex.Compile(expr) // validation has warned
		}
		s.conditions = append(s.conditions, c)
	}
	return s
}

func listed(types []string, name string) bool {
	return slices.Contains(types, name) || slices.Contains(types, hank.AnyEvent)
}

// fits fails only for a regular expression that is too slow.
func (s step) fits(e *event.Event) (bool, error) {
	if !listed(s.types, e.Type) {
		return false, nil
	}
	var data any
	if len(s.conditions) > 0 {
		_ = json.Unmarshal(e.Data, &data) // what does not decode has no fields
	}
	for _, c := range s.conditions {
		field, ok := lookUp(data, c.path)
		if !ok {
			return false, nil
		}
		if ok, err := c.holds(field); !ok {
			return false, err
		}
	}
	return true, nil
}

func lookUp(value any, path []string) (any, bool) {
	for _, key := range path {
		inner, found := member(value, key)
		if !found {
			return nil, false
		}
		value = inner
	}
	return value, true
}

// member is value[key], as JavaScript has it.
func member(value any, key string) (any, bool) {
	switch v := value.(type) {
	case map[string]any:
		inner, found := v[key]
		return inner, found
	case []any:
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(v) {
			return v[i], true
		}
		if key == "length" {
			return float64(len(v)), true
		}
	case string:
		if key == "length" {
			return float64(len(utf16.Encode([]rune(v)))), true
		}
	}
	return nil, false
}

// holds can use ==, since what a field is compared with is never a list or an object.
func (c condition) holds(field any) (bool, error) {
	text, isText := field.(string)
	number, isNumber := field.(float64)
	items, _ := field.([]any)
	choices, _ := c.value.([]any)
	part, _ := c.value.(string)
	bound, _ := c.value.(float64)
	switch c.operator {
	case "equals":
		return field == c.value, nil
	case "notEquals":
		return field != c.value, nil
	case "in":
		return slices.Contains(choices, field), nil
	case "notIn":
		return !slices.Contains(choices, field), nil
	case "contains":
		return isText && strings.Contains(text, part) || slices.Contains(items, c.value), nil
	case "greaterThan":
		return isNumber && number > bound, nil
	case "lessThan":
		return isNumber && number < bound, nil
	}
	if !isText || c.regexp == nil {
		return false, nil
	}
	return c.regexp.Match(text)
}

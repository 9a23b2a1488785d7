package hank

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/hank/jsonfile"
	"github.com/hankloom/hankloom/internal/hank/template/regex"
)

func (l *loader) checkTrigger(in source, at string, t Trigger) {
	switch t.Type {
	case EventTrigger:
		l.checkConditions(in, at+"/conditions", t.Conditions, t.On)
	case SequenceTrigger:
		remembered := t.InterestFilter.On
		for i, step := range t.Pattern {
			at := item(at+"/pattern", i)
			l.checkConditions(in, at+"/conditions", step.Conditions, []string{step.Type})
			if step.Type != "" && step.Type != AnyEvent && len(remembered) > 0 &&
				!slices.Contains(remembered, step.Type) && !slices.Contains(remembered, AnyEvent) {
				l.add(in.Warnf(at+"/type", "the sequence can never match; add %q to interestFilter.on", step.Type))
			}
		}
	}
}

func (l *loader) checkConditions(in source, at string, conditions []Condition, types []string) {
	var fields []string
	// Nothing is known of "*", or of a type that the schema refused.
	checked := len(types) > 0
	for _, name := range types {
		fields = append(fields, EventFields(name)...)
		checked = checked && name != AnyEvent && name != ""
	}
	for i, c := range conditions {
		at := item(at, i)
		if checked && in.Kept(at+"/path") && !hasField(fields, c.Path) {
			l.add(in.Errorf(at+"/path", "%s has no field %q; %s", strings.Join(types, " or "), c.Path, adviseField(fields, c.Path)))
		}
		var expr string
		if c.Operator == "matches" && json.Unmarshal(c.Value, &expr) == nil {
			if _, err := regex.Compile(expr); err != nil {
				l.add(in.Warnf(at+"/value", "this never matches, since it is not a regular expression: %v", err))
			}
		}
	}
}

func hasField(fields []string, path string) bool {
	return slices.Contains(fields, path) || slices.Contains(fields, "toolInput") && strings.HasPrefix(path, "toolInput.")
}

func adviseField(fields []string, path string) string {
	if rest, ok := strings.CutPrefix(path, "data."); ok && hasField(fields, rest) {
		return fmt.Sprintf("a path starts inside data, so write %q", rest)
	}
	for i, r := range path {
		if r != '.' || !slices.Contains(fields, path[:i]) {
			continue
		}
		listsInside := slices.ContainsFunc(fields, func(f string) bool { return strings.HasPrefix(f, path[:i+1]) })
		if !listsInside {
			return fmt.Sprintf(`to reach inside %s, add "*" to the types`, path[:i])
		}
	}
	if near := jsonfile.Nearest(path, fields); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	top := slices.DeleteFunc(slices.Sorted(slices.Values(fields)), func(f string) bool { return strings.Contains(f, ".") })
	return "choose from " + strings.Join(slices.Compact(top), ", ")
}

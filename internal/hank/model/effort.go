package model

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The catalogue leaves xhigh out of some of these rows.
var takesXHigh = regexp.MustCompile(`^gpt-5\.([2-9]|1-codex-max)`)

// Reasoning is what the catalogue says of how a model reasons.
type Reasoning struct {
	Known  bool // without it, the rest says nothing
	Can    bool
	Levels []string // the efforts that it takes; empty for a model that takes a budget of tokens
}

// Reasoning looks the model up in the catalogue.
func (s Spec) Reasoning() Reasoning {
	m, ok := builtIn()[s.Provider].findListed(s.ID)
	r := Reasoning{Known: ok, Can: m.reasons, Levels: slices.Clone(m.efforts)}
	if ok && s.Provider == openAI && takesXHigh.MatchString(s.ID) && !slices.Contains(r.Levels, "xhigh") {
		r.Levels = append(r.Levels, "xhigh")
	}
	return r
}

// CheckEffort fails unless the model's effort is unset or one that the harness can apply.
func (s Spec) CheckEffort(harness string, possible []string) error {
	switch {
	case s.Effort == "" || slices.Contains(possible, s.Effort):
		return nil
	case len(possible) == 0:
		return fmt.Errorf("%s takes no effort on the %s harness; remove the effort %q or choose another model", s, harness, s.Effort)
	}
	return fmt.Errorf("%s does not take the effort %q on the %s harness; "+
		"it takes %s", s, s.Effort, harness, strings.Join(possible, ", "))
}

package workflows

import (
	"fmt"

	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

// label names the present step on an activity's bar in the Temporal UI.
func (r *run) label(detail string) string {
	label := r.stepID()
	if attempt := r.stepRef().Attempt; attempt > 1 {
		label += fmt.Sprintf(" (attempt %d)", attempt)
	}
	if detail != "" {
		label += ": " + detail
	}
	return label
}

// short keeps a user's text well within Temporal's limits.
func short(text string) string { return excerpt.Line(text, 120) }

// summary is text for the Temporal UI, which reads it as Markdown.
func summary(text string) string { return excerpt.Markdown(short(text)) }

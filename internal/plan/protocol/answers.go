package protocol

import (
	"fmt"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

// SameAnswer reports whether one answer repeats another. The note of either may have been through ShortNote.
func SameAnswer(a, b api.Answer) bool {
	sameNote := a.Note == b.Note || ShortNote(a.Note) == b.Note || a.Note == ShortNote(b.Note)
	a.Note = b.Note
	return sameNote && a == b
}

// AnsweredAlready tells the sender of a second answer what the first was.
func AnsweredAlready(first api.Answer) error {
	id := excerpt.Line(first.ID, 200)
	if first.Verb == event.Expire {
		return fmt.Errorf("this answer does not count: the approval %s had timed out", id)
	}
	return fmt.Errorf("this answer does not count: %s has one already, which is %s", id, DescribeAnswer(first))
}

// DescribeAnswer puts an answer in a few words.
func DescribeAnswer(answer api.Answer) string {
	words := answer.Verb
	if answer.Outcome != "" {
		words += " as " + excerpt.Line(answer.Outcome, 20)
	}
	if answer.Force {
		words += " with force"
	}
	if answer.Note != "" {
		words += fmt.Sprintf(", with the note %q", excerpt.Line(answer.Note, 200))
	}
	return words
}

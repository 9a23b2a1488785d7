package protocol

import (
	"time"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

// Question is the workflow's part of an event.Question.
type Question struct {
	// ID is what an answer must name.
	ID string `json:"id"`
	// Kind is event.Approval, Blocked, Uncertain or Job.
	Kind string `json:"kind"`
	// Number counts the step's questions in this run.
	Number int `json:"number"`
	// Message is what went wrong or, for a job, why its last attempt was refused.
	Message string `json:"message,omitempty"`
	// StopOnly is set for a block that allows no repair, since the step has had its share of them.
	StopOnly bool `json:"stopOnly,omitempty"`
}

// AskInput is a step that waits for a person.
type AskInput struct {
	StepRef
	Question Question `json:"question"`
	// Given is an answer to keep with the question, while the run is paused.
	Given *api.Answer `json:"given,omitempty"`
}

// Asked is a question that has been put.
type Asked struct {
	// Deadline is zero if the question can wait for ever.
	Deadline time.Time `json:"deadline,omitzero"`
	// Snapshot is what a repair is measured against.
	Snapshot string `json:"snapshot"`
	// Refusals counts the answers that were turned down.
	Refusals int `json:"refusals,omitempty"`
}

// ShortNote keeps a person's note within what history can hold.
func ShortNote(note string) string { return excerpt.Ends(note, MaxMessage) }

// AnswerInput is a question and its answer.
type AnswerInput struct {
	StepRef
	Question Question   `json:"question"`
	Asked    Asked      `json:"asked"`
	Answer   api.Answer `json:"answer"`
}

// Reply is what an answer has led to.
type Reply struct {
	// Refused says why the question is still open, if it is.
	Refused string `json:"refused,omitempty"`
	// Instead is the answer that was judged, if the record had another than the workflow's.
	Instead *api.Answer `json:"instead,omitempty"`
	// Outcome is that of an approval or a job, and Files the workspace after a repair.
	Outcome Outcome    `json:"outcome,omitzero"`
	Files   plan.Point `json:"files,omitzero"`
}

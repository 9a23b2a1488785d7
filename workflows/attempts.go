package workflows

import (
	"time"

	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// attempts is the progress on one step, from its first attempt to its seal. A new run starts it afresh.
type attempts struct {
	StepID string `json:"codon"`
	// Number is that of the present attempt, from 1.
	Number int `json:"attempt"`
	// Retries counts the attempts that onFailure "retry" has granted.
	Retries int `json:"retries,omitempty"`
	// Conversation goes up when an attempt is not to continue the last one's.
	Conversation int `json:"conversation,omitempty"`
	// Continued is set when this attempt continues the last one's conversation.
	Continued bool `json:"continued,omitempty"`
	// Files is the snapshot of the last failed attempt, if that is newer than the last seal.
	Files plan.Point `json:"files,omitzero"`
	// Began is what the present conversation started with, if not the last seal.
	Began plan.Point `json:"began,omitzero"`
	// NotBefore is when the present attempt is due; zero is at once.
	NotBefore time.Time `json:"notBefore,omitzero"`

	// Unjudged is work that "accept" has yet to judge, and Repaired is set if that is a person's.
	Unjudged *protocol.Outcome `json:"done,omitempty"`
	Repaired bool              `json:"repaired,omitempty"`
	// Refusals counts the attempts that "accept" sent back, and Feedback is its last reasons.
	Refusals int    `json:"refusals,omitempty"`
	Feedback string `json:"feedback,omitempty"`

	// Blocks counts how often onFailure "block" has stopped the step.
	Blocks int `json:"blocks,omitempty"`
	// Worked is set if the last block came after the rig.
	Worked bool `json:"worked,omitempty"`

	// Question is what the step waits for, and Asked is set once people have been told.
	Question *protocol.Question `json:"question,omitempty"`
	Asked    *protocol.Asked    `json:"asked,omitempty"`
	// Questions counts those that the step has had.
	Questions int `json:"asks,omitempty"`
}

// next begins another attempt, which is due at the given time.
func (a *attempts) next(notBefore time.Time) {
	a.Number++
	a.NotBefore = notBefore
}

// retry begins an attempt that uses one of the step's retries.
func (a *attempts) retry(notBefore time.Time, failed protocol.Outcome) {
	a.next(notBefore)
	a.Retries++
	if !failed.AgentStarted {
		return
	}
	if a.Continued && !failed.Progress {
		// A conversation that got nowhere when it was continued may be the trouble itself.
		a.Conversation++
		a.Continued = false
		return
	}
	a.Continued = true
}

// redo gives refused work to a new conversation, with the reasons.
func (a *attempts) redo(reasons string) {
	a.next(time.Time{})
	a.Refusals++
	a.Conversation++
	a.Continued = false
	a.Feedback = reasons
	a.Began = a.Files
}

// release starts a blocked step afresh, over the files as a person has left them.
// If the step's work is judged, their repair is judged first, since it may be enough.
func (a *attempts) release(files plan.Point, stopOnly, judged bool) {
	fresh := attempts{
		StepID:       a.StepID,
		Number:       a.Number + 1,
		Conversation: a.Conversation + 1,
		Files:        files,
		Began:        files,
		Blocks:       a.Blocks,
		Questions:    a.Questions,
	}
	if stopOnly {
		fresh.Blocks = 0
	}
	if a.Worked && judged {
		fresh.Unjudged = &protocol.Outcome{}
		fresh.Repaired = true
	}
	*a = fresh
}

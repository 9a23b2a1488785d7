package workflows

import (
	"fmt"
	"hash/crc32"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/internal/hank/policy"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// maxQuotaWait is the furthest reset of a quota that a run waits for.
const maxQuotaWait = 24 * time.Hour

// try is the progress of the attempts at one codon. A new run starts it afresh.
type try struct {
	Codon   string `json:"codon"`
	Attempt int    `json:"attempt"` // from 1
	Retries int    `json:"retries,omitempty"`
	// Conversation goes up when an attempt is not to continue the last one's.
	Conversation int `json:"conversation,omitempty"`
	// Continued is set when this attempt continues the last one's conversation.
	Continued bool `json:"continued,omitempty"`
	// Files is the snapshot of the last failed attempt, if that is newer than the last seal.
	Files plan.Point `json:"files,omitzero"`
	// Began is what the present conversation started with, if not the last seal.
	Began     plan.Point `json:"began,omitzero"`
	NotBefore time.Time  `json:"notBefore,omitzero"`

	// Done is an attempt whose work has yet to be judged, and Repaired is set if that is a person's.
	Done     *protocol.Outcome `json:"done,omitempty"`
	Repaired bool              `json:"repaired,omitempty"`
	Refusals int               `json:"refusals,omitempty"`
	Feedback string            `json:"feedback,omitempty"`

	Blocks int `json:"blocks,omitempty"`
	// Worked is set if the last block came after the rig.
	Worked bool `json:"worked,omitempty"`
	// Question is what the step waits for, and Asked is set once people have been told.
	Question *protocol.Question `json:"question,omitempty"`
	Asked    *protocol.Asked    `json:"asked,omitempty"`
	Asks     int                `json:"asks,omitempty"`
}

// try returns the progress on the present codon.
func (r *run) try() *try {
	if id := r.now.At.String(); r.Carried.Try.Codon != id {
		r.Carried.Try = try{Codon: id, Attempt: 1}
	}
	return &r.Carried.Try
}

// failed seals a failed attempt and applies the step's onFailure.
func (r *run) failed(ctx workflow.Context, in protocol.SealInput) error {
	step, f, t, now := r.current(), in.Outcome.Failure, r.try(), workflow.Now(ctx)
	in.Next = r.now
	var then func()
	switch {
	case !f.ResetAt.IsZero() && f.ResetAt.Sub(now) <= maxQuotaWait:
		then, in.Wait = func() { t.again(in.Wait) }, protocol.Wait{Until: f.ResetAt, Reason: fmt.Sprintf(
			"Waiting until %s, when the provider's limit lifts; %s goes on then", f.ResetAt.UTC().Format("2006-01-02 15:04:05 MST"), r.now.At)}
	case in.Outcome.NotAccepted && t.Refusals < *step.Accept:
		then = func() { t.redo(f.Message) }
	case step.OnFailure == policy.Retry && f.Retriable && t.Retries < step.Retry.MaxAttempts:
		delay := backoff(step.Retry, t.Retries, f, r.Carried.Run+r.label(""))
		then, in.Wait = func() { t.retry(in.Wait, in.Outcome) }, protocol.Wait{Until: now.Add(delay), Charged: delay, Reason: fmt.Sprintf(
			"Retrying %s in %s (retry %d of %d)", r.now.At, delay.Round(10*time.Millisecond), t.Retries+1, step.Retry.MaxAttempts)}
	case step.OnFailure == policy.Block:
		then = func() {
			t.Blocks, t.Worked = t.Blocks+1, in.Type != ""
			r.ask(protocol.Question{Kind: event.Blocked, Message: f.Message, StopOnly: t.Blocks > step.Repairs})
		}
	case step.OnFailure == policy.Ignore:
		in.Ignored, in.Next = true, r.after(in.Outcome)
	}
	if err := r.seal(ctx, in); err != nil || in.Ignored {
		return err
	} else if then == nil {
		return protocol.FailRun(fmt.Sprintf("%s failed%s: %s", r.now.At, afterRetries(t.Retries+t.Refusals), f.Message))
	}
	then()
	return nil
}

func (t *try) again(wait protocol.Wait) {
	t.Attempt++
	t.NotBefore = wait.Until
}

func (t *try) retry(wait protocol.Wait, outcome protocol.Outcome) {
	t.again(wait)
	if t.Retries++; outcome.AgentStarted {
		// A conversation that got nowhere when it was continued may be the trouble itself.
		stuck := t.Continued && !outcome.Progress
		if t.Continued = !stuck; stuck {
			t.Conversation++
		}
	}
}

// redo gives refused work to a new conversation, with the reasons.
func (t *try) redo(reasons string) {
	t.again(protocol.Wait{})
	t.Refusals++
	t.Conversation++
	t.Continued, t.Feedback, t.Began = false, reasons, t.Files
}

func afterRetries(n int) string {
	switch n {
	case 0:
		return ""
	case 1:
		return " after 1 retry"
	}
	return fmt.Sprintf(" after %d retries", n)
}

// backoff is the wait before a retry. Up to a tenth is added, so that runs
// which failed together do not all come back together.
func backoff(c policy.RetryConfig, retries int, f *event.Failure, seed string) time.Duration {
	ms := int64(c.DelayMs) << retries
	if f.RetryAfterMs != nil {
		ms = min(*f.RetryAfterMs, int64(c.MaxDelayMs))
	}
	ms += ms * int64(crc32.ChecksumIEEE([]byte(seed))%101) / 1000
	return time.Duration(min(ms, int64(c.MaxDelayMs))) * time.Millisecond
}

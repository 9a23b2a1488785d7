package workflows

import (
	"fmt"
	"hash/crc32"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/activities"
	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/plan"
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
	Files     plan.Point `json:"files,omitzero"`
	NotBefore time.Time  `json:"notBefore,omitzero"`
}

// try returns the progress on the present codon.
func (r *run) try() *try {
	if id := r.now.At.String(); r.Carried.Try.Codon != id {
		r.Carried.Try = try{Codon: id, Attempt: 1}
	}
	return &r.Carried.Try
}

// failed seals a failed attempt and applies the codon's onFailure.
func (r *run) failed(ctx workflow.Context, in activities.SealInput) error {
	codon, f, t, now := r.codon(), in.Outcome.Failure, r.try(), workflow.Now(ctx)
	in.Next = r.now
	retry := false
	switch {
	case !f.ResetAt.IsZero() && f.ResetAt.Sub(now) <= maxQuotaWait:
		in.Wait = activities.Wait{Until: f.ResetAt, Reason: fmt.Sprintf(
			"Waiting until %s, when the provider's limit lifts; %s goes on then", f.ResetAt.UTC().Format("2006-01-02 15:04:05 MST"), r.now.At)}
	case codon.OnFailure == hank.Retry && f.Retriable && t.Retries < codon.Retry.MaxAttempts:
		retry = true
		delay := backoff(codon.Retry, t.Retries, f, r.Carried.Run+r.label(""))
		in.Wait = activities.Wait{Until: now.Add(delay), Charged: delay, Reason: fmt.Sprintf(
			"Retrying %s in %s (retry %d of %d)", r.now.At, delay.Round(10*time.Millisecond), t.Retries+1, codon.Retry.MaxAttempts)}
	case codon.OnFailure == hank.Ignore:
		in.Ignored, in.Next = true, r.after(in.Outcome)
	}
	if err := r.seal(ctx, in); err != nil || in.Ignored {
		return err
	}
	if in.Wait.Until.IsZero() {
		return activities.Refusal(fmt.Sprintf("%s failed%s: %s", r.now.At, afterRetries(t.Retries), f.Message))
	}

	t.Attempt++
	t.NotBefore = in.Wait.Until
	if retry {
		t.Retries++
	}
	if retry && in.Outcome.AgentStarted {
		// A conversation that got nowhere when it was continued may be the trouble itself.
		stuck := t.Continued && !in.Outcome.Progress
		if t.Continued = !stuck; stuck {
			t.Conversation++
		}
	}
	return nil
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
func backoff(c hank.RetryConfig, retries int, f *agent.Failure, seed string) time.Duration {
	ms := int64(c.DelayMs) << retries
	if f.RetryAfterMs != nil {
		ms = min(*f.RetryAfterMs, int64(c.MaxDelayMs))
	}
	ms += ms * int64(crc32.ChecksumIEEE([]byte(seed))%101) / 1000
	return time.Duration(min(ms, int64(c.MaxDelayMs))) * time.Millisecond
}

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

// remedy is what a run does about a failed attempt.
type remedy int

const (
	failRun remedy = iota
	// waitForQuota tries again when the provider's limit lifts, and uses no retry.
	waitForQuota
	// redoWork has work that was not accepted done again.
	redoWork
	retryLater
	askForRepair
	ignoreFailure
)

// chooseRemedy takes the first remedy that applies.
func chooseRemedy(step *plan.Step, sofar *attempts, outcome protocol.Outcome, now time.Time) remedy {
	failure := outcome.Failure
	switch {
	case !failure.ResetAt.IsZero() && failure.ResetAt.Sub(now) <= maxQuotaWait:
		return waitForQuota
	case outcome.NotAccepted && sofar.Refusals < *step.Accept:
		return redoWork
	case step.OnFailure == policy.Retry && failure.Retriable && sofar.Retries < step.Retry.MaxAttempts:
		return retryLater
	case step.OnFailure == policy.Block:
		return askForRepair
	case step.OnFailure == policy.Ignore:
		return ignoreFailure
	default:
		return failRun
	}
}

// handleFailure seals a failed attempt with the given type of checkpoint, and applies
// its remedy. The attempts change only after the seal, which belongs to the failed one.
func (r *run) handleFailure(ctx workflow.Context, checkpoint string, outcome protocol.Outcome) error {
	attempts := r.attempts()
	failure := outcome.Failure
	now := workflow.Now(ctx)
	remedy := chooseRemedy(r.step(), attempts, outcome, now)

	in := protocol.SealInput{Type: checkpoint, Outcome: outcome, Next: r.now}
	switch remedy {
	case waitForQuota:
		in.Wait = r.quotaWait(failure)
	case retryLater:
		in.Wait = r.retryWait(failure, now)
	case ignoreFailure:
		in.Ignored = true
		in.Next = r.doneState(outcome)
	}
	if err := r.seal(ctx, in); err != nil {
		return err
	}

	switch remedy {
	case waitForQuota:
		attempts.next(in.Wait.Until)
	case redoWork:
		attempts.redo(failure.Message)
	case retryLater:
		attempts.retry(in.Wait.Until, outcome)
	case askForRepair:
		attempts.Blocks++
		attempts.Worked = checkpoint != noCheckpoint
		r.ask(protocol.Question{Kind: event.Blocked, Message: failure.Message, StopOnly: attempts.Blocks > r.step().Repairs})
	case failRun:
		retries := afterRetries(attempts.Retries + attempts.Refusals)
		return protocol.FailRun(fmt.Sprintf("%s failed%s: %s", r.stepID(), retries, failure.Message))
	}
	return nil
}

func (r *run) quotaWait(failure *event.Failure) protocol.Wait {
	lifts := failure.ResetAt.UTC().Format("2006-01-02 15:04:05 MST")
	return protocol.Wait{
		Until:  failure.ResetAt,
		Reason: fmt.Sprintf("Waiting until %s, when the provider's limit lifts; %s goes on then", lifts, r.stepID()),
	}
}

func (r *run) retryWait(failure *event.Failure, now time.Time) protocol.Wait {
	config := r.step().Retry
	retries := r.attempts().Retries
	delay := backoff(config, retries, failure, r.carried.Run+r.label(""))
	rounded := delay.Round(10 * time.Millisecond)
	return protocol.Wait{
		Until:   now.Add(delay),
		Charged: delay,
		Reason:  fmt.Sprintf("Retrying %s in %s (retry %d of %d)", r.stepID(), rounded, retries+1, config.MaxAttempts),
	}
}

// backoff is the wait before a retry. Up to a tenth is added, so that runs which
// failed together do not all come back together. A seed keeps that the same in a replay.
func backoff(config policy.RetryConfig, retries int, failure *event.Failure, seed string) time.Duration {
	longest := int64(config.MaxDelayMs)
	ms := int64(config.DelayMs) << retries
	if failure.RetryAfterMs != nil {
		ms = min(*failure.RetryAfterMs, longest)
	}
	thousandths := int64(crc32.ChecksumIEEE([]byte(seed)) % 101)
	ms += ms * thousandths / 1000
	return time.Duration(min(ms, longest)) * time.Millisecond
}

func afterRetries(n int) string {
	switch n {
	case 0:
		return ""
	case 1:
		return " after 1 retry"
	default:
		return fmt.Sprintf(" after %d retries", n)
	}
}

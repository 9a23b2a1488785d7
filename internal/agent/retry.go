package agent

import (
	"context"
	"fmt"
	"time"

	"github.com/hankloom/hankloom/internal/plan/event"
)

// Only a hiccup is retried in a session. Longer waits belong to the workflow, where they survive a crash.
var retryWaits = []time.Duration{500 * time.Millisecond, 1500 * time.Millisecond}

const maxRetryWait = 5 * time.Second

// AwaitRetry returns nil when a failed model call may be made again, and
// otherwise what ends the session. The first try is 0.
func AwaitRetry(ctx context.Context, obs Observer, f *event.Failure, try int) error {
	if !f.Retriable || !f.ResetAt.IsZero() || try == len(retryWaits) {
		return f
	}
	wait := retryWaits[try]
	if f.RetryAfterMs != nil {
		wait = time.Duration(*f.RetryAfterMs) * time.Millisecond
	}
	if wait > maxRetryWait {
		return f
	}
	if err := obs.Noted(fmt.Sprintf("retry %d of %d in %s: %s", try+1, len(retryWaits), wait, f.Message)); err != nil {
		return err
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

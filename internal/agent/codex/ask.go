package codex

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/hankloom/hankloom/internal/agent"
)

// Only a hiccup is retried here. Longer waits belong to the workflow, where they survive a crash.
var retryWaits = []time.Duration{500 * time.Millisecond, 1500 * time.Millisecond}

const maxRetryWait = 5 * time.Second

// ask calls the model until it replies, and charges each call whose usage is known.
func (s *session) ask(ctx context.Context, req request) (id string, r reply, err error) {
	for try := 0; ; try++ {
		var failure *agent.Failure
		r, failure, err = s.api.call(ctx, req)
		// Our own id: not every provider gives a new one each time.
		if id = uuid.NewString(); r.usage != nil {
			if err := s.obs.Called(agent.Call{ID: id, Tokens: r.usage.tokens()}); err != nil {
				return id, r, err
			}
		}
		if failure == nil {
			return id, r, err
		}
		wait, ok := retryWait(failure, try)
		if !ok {
			return id, r, failure
		}
		if err := s.obs.Noted(fmt.Sprintf("retry %d of %d in %s: %s", try+1, len(retryWaits), wait, failure.Message)); err != nil {
			return id, r, err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return id, r, context.Cause(ctx)
		}
	}
}

func retryWait(f *agent.Failure, try int) (time.Duration, bool) {
	if !f.Retriable || !f.ResetAt.IsZero() || try == len(retryWaits) {
		return 0, false
	}
	wait := retryWaits[try]
	if f.RetryAfterMs != nil {
		wait = time.Duration(*f.RetryAfterMs) * time.Millisecond
	}
	return wait, wait <= maxRetryWait
}

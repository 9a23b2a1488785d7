package builtin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/agent/builtin/llm"
)

// Only a hiccup is retried here. Longer waits belong to the workflow, where they survive a crash.
var retryWaits = []time.Duration{500 * time.Millisecond, 1500 * time.Millisecond}

const maxRetryWait = 5 * time.Second

// ask returns a reply that has yet to be charged; it charges failed calls itself.
func (s *session) ask(ctx context.Context, prompt llm.Prompt) (llm.Reply, error) {
	for try := 0; ; try++ {
		reply, err := s.call(ctx, prompt)
		if err == nil {
			return reply, nil
		}
		if err := s.charge(reply); err != nil {
			return llm.Reply{}, err
		}
		raw, ok := errors.AsType[*llm.Error](err)
		if !ok {
			return llm.Reply{}, err
		}
		failure := agent.Classify(raw.Evidence)
		wait, ok := retryWait(failure, try)
		if !ok {
			return llm.Reply{}, failure
		}
		if err := s.obs.Noted(fmt.Sprintf("retry %d of %d in %s: %s", try+1, len(retryWaits), wait, failure.Message)); err != nil {
			return llm.Reply{}, err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return llm.Reply{}, context.Cause(ctx)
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

// call makes one model call under the idle timer.
func (s *session) call(ctx context.Context, prompt llm.Prompt) (llm.Reply, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(s.idle, func() { cancel(agent.IdleFailure(s.idle)) })
	defer timer.Stop()

	reply, err := s.model.Complete(ctx, prompt, func() { timer.Reset(s.idle) })
	// Our own id: not every provider gives one, or a new one each time.
	reply.CallID = uuid.NewString()
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return reply, err
}

func (s *session) charge(reply llm.Reply) error {
	if reply.Usage == nil {
		return nil
	}
	return s.obs.Called(agent.Call{ID: reply.CallID, Tokens: *reply.Usage})
}

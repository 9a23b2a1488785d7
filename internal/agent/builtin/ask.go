package builtin

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/agent/builtin/llm"
	"github.com/hankloom/hankloom/internal/sys/awake"
)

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
		if err := agent.AwaitRetry(ctx, s.obs, agent.Classify(raw.Evidence), try); err != nil {
			return llm.Reply{}, err
		}
	}
}

// call makes one model call under the idle timer.
func (s *session) call(ctx context.Context, prompt llm.Prompt) (llm.Reply, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := awake.AfterFunc(s.idle, func() { cancel(agent.IdleFailure(s.idle)) })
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

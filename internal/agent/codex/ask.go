package codex

import (
	"context"

	"github.com/google/uuid"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/plan/event"
)

// ask calls the model until it replies, and charges each call whose usage is known.
func (s *session) ask(ctx context.Context, req request) (id string, r reply, err error) {
	for try := 0; ; try++ {
		var failure *event.Failure
		r, failure, err = s.api.call(ctx, req)
		// Our own id: not every provider gives a new one each time.
		id = uuid.NewString()
		if r.usage != nil {
			if err := s.obs.Called(agent.Call{ID: id, Tokens: r.usage.tokens()}); err != nil {
				return id, r, err
			}
		}
		if failure == nil {
			return id, r, err
		}
		if err := agent.AwaitRetry(ctx, s.obs, failure, try); err != nil {
			return id, r, err
		}
	}
}

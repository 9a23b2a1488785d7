package control

import (
	"context"
	"errors"
	"fmt"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
)

// Step closes jobs, and takes a local execution as far as it goes without a
// person. The jobs in its outcome count as handed out from then on.
func (c *Control) Step(ctx context.Context, found execution.Found, closings []api.Answer, w Watcher) (*Outcome, error) {
	if found.Meta.Pooled() {
		return nil, fmt.Errorf("the execution %s is on a pool, whose workers drive it; \"hankloom attach\" watches it", found.Meta.ID)
	}
	for _, closing := range closings {
		if err := c.answerStopped(ctx, found, closing); err != nil {
			return nil, err
		}
	}
	outcome, err := c.Run(ctx, Request{Dir: string(found.Dir), Options: execution.Options{Rehearse: found.Meta.Options.Rehearse}}, w)
	if err != nil || outcome.State != Asking {
		return outcome, err
	}
	h, err := c.lockAndHold(found, "step")
	if err != nil {
		return nil, err
	}
	err = h.record.Update(func(t *record.Current) {
		for _, q := range t.Questions {
			q.HandedOut = q.Kind == event.Job
			t.Ask(q)
		}
	})
	return outcome, errors.Join(err, h.close())
}

package control

import (
	"context"
	"errors"
	"fmt"

	"github.com/hankloom/hankloom/api"
)

// Step implements Execution.
func (e *attached) Step(ctx context.Context, closings []api.Answer, w Watcher) (Status, error) {
	for _, answer := range closings {
		err := e.keepAnswer(ctx, answer)
		if errors.Is(err, ErrRepeated) {
			e.control.noticef("The job %s has been closed in this way already", answer.ID)
			continue
		}
		if err != nil {
			return Status{}, err
		}
	}
	run, err := e.control.startRun(ctx, Request{}.Resuming(e), false)
	if err != nil {
		return Status{}, err
	}
	outcome := run.Watch(ctx, w)
	if outcome.Err != nil {
		return Status{}, outcome.Err
	}
	if outcome.State == Asking {
		if err := e.handOutJobs(); err != nil {
			return Status{}, err
		}
	}
	return outcome.Status, nil
}

func (e *attached) handOutJobs() (err error) {
	l, err := e.control.lock(e.found, "step")
	if err != nil {
		return err
	}
	defer closing(l, &err)
	return l.Record.HandOutJobs()
}

// Step implements Execution.
func (e *pooled) Step(context.Context, []api.Answer, Watcher) (Status, error) {
	return Status{}, fmt.Errorf("the execution %s is on a pool, whose workers drive it; \"hankloom attach\" watches it", e.found.Meta.ID)
}

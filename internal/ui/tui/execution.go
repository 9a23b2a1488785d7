package tui

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
)

// lookTime is how long the screen waits for a pool before it reports that it is away.
const lookTime = 30 * time.Second

// adapter gives the screen an execution in the form that it needs: orders with
// nothing to return, and a hank that it can read without waiting.
type adapter struct {
	control.Execution
	// bundle is the one in force as of the last Status.
	bundle atomic.Pointer[bundle.Bundle]
}

// Adapt readies an execution for Run.
func Adapt(e control.Execution) Execution {
	a := &adapter{Execution: e}
	a.bundle.Store(&bundle.Bundle{Hank: &hank.Hank{}})
	return a
}

func (a *adapter) Hosted() bool     { return a.Info().Hosted }
func (a *adapter) Hank() *hank.Hank { return a.bundle.Load().Hank }
func (a *adapter) Plan() plan.Step  { return a.bundle.Load().Plan() }

func (a *adapter) Status(ctx context.Context) (control.Status, error) {
	look, cancel := context.WithTimeout(ctx, lookTime)
	defer cancel()
	status, err := a.Execution.Status(look)
	if err != nil {
		return control.Status{}, err
	}
	b, err := a.Bundle(ctx)
	if err != nil {
		return control.Status{}, err
	}
	a.bundle.Store(b)
	return status, nil
}

func (a *adapter) Events(ctx context.Context, afterSeq int64, each func(event.Event)) error {
	return a.Execution.Events(ctx, control.Span{After: afterSeq, Until: control.UntilCancelled}, each)
}

func (a *adapter) Resume(ctx context.Context) error {
	return a.Execution.Resume(ctx, control.Request{})
}

func (a *adapter) ForceStop(ctx context.Context) error { return a.Cancel(ctx) }

func (a *adapter) Skip(ctx context.Context) error {
	_, err := a.Execution.Skip(ctx)
	return err
}

func (a *adapter) Rollback(ctx context.Context, point string, restart bool) error {
	_, err := a.Execution.Rollback(ctx, control.Rollback{Point: point, GoOn: restart})
	return err
}

func (a *adapter) Answer(ctx context.Context, answer api.Answer) error {
	_, err := a.Execution.Answer(ctx, answer)
	return err
}

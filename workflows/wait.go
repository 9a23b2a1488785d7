package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/api"
)

// await waits until done, and reads signals meanwhile. It fails only if the run is cancelled.
func (r *run) await(ctx workflow.Context, done func() bool) error {
	for {
		r.readSignals(ctx)
		if done() {
			return ctx.Err()
		}
		err := workflow.Await(ctx, func() bool { return done() || hasSignals(ctx) })
		if err != nil {
			return err
		}
	}
}

// awaitUnlessSteered is await that ends with errSteered if a person wants something else.
func (r *run) awaitUnlessSteered(ctx workflow.Context, done func() bool) error {
	err := r.await(ctx, func() bool { return done() || r.mustWake() })
	if err != nil {
		return err
	}
	if r.mustWake() {
		return errSteered
	}
	return nil
}

// startTimer starts a timer that outlives any restart, and that the Temporal UI shows with a label.
func startTimer(ctx workflow.Context, duration time.Duration, label string) (workflow.Future, workflow.CancelFunc) {
	ctx, stop := workflow.WithCancel(ctx)
	return workflow.NewTimerWithOptions(ctx, duration, workflow.TimerOptions{Summary: summary(label)}), stop
}

// awaitNextAttempt sleeps until the step's attempt is due.
func (r *run) awaitNextAttempt(ctx workflow.Context) error {
	if !r.hasAttempts() {
		return nil
	}
	attempts := r.attempts()
	if wait := attempts.NotBefore.Sub(workflow.Now(ctx)); wait > 0 {
		if err := r.sleep(ctx, wait); err != nil {
			return err
		}
	}
	attempts.NotBefore = time.Time{}
	return nil
}

func (r *run) sleep(ctx workflow.Context, wait time.Duration) error {
	r.show(ctx, api.Waiting)
	timer, stop := startTimer(ctx, wait, r.label("waiting"))
	defer stop()
	if err := r.awaitUnlessSteered(ctx, timer.IsReady); err != nil {
		return err
	}
	r.show(ctx, api.Running)
	if wait > time.Minute {
		r.confirmWorker(ctx)
	}
	return nil
}

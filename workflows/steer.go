package workflows

import (
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/hank/steptype"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// Names of signals. Pause, Resume and Skip are updates too.
const ()

// errSteered ends a step so that a person's wish can be heeded.
var errSteered = errors.New("steered")

// wishes are what people have asked for, and the run has not yet done.
type wishes struct {
	Hold *bool `json:"hold,omitempty"`
	// Skip is the run-time id of a codon.
	Skip string `json:"skip,omitempty"`
	// Answers are to the present step's question. The first counts.
	Answers []api.Answer `json:"answers,omitempty"`
}

func (r *run) listen(ctx workflow.Context) error {
	hold := func(on bool) func(workflow.Context) error {
		return func(workflow.Context) error {
			r.Carried.Wishes.Hold = &on
			return nil
		}
	}
	skip := func(workflow.Context) (string, error) {
		r.Carried.Wishes.Skip = r.now.At.String()
		return r.Carried.Wishes.Skip, nil
	}
	return errors.Join(
		workflow.SetQueryHandler(ctx, api.StatusQuery, r.status),
		workflow.SetUpdateHandler(ctx, api.Pause, hold(true)),
		workflow.SetUpdateHandler(ctx, api.Resume, hold(false)),
		workflow.SetUpdateHandlerWithOptions(ctx, api.Skip, skip, workflow.UpdateHandlerOptions{Validator: r.checkSkip}),
		r.listenForAnswers(ctx),
	)
}

func (r *run) checkSkip() error {
	switch {
	case r.now.Owes():
		return fmt.Errorf("%s is sealed and owes its gate or its outputs, which cannot be skipped", r.now.At)
	case len(r.now.At) == 0 || r.now.Sealed() || r.plan.Path(r.now.At) == nil:
		return errors.New("no codon is running")
	case r.current().Type == steptype.Approval:
		return fmt.Errorf("%s is an approval, which cannot be skipped; approve or reject it", r.now.At)
	case len(r.current().Steps) > 0:
		return fmt.Errorf("%s is a %s step, which cannot be skipped; skip a codon in its branch's own workflow", r.now.At, r.current().Type)
	}
	return nil
}

func signalled(ctx workflow.Context) bool { return workflow.GetSignalChannel(ctx, orders).Len() > 0 }

// readSignals turns signals into wishes. One that asks the impossible is dropped.
func (r *run) readSignals(ctx workflow.Context) {
	for o := (order{}); workflow.GetSignalChannel(ctx, orders).ReceiveAsync(&o); o = (order{}) {
		switch o.Name {
		case api.Pause, api.Resume:
			r.Carried.Wishes.Hold = new(o.Name == api.Pause)
		case protocol.Stepwise, protocol.Autostart:
			r.Carried.Stepwise, r.Carried.Stepped = o.Name == protocol.Stepwise, false
		case protocol.Amended:
			r.amendments++
		case api.Skip:
			if r.checkSkip() == nil {
				r.Carried.Wishes.Skip = r.now.At.String()
			}
		case branchNews:
			if r.fan != nil {
				r.fan.hear(o.News)
			}
		default:
			_ = r.takeAnswer(o.Answer)
		}
	}
}

func (r *run) mustHold() bool {
	return r.Carried.Wishes.Hold != nil && *r.Carried.Wishes.Hold != r.held
}

func (r *run) mustSkip() bool {
	return r.Carried.Wishes.Skip == r.now.At.String() && r.checkSkip() == nil
}

func (r *run) steered() bool { return r.mustHold() || r.mustSkip() }

func (r *run) mustLoad() bool { return r.loaded != r.amendments }

// woken reports whether a wait must end for something other than what it waits for.
func (r *run) woken() bool { return r.steered() || r.mustLoad() }

// interrupted reports whether the running activity is no longer wanted.
func (r *run) interrupted() bool {
	return (r.steerable && r.steered()) || (r.tending && (r.mustHold() || r.fan.over || r.fan.idle() || r.hasNews()))
}

// await waits for done, reading signals meanwhile. With a timer it gives up when that fires.
func (r *run) await(ctx workflow.Context, timer workflow.Future, done func() bool) error {
	over := func() bool { return done() || (timer != nil && timer.IsReady()) }
	for r.readSignals(ctx); !over(); r.readSignals(ctx) {
		if err := workflow.Await(ctx, func() bool { return over() || signalled(ctx) }); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// hold records a pause or its end.
func (r *run) hold(ctx workflow.Context) error {
	wish, label := r.Carried.Wishes.Hold, api.Resume
	if *wish {
		label = api.Pause
	} else {
		r.confirmPlace(ctx)
	}
	if r.Carried.Branch != nil { // the run's own workflow has recorded it
		if r.held = *wish; r.held && r.Carried.Queue != "" {
			return r.callTend(ctx, label, true)
		}
		return nil
	}
	held, err := call(ctx, r, protocol.SetPaused, label, func(job protocol.StepRef) protocol.SetPausedInput {
		return protocol.SetPausedInput{StepRef: protocol.StepRef{Execution: job.Execution, Run: job.Run, Bundle: job.Bundle}, Paused: *wish}
	})
	if err == nil {
		r.held = held
	}
	return err
}

// skip seals the codon's files as they lie, and exports nothing.
func (r *run) skip(ctx workflow.Context) error {
	err := r.seal(ctx, protocol.SealInput{Type: event.SkippedCheckpoint, Next: r.after(protocol.Outcome{})})
	if err == nil {
		r.Carried.Wishes.Skip, r.Carried.Wishes.Answers, r.Carried.Try.Question = "", nil, nil
	}
	return err
}

// awaitTry sleeps until the next attempt is due, on a timer that outlives any restart.
func (r *run) awaitTry(ctx workflow.Context) error {
	if r.Carried.Try.Codon != r.now.At.String() {
		return nil
	}
	if wait := r.try().NotBefore.Sub(workflow.Now(ctx)); wait > 0 {
		r.show(ctx, "waiting")
		ticking, cancel := workflow.WithCancel(ctx)
		defer cancel()
		timer := workflow.NewTimerWithOptions(ticking, wait, workflow.TimerOptions{Summary: summary(r.label("waiting"))})
		if err := r.await(ctx, timer, r.woken); err != nil {
			return err
		} else if r.woken() {
			return errSteered
		}
		r.show(ctx, event.Running)
		if wait > time.Minute {
			r.confirmPlace(ctx)
		}
	}
	r.try().NotBefore = time.Time{}
	return nil
}

package workflows

import (
	"errors"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/hank/steptype"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// pending is what people have asked for, and the run has not yet done.
type pending struct {
	// Pause is true for a pause, false for a resume, and nil for neither.
	Pause *bool `json:"hold,omitempty"`
	// Skip is the run-time id of a codon.
	Skip string `json:"skip,omitempty"`
	// Answers are to the present step's question. The first counts.
	Answers []api.Answer `json:"answers,omitempty"`
}

// steering is what people have done to a run, and its branches must hear of too.
type steering struct {
	// paused is set while the record says that the run is paused.
	paused bool
	// amendments counts the Amended signals, and amendmentsLoaded those that came before the last load.
	amendments       int
	amendmentsLoaded int
}

func (s *steering) mustLoad() bool { return s.amendmentsLoaded != s.amendments }

// mustTogglePause reports whether a running run is to pause, or a paused one to resume.
func (r *run) mustTogglePause() bool {
	wanted := r.carried.Pending.Pause
	return wanted != nil && *wanted != r.steering.paused
}

func (r *run) mustSkip() bool { return r.carried.Pending.Skip == r.stepID() && r.checkSkip() == nil }

// mustWake reports whether a wait must end for something other than what it waits for.
func (r *run) mustWake() bool { return r.mustTogglePause() || r.mustSkip() || r.steering.mustLoad() }

// togglePause records a pause or its end.
func (r *run) togglePause(ctx workflow.Context) error {
	pause := *r.carried.Pending.Pause
	label := api.Pause
	if !pause {
		label = api.Resume
		r.confirmWorker(ctx)
	}
	if r.isBranch() {
		// The run's own workflow has recorded it. A branch has only a slot to give up.
		r.steering.paused = pause
		if pause && r.carried.Queue != "" {
			return r.rest(ctx, label)
		}
		return nil
	}

	paused, err := runWithFailover(ctx, r, protocol.SetPaused, toItsEnd, label, func(ref protocol.StepRef) protocol.SetPausedInput {
		wholeRun := protocol.StepRef{Execution: ref.Execution, Run: ref.Run, Bundle: ref.Bundle}
		return protocol.SetPausedInput{StepRef: wholeRun, Paused: pause}
	})
	if err != nil {
		return err
	}
	r.steering.paused = paused
	return nil
}

// checkSkip says why the present step cannot be skipped, if it cannot.
func (r *run) checkSkip() error {
	switch {
	case r.now.Owes():
		return fmt.Errorf("%s is sealed and owes its gate or its outputs, which cannot be skipped", r.stepID())
	case len(r.now.At) == 0 || r.now.Sealed() || r.plan.Path(r.now.At) == nil:
		return errors.New("no codon is running")
	case r.step().Type == steptype.Approval:
		return fmt.Errorf("%s is an approval, which cannot be skipped; approve or reject it", r.stepID())
	case steptype.Of(r.step().Type).Contains:
		return fmt.Errorf("%s is a %s step, which cannot be skipped; skip a codon in its branch's own workflow",
			r.stepID(), r.step().Type)
	default:
		return nil
	}
}

// skip seals the codon's files as they lie, and exports nothing.
func (r *run) skip(ctx workflow.Context) error {
	err := r.seal(ctx, protocol.SealInput{Type: event.SkippedCheckpoint, Next: r.doneState(protocol.Outcome{})})
	if err != nil {
		return err
	}
	r.carried.Pending.Skip = ""
	r.carried.Pending.Answers = nil
	r.carried.Attempts.Question = nil
	return nil
}

package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// gate runs the commands before the next group of outputs. If one fails the run
// fails, and the gate is still owed.
func (r *run) gate(ctx workflow.Context) error {
	passed := r.now
	passed.Stage = plan.ExportOwed
	files, err := longWork(ctx, r, protocol.Gate, r.outputLabel(), r.outputInput(passed))
	if err == nil {
		r.advance(passed, files)
	}
	return err
}

func (r *run) export(ctx workflow.Context) error {
	next := r.now.Owing(r.current(), r.now.Group+1)
	_, err := work(ctx, r, protocol.Export, r.outputLabel(), r.outputInput(next))
	if err == nil {
		r.advance(next, next.Files)
	}
	return err
}

// flush lets the codon's sentinels act on its end, before any output leaves.
func (r *run) flush(ctx workflow.Context) error {
	return r.change(ctx, protocol.Sentinels, r.now.Owing(r.current(), 0))
}

func (r *run) archive(ctx workflow.Context) error {
	done := r.now
	done.Stage = plan.Done
	return r.change(ctx, protocol.Archive, done)
}

// change calls an activity that changes a sealed step's files, and goes on from those.
func (r *run) change(ctx workflow.Context, fn protocol.Activity[protocol.StepInput, plan.Point], next plan.State) error {
	files, err := work(ctx, r, fn, r.label(""), func(job protocol.StepRef) protocol.StepInput { return protocol.StepInput{StepRef: job, Next: next} })
	if err == nil {
		r.advance(next, files)
	}
	return err
}

func (r *run) outputInput(next plan.State) func(protocol.StepRef) protocol.OutputInput {
	return func(job protocol.StepRef) protocol.OutputInput {
		return protocol.OutputInput{StepRef: job, Group: r.now.Group, Next: next}
	}
}

func (r *run) outputLabel() string {
	if groups := len(r.current().Gated); groups > 1 {
		return r.label(fmt.Sprintf("outputs %d of %d", r.now.Group+1, groups))
	}
	return r.label("")
}

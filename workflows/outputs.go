package workflows

import (
	"context"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/activities"
	"github.com/hankloom/hankloom/internal/plan"
)

// gate runs the commands before the next group of outputs. If one fails the run
// fails, and the gate is still owed.
func (r *run) gate(ctx workflow.Context) error {
	passed := r.now
	passed.Stage = plan.ExportOwed
	files, err := longWork(ctx, r, a.Gate, r.outputLabel(), r.outputInput(passed))
	if err == nil {
		r.advance(passed, files)
	}
	return err
}

func (r *run) export(ctx workflow.Context) error {
	next := r.now.Owing(r.current(), r.now.Group+1)
	_, err := work(ctx, r, a.Export, r.outputLabel(), r.outputInput(next))
	if err == nil {
		r.advance(next, next.Files)
	}
	return err
}

// flush lets the codon's sentinels act on its end, before any output leaves.
func (r *run) flush(ctx workflow.Context) error {
	return r.change(ctx, a.Sentinels, r.now.Owing(r.current(), 0))
}

func (r *run) archive(ctx workflow.Context) error {
	done := r.now
	done.Stage = plan.Done
	return r.change(ctx, a.Archive, done)
}

// change calls an activity that changes a sealed step's files, and goes on from those.
func (r *run) change(ctx workflow.Context, fn func(context.Context, activities.StepInput) (plan.Point, error), next plan.State) error {
	files, err := work(ctx, r, fn, r.label(""), func(job activities.Job) activities.StepInput { return activities.StepInput{Job: job, Next: next} })
	if err == nil {
		r.advance(next, files)
	}
	return err
}

func (r *run) outputInput(next plan.State) func(activities.Job) activities.OutputInput {
	return func(job activities.Job) activities.OutputInput {
		return activities.OutputInput{Job: job, Group: r.now.Group, Next: next}
	}
}

func (r *run) outputLabel() string {
	if groups := len(r.current().Gated); groups > 1 {
		return r.label(fmt.Sprintf("outputs %d of %d", r.now.Group+1, groups))
	}
	return r.label("")
}

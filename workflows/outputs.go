package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// flushSentinels lets the codon's sentinels act on its end, before any output leaves.
func (r *run) flushSentinels(ctx workflow.Context) error {
	next := r.now.Owing(r.step(), 0)
	files, err := runOnWorkspace(ctx, r, protocol.Sentinels, r.label(""), stepInput(next))
	if err != nil {
		return err
	}
	r.advance(next, files)
	return nil
}

// gate runs the commands before the next group of outputs. If one fails the run
// fails, and the gate is still owed.
func (r *run) gate(ctx workflow.Context) error {
	next := r.now
	next.Stage = plan.ExportOwed
	files, err := runInterruptible(ctx, r, protocol.Gate, r.outputLabel(), outputInput(r.now.Group, next))
	if err != nil {
		return err
	}
	r.advance(next, files)
	return nil
}

// export copies the next group of outputs.
func (r *run) export(ctx workflow.Context) error {
	next := r.now.Owing(r.step(), r.now.Group+1)
	_, err := runOnWorkspace(ctx, r, protocol.Export, r.outputLabel(), outputInput(r.now.Group, next))
	if err != nil {
		return err
	}
	r.advance(next, next.Files)
	return nil
}

// archive moves the step's archiveOnSuccess files out of the workspace.
func (r *run) archive(ctx workflow.Context) error {
	next := r.now
	next.Stage = plan.Done
	files, err := runOnWorkspace(ctx, r, protocol.Archive, r.label(""), stepInput(next))
	if err != nil {
		return err
	}
	r.advance(next, files)
	return nil
}

func outputInput(group int, next plan.State) func(protocol.StepRef) protocol.OutputInput {
	return func(ref protocol.StepRef) protocol.OutputInput {
		return protocol.OutputInput{StepRef: ref, Group: group, Next: next}
	}
}

func (r *run) outputLabel() string {
	if groups := len(r.step().Gated); groups > 1 {
		return r.label(fmt.Sprintf("outputs %d of %d", r.now.Group+1, groups))
	}
	return r.label("")
}

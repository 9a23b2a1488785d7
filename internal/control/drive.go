package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution/edits"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/pool/upload"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
	"github.com/hankloom/hankloom/internal/temporal/dial"
	"github.com/hankloom/hankloom/worker"
	"github.com/hankloom/hankloom/workflows"
)

// workflowTaskTimeout is how long a workflow task that was lost in a crash holds up the resume.
const workflowTaskTimeout = 3 * time.Second

// openWorkflow returns the workflow to go on with, or nil if a new one has to
// start from the last seal.
func (h *held) openWorkflow(ctx context.Context) (*dial.Description, error) {
	t := h.record.Current()
	newest, err := dial.Describe(ctx, h.client, h.Meta.ID, "")
	if err != nil || t.Rewind != nil || (t.Run != "" && t.Owner == "") {
		return nil, err
	}
	trusted := true
	if t.Owner != "" {
		owner, err := dial.Describe(ctx, h.client, h.Meta.ID, t.Owner)
		if err != nil {
			return nil, err
		}
		// A database from a backup is behind the record, and would repeat sealed work.
		// An activity's id is the number of the event that scheduled it.
		sealedAt, _ := strconv.ParseInt(t.Head.Activity, 10, 64)
		trusted = owner != nil && (t.Head.Owner != t.Owner || owner.GetWorkflowExecutionInfo().GetHistoryLength() >= sealedAt)
	}
	switch {
	case t.Ended != "" && !dial.IsRunning(newest):
	case !trusted:
		h.Notice("Temporal no longer has this run's history, so it goes on from its last seal")
	case dial.IsRunning(newest):
		return newest, nil
	}
	return nil, nil
}

// pace is how a workflow is to go.
type pace struct {
	// stepwise has it pause after each step, and hold before the first.
	stepwise, hold bool
}

// begin sets a workflow going. The function that it returns stops the worker in
// order, and adds what goes wrong in that to how the workflow ended.
func (h *held) begin(ctx context.Context, open *dial.Description, amended bool, p pace) (stop func(ended error) error, err error) {
	before := h.record.Current()
	if !p.hold || !before.Paused { // the end of a pause keeps the edits made during it
		notice, err := edits.Keep(ctx, h.repo, h.record)
		if err != nil {
			return nil, err
		}
		h.noticeIf(notice)
	} else if err := edits.Mark(ctx, h.repo, h.record); err != nil {
		return nil, err
	}
	if open != nil {
		err = h.takeOver(ctx, open, amended)
	} else {
		err = h.startWorkflow(ctx)
	}
	if err == nil {
		err = h.setPace(ctx, p, open != nil || before.Rewind != nil || before.Paused)
	}
	if err != nil {
		return nil, err
	}
	stopWorker, err := worker.StartLocal(h.client, h.handle, h.Environ, h.fault)
	if err != nil {
		return nil, err
	}
	return func(ended error) error {
		err := errors.Join(ended, stopWorker())
		return cmp.Or(err, edits.Mark(context.WithoutCancel(ctx), h.repo, h.record))
	}, nil
}

// setPace comes before the worker starts. A workflow with a past may remember another pace.
func (h *held) setPace(ctx context.Context, p pace, hasPast bool) (err error) {
	if p.stepwise {
		err = h.signal(ctx, protocol.Stepwise)
	} else if hasPast {
		err = h.signal(ctx, protocol.Autostart)
	}
	switch {
	case err != nil:
		return err
	case p.hold:
		return h.signal(ctx, api.Pause)
	case hasPast:
		return h.signal(ctx, api.Resume)
	}
	return nil
}

func (h *held) takeOver(ctx context.Context, open *dial.Description, amended bool) error {
	message := "Resuming where the run was stopped"
	if h.lock.Crashed {
		message = "Resuming after a crash"
	}
	if until := h.record.Current().WaitUntil; time.Until(until) > time.Second && !amended {
		message += "; its next attempt is due at " + until.Local().Format(time.DateTime)
	}
	if err := h.record.Emit(event.Info{Message: message}); err != nil {
		return err
	}
	if err := h.sendAnswers(ctx); err != nil {
		return err
	}
	if amended || unowned(open, h.record.Current()) {
		if err := h.signal(ctx, protocol.Amended); err != nil {
			return err
		}
	}
	return worker.TakeOver(ctx, h.client, open, protocol.Heartbeat{Calls: h.record.Total().Calls, Orderly: !h.lock.Crashed})
}

// unowned reports whether an open workflow has yet to load. One that was reset into a wait does not know that it must.
func unowned(d *dial.Description, t record.Current) bool {
	return dial.IsRunning(d) && t.Owner != "" && d.GetWorkflowExecutionInfo().GetExecution().GetRunId() != t.Owner
}

func startOptions(name, id, taskQueue string) client.StartWorkflowOptions {
	return client.StartWorkflowOptions{
		ID: id, TaskQueue: taskQueue, WorkflowTaskTimeout: workflowTaskTimeout, StaticSummary: excerpt.Markdown(excerpt.Line(name, 100)),
	}
}

// startWorkflow goes on from the timeline's head: by a Reset after a rollback,
// while the history is there, and otherwise as a new workflow.
func (h *held) startWorkflow(ctx context.Context) error {
	t := h.record.Current()
	if t.Rewind != nil {
		if reset, err := h.resetTo(ctx, t.Head); reset || err != nil {
			return err
		}
	}
	options := startOptions(h.Meta.Name, h.Meta.ID, cmp.Or(h.Meta.TaskQueue, api.TaskQueue))
	options.WorkflowIDConflictPolicy = enumspb.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING
	in := workflows.Input{Execution: h.Meta.ID, Local: true, Head: t.Head.State}
	if h.Meta.Pooled() {
		last, _, err := h.pool.describe(ctx, h.Meta)
		if err != nil {
			return err
		}
		in.Execution, in.Local = h.Meta.Key, false
		options.Memo = map[string]any{upload.KeyMemo: h.Meta.Key, contentMemo: dial.Memo(last, contentMemo)}
	}
	_, err := h.client.ExecuteWorkflow(ctx, options, api.WorkflowType, in)
	if err != nil {
		return fmt.Errorf("start the workflow: %w", err)
	}
	return nil
}

// await returns nil when the workflow has closed, however it did, or ctx has ended.
func (h *held) await(ctx context.Context, warn func(problem string)) error {
	ctx, cancel := context.WithCancel(ctx)
	closed := make(chan error, 1)
	var waiting sync.WaitGroup
	waiting.Go(func() { closed <- h.awaitClose(ctx) })
	defer waiting.Wait()
	defer cancel()
	tick := time.NewTicker(5 * time.Second)
	defer tick.Stop()
	for {
		select {
		case err := <-h.faults:
			return err
		case <-ctx.Done():
			return nil
		case err := <-closed:
			if ctx.Err() != nil {
				return nil
			}
			return err
		case <-tick.C:
			d, _ := dial.Describe(ctx, h.client, h.Meta.ID, "") // the next tick asks again
			if problem := stuck(d, h.Found); problem != "" {
				warn(problem)
			} else if unowned(d, h.record.Current()) && d.GetPendingWorkflowTask() == nil { // a signal would set a failing task's count back
				_ = h.signal(ctx, protocol.Amended) // the next tick tries again
			}
		}
	}
}

func (h *held) awaitClose(ctx context.Context) error {
	for {
		ended := h.client.GetWorkflow(ctx, h.Meta.ID, "").Get(ctx, nil)
		// A Reset closes one run and opens another.
		newest, err := dial.Describe(ctx, h.client, h.Meta.ID, "")
		switch {
		case err != nil:
			return err
		case dial.IsRunning(newest):
			continue
		case ended == nil || h.record.Current().Ended != "":
			return nil
		case temporal.IsTerminatedError(ended):
			return errors.New("the workflow was terminated from outside")
		}
		return ended
	}
}

package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/hankloom/hankloom/activities"
	"github.com/hankloom/hankloom/internal/cluster"
	"github.com/hankloom/hankloom/internal/edits"
	"github.com/hankloom/hankloom/internal/event"
	"github.com/hankloom/hankloom/internal/excerpt"
	"github.com/hankloom/hankloom/internal/ticket"
	"github.com/hankloom/hankloom/worker"
	"github.com/hankloom/hankloom/workflows"
)

// workflowTaskTimeout is how long a workflow task that was lost in a crash holds up the resume.
const workflowTaskTimeout = 3 * time.Second

// openWorkflow returns the workflow to go on with, or nil if a new one has to
// start from the last seal.
func (h *held) openWorkflow(ctx context.Context) (*cluster.Description, error) {
	t := h.record.Timeline()
	newest, err := cluster.Describe(ctx, h.client, h.Meta.ID, "")
	if err != nil || t.Rewind != nil || (t.Run != "" && t.Owner == "") {
		return nil, err
	}
	trusted := true
	if t.Owner != "" {
		owner, err := cluster.Describe(ctx, h.client, h.Meta.ID, t.Owner)
		if err != nil {
			return nil, err
		}
		// A database from a backup is behind the record, and would repeat sealed work.
		// An activity's id is the number of the event that scheduled it.
		sealedAt, _ := strconv.ParseInt(t.Head.Activity, 10, 64)
		trusted = owner != nil && (t.Head.Owner != t.Owner || owner.GetWorkflowExecutionInfo().GetHistoryLength() >= sealedAt)
	}
	switch {
	case t.Ended != "" && !cluster.IsRunning(newest):
	case !trusted:
		h.Notice("Temporal no longer has this run's history, so it goes on from its last seal")
	case cluster.IsRunning(newest):
		return newest, nil
	}
	return nil, nil
}

// drive runs the workflow until it closes, ctx ends, the machine has a fault or,
// without wait, only a person can move it on.
func (h *held) drive(ctx context.Context, open *cluster.Description, amended, wait bool) error {
	notice, err := edits.Keep(ctx, h.repo, h.record)
	if err != nil {
		return err
	}
	h.noticeIf(notice)
	if open != nil {
		err = h.takeOver(ctx, open, amended)
	} else {
		err = h.startWorkflow(ctx)
	}
	if err == nil {
		err = h.endPause(ctx, open)
	}
	if err != nil {
		return err
	}
	processes, err := h.lock.Processes()
	if err != nil {
		return err
	}
	site := &activities.Site{ID: h.Meta.ID, Dir: h.Dir, Record: h.record, Repo: h.repo, Store: h.store, Processes: processes}
	stopWorker, err := worker.StartLocal(h.client, site, h.Environ, h.fault)
	if err != nil {
		return err
	}
	err = errors.Join(h.await(ctx, wait), stopWorker())
	if stopErr := edits.Mark(context.WithoutCancel(ctx), h.repo, h.record); err == nil {
		err = stopErr
	}
	return err
}

func (h *held) takeOver(ctx context.Context, open *cluster.Description, amended bool) error {
	message := "Resuming where the run was stopped"
	if h.lock.Crashed {
		message = "Resuming after a crash"
	}
	if until := h.record.Timeline().WaitUntil; time.Until(until) > time.Second && !amended {
		message += "; its next attempt is due at " + until.Local().Format(time.DateTime)
	}
	if err := h.record.Emit(event.Info{Message: message}); err != nil {
		return err
	}
	if err := h.sendAnswers(ctx); err != nil {
		return err
	}
	if amended {
		if err := h.signal(ctx, workflows.Amended); err != nil {
			return err
		}
	}
	return worker.TakeOver(ctx, h.client, open, activities.Pulse{Calls: h.record.Total().Calls, Orderly: !h.lock.Crashed})
}

func startOptions(name, id, taskQueue string) client.StartWorkflowOptions {
	return client.StartWorkflowOptions{
		ID: id, TaskQueue: taskQueue, WorkflowTaskTimeout: workflowTaskTimeout, StaticSummary: excerpt.Markdown(excerpt.Line(name, 100)),
	}
}

// startWorkflow goes on from the timeline's head: by a Reset after a rollback,
// while the history is there, and otherwise as a new workflow.
func (h *held) startWorkflow(ctx context.Context) error {
	t := h.record.Timeline()
	if t.Rewind != nil {
		if reset, err := h.resetTo(ctx, t.Head); reset || err != nil {
			return err
		}
	}
	options := startOptions(h.Meta.Name, h.Meta.ID, cmp.Or(h.Meta.TaskQueue, workflows.TaskQueue))
	options.WorkflowIDConflictPolicy = enumspb.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING
	in := workflows.Input{Execution: h.Meta.ID, Local: true, Head: t.Head.State}
	if h.Meta.Pooled() {
		last, _, err := h.pool.describe(ctx, h.Meta)
		if err != nil {
			return err
		}
		in.Execution, in.Local = h.Meta.Key, false
		options.Memo = map[string]any{ticket.KeyMemo: h.Meta.Key, contentMemo: cluster.Memo(last, contentMemo)}
	}
	_, err := h.client.ExecuteWorkflow(ctx, options, workflows.Name, in)
	if err != nil {
		return fmt.Errorf("start the workflow: %w", err)
	}
	return nil
}

// await returns nil when the workflow has closed, however it did, or ctx has ended.
func (h *held) await(ctx context.Context, wait bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	closed := make(chan error, 1)
	go func() { closed <- h.awaitClose(ctx) }()
	tick := time.NewTicker(5 * time.Second)
	defer tick.Stop()
	look := time.Tick(2 * followEvery)
	for warned := false; ; {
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
		case <-look:
			if !wait && waitsForPerson(ctx, h.client, h.Meta.ID, h.record.Timeline()) {
				return nil
			}
		case <-tick.C:
			d, _ := cluster.Describe(ctx, h.client, h.Meta.ID, "") // the next tick asks again
			if problem := stuck(d, h.Found); problem != "" && !warned {
				h.Notice(problem)
				warned = true
			}
		}
	}
}

func (h *held) awaitClose(ctx context.Context) error {
	for {
		ended := h.client.GetWorkflow(ctx, h.Meta.ID, "").Get(ctx, nil)
		// A Reset closes one run and opens another.
		newest, err := cluster.Describe(ctx, h.client, h.Meta.ID, "")
		switch {
		case err != nil:
			return err
		case cluster.IsRunning(newest):
			continue
		case ended == nil || h.record.Timeline().Ended != "":
			return nil
		case temporal.IsTerminatedError(ended):
			return errors.New("the workflow was terminated from outside")
		}
		return ended
	}
}

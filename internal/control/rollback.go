package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/hankloom/hankloom/internal/bundle"
	"github.com/hankloom/hankloom/internal/checkpoint"
	"github.com/hankloom/hankloom/internal/cluster"
	"github.com/hankloom/hankloom/internal/event"
	"github.com/hankloom/hankloom/internal/excerpt"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/record"
)

// Rollback puts a stopped execution back at a checkpoint, from which its next
// resume goes on with the given options. The timeline that it leaves is kept, and so is its spend.
func (c *Control) Rollback(ctx context.Context, found execution.Found, point string, options execution.Options) (to checkpoint.Checkpoint, err error) {
	if found.Meta.Pooled() {
		if err := c.stopPaused(ctx, found, point); err != nil {
			return to, err
		}
	}
	h, err := c.holdAny(ctx, found, "rollback")
	if err != nil {
		return to, err
	}
	defer func() { err = errors.Join(err, h.close()) }()
	t := h.record.Timeline()
	seals, err := readSeals(h.repo, t)
	if err != nil {
		return to, err
	}
	if to, err = seals.find(point); err != nil {
		return to, err
	}
	head, err := headAt(h.repo, to)
	if err != nil {
		return to, err
	}
	omitted, err := h.repo.Omitted(to.Snapshot)
	if err != nil {
		return to, err
	}
	b, err := bundle.Load(ctx, h.store, t.Bundle)
	if err != nil {
		return to, err
	}

	h.record.KeepStateFile(b.Hank)
	if err := h.keepOptions(options, b); err != nil {
		return to, err
	}

	started := event.RollbackStarted{
		FromRun: t.Run, FromCodon: t.Head.State.At.String(),
		ToCodon: to.Codon, ToCheckpoint: to.ID, CheckpointType: to.Type, CodonsToProcess: seals.codonsAfter(to),
	}
	if err := h.record.Emit(started); err != nil {
		return to, err
	}
	// From here the rollback has happened: the next run restores the files if this does not.
	err = h.record.Update(func(t *record.Timeline) {
		t.Head, t.Rewind, t.Owner = head, &started, ""
		t.Ended, t.Failure, t.WaitUntil, t.Stop, t.Edits = "", "", time.Time{}, "", nil
		t.Held, t.Unsaved, t.Questions = false, omitted, nil
	})
	if err != nil {
		return to, err
	}
	if found.Meta.Pooled() {
		return to, h.mirror.Push(ctx)
	}
	notice, err := h.standAt(ctx, to)
	c.noticeIf(notice)
	return to, err
}

// keepOptions saves options for the next resume, once it is clear that they work.
func (h *held) keepOptions(options execution.Options, last *bundle.Bundle) (err error) {
	if options.IsZero() {
		return nil
	}
	t := h.storedTarget(h.Found, Request{Options: options})
	if _, err := h.check(t, last); err != nil {
		return err
	}
	h.Meta.Options = t.meta.Options
	h.Meta, err = h.Dir.SaveMeta(h.Meta)
	return err
}

func (c *Control) holdAny(ctx context.Context, found execution.Found, verb string) (*held, error) {
	if found.Meta.Pooled() {
		return c.holdPooled(ctx, found)
	}
	return c.lockAndHold(found, verb)
}

// stopPaused ends a paused workflow on a pool, which would otherwise go on from
// its own place when it woke. It leaves it alone if the point is not there.
func (c *Control) stopPaused(ctx context.Context, found execution.Found, point string) error {
	open, t, err := c.pooledState(ctx, found)
	if err != nil || open == nil {
		return err
	} else if !t.Held {
		return errRunning(found.Meta)
	}
	all, err := c.Checkpoints(ctx, found)
	if err == nil {
		_, err = seals(all).find(point)
	}
	if err != nil {
		return err
	}
	return c.pool.client.TerminateWorkflow(ctx, found.Meta.ID, "", "rollback")
}

// headAt returns the state that a checkpoint carries.
func headAt(repo *checkpoint.Repo, c checkpoint.Checkpoint) (record.Head, error) {
	var head record.Head
	carried, err := repo.State(c.Snapshot)
	if err == nil {
		err = json.Unmarshal(carried, &head)
	}
	if err != nil {
		return head, fmt.Errorf("read the checkpoint %.7s: %w", c.ID, err)
	}
	if head.Branch != "" {
		return head, fmt.Errorf("%s was sealed in the branch %s, and a run cannot go on from one branch alone; choose a point before its parallel or forEach step, or that step's own seal", c.Codon, head.Branch)
	}
	head.State.Files = plan.Point{Snapshot: c.Snapshot, Checkpoint: c.ID}
	return head, nil
}

// resetTo resets the workflow to just after the activity that reached a head.
// It reports false if Temporal no longer has that.
func (h *held) resetTo(ctx context.Context, head record.Head) (bool, error) {
	if head.Owner == "" {
		return false, nil
	}
	if d, err := cluster.Describe(ctx, h.client, h.Meta.ID, head.Owner); d == nil {
		return false, err
	}
	var scheduled int64
	completed := false
	events := h.client.GetWorkflowHistory(ctx, h.Meta.ID, head.Owner, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		e, err := events.Next()
		switch {
		case err != nil:
			return false, fmt.Errorf("read the workflow's history: %w", err)
		case e.GetActivityTaskScheduledEventAttributes().GetActivityId() == head.Activity:
			scheduled = e.GetEventId()
		case scheduled != 0 && e.GetActivityTaskCompletedEventAttributes().GetScheduledEventId() == scheduled:
			completed = true
		case completed && e.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED:
			_, err := h.client.ResetWorkflowExecution(ctx, &workflowservice.ResetWorkflowExecutionRequest{
				Namespace: h.namespace, RequestId: uuid.NewString(), WorkflowTaskFinishEventId: e.GetEventId(),
				WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: h.Meta.ID, RunId: head.Owner},
				Reason:            "rollback to " + excerpt.Line(head.State.At.String(), 100),
				// What people said to the old timeline was not said to this one.
				ResetReapplyExcludeTypes: []enumspb.ResetReapplyExcludeType{
					enumspb.RESET_REAPPLY_EXCLUDE_TYPE_SIGNAL, enumspb.RESET_REAPPLY_EXCLUDE_TYPE_UPDATE,
				},
			})
			if err != nil {
				return false, fmt.Errorf("reset the workflow: %w", err)
			}
			return true, nil
		}
	}
	return false, nil
}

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

	"github.com/hankloom/hankloom/internal/control/inspect"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
	"github.com/hankloom/hankloom/internal/temporal/dial"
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
	way, err := h.wayBack(point)
	if err != nil {
		return to, err
	}
	b, err := h.stored(ctx)
	if err != nil {
		return to, err
	}
	h.record.KeepStateFile(b.Hank)
	if err := h.keepOptions(options, b); err != nil {
		return to, err
	}
	notice, err := h.rewind(ctx, way, false)
	c.noticeIf(notice)
	return way.to, err
}

// stored returns the bundle in force.
func (h *held) stored(ctx context.Context) (*bundle.Bundle, error) {
	return bundle.Load(ctx, h.store, h.record.Current().Bundle)
}

// way is a rollback that has been found possible.
type way struct {
	to checkpoint.Checkpoint
	// current is set for a checkpoint of the present timeline.
	current         bool
	head            record.Head
	undone, omitted []string
}

func (h *held) wayBack(point string) (w way, err error) {
	all, err := inspect.ReadSeals(h.repo, h.record.Current())
	if err != nil {
		return w, err
	}
	if w.to, err = all.Find(point); err != nil {
		return w, err
	}
	if w.head, err = headAt(h.repo, w.to); err != nil {
		return w, err
	}
	w.current = all.IsCurrent(w.to.ID)
	w.undone = all.CodonsAfter(w.to)
	w.omitted, err = h.repo.Omitted(w.to.Snapshot)
	return w, err
}

// rewind makes a checkpoint the timeline's head. With hold, the run from there starts paused.
func (h *held) rewind(ctx context.Context, w way, hold bool) (notice string, err error) {
	t, to := h.record.Current(), w.to
	started := event.RollbackStarted{
		FromRun: t.Run, FromCodon: t.Head.State.At.String(),
		ToCodon: to.Codon, ToCheckpoint: to.ID, CheckpointType: to.Type, CodonsToProcess: w.undone,
	}
	if err := h.record.Emit(started); err != nil {
		return "", err
	}
	// From here the rollback has happened: the next run restores the files if this does not.
	err = h.record.Update(func(t *record.Current) {
		t.Head, t.Rewind, t.Owner = w.head, &started, ""
		t.Ended, t.Failure, t.WaitUntil, t.Stop, t.Edits = "", "", time.Time{}, "", nil
		t.Paused, t.Unsaved, t.Questions = hold, w.omitted, nil
	})
	if err == nil && !h.Meta.Pooled() {
		notice, err = h.standAt(ctx, to)
	}
	if err == nil {
		err = h.record.Emit(w.progress()...)
	}
	if err == nil && h.Meta.Pooled() {
		err = h.mirror.Push(ctx)
	}
	return notice, err
}

// progress is in steps because Hankweave's clients count them. The files go back in one.
func (w way) progress() []event.Data {
	var events []event.Data
	total, message := len(w.undone)+1, fmt.Sprintf("Back at the %s seal of %s", w.to.Type, w.to.Codon)
	for i, codon := range w.undone {
		events = append(events, event.RollbackProgress{CurrentStep: i + 1, TotalSteps: total, Message: "Undid " + codon})
	}
	return append(events,
		event.RollbackProgress{CurrentStep: total, TotalSteps: total, Message: message},
		event.RollbackRestored{CodonID: w.to.Codon, CodonName: w.to.Name, Checkpoint: w.to.ID, CheckpointType: w.to.Type, Message: message})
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
	} else if !t.Paused {
		return errRunning(found.Meta)
	}
	all, err := c.Checkpoints(ctx, found)
	if err == nil {
		_, err = inspect.Seals(all).Find(point)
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
	if d, err := dial.Describe(ctx, h.client, h.Meta.ID, head.Owner); d == nil {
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

package control

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"go.temporal.io/api/workflowservice/v1"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/control/inspect"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/pool/upload"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
	"github.com/hankloom/hankloom/internal/temporal/dial"
	"github.com/hankloom/hankloom/workflows"
)

// gatherTime is how long an answer to a branch waits to show in the execution's own record.
const gatherTime = 10 * time.Second

// pooled is an execution in a pool's store. It is read from a copy on this machine
// and steered through the pool's Temporal. To change it, this process claims it as a worker would.
type pooled struct {
	*view
	control *Control
	pool    *pool
}

func newPooled(c *Control, p *pool, found execution.Found) *pooled {
	return &pooled{view: &view{found: found, remote: p.remote(found.Meta.Key, found.Dir)}, control: c, pool: p}
}

// Info implements Execution.
func (e *pooled) Info() Info { return Info{Found: e.found, Page: e.pool.page(e.found.Meta.ID)} }

// ShortName implements Execution.
func (e *pooled) ShortName() string { return e.found.Meta.ID }

// sighting is what the pool's Temporal has of an execution.
type sighting struct {
	workflow workflow
	// newest is the last run of its workflow, or nil if Temporal has none.
	newest *dial.Description
	// taken is set when another execution has the workflow's id.
	taken bool
}

func (s sighting) running() bool { return dial.IsRunning(s.newest) }

func (e *pooled) look(ctx context.Context) (sighting, error) {
	w, err := e.pool.workflow(ctx, e.found.Meta.ID)
	if err != nil {
		return sighting{}, err
	}
	d, err := w.describe(ctx)
	if err != nil {
		return sighting{}, err
	}
	if d != nil && upload.KeyOf(d) != e.found.Meta.Key {
		return sighting{workflow: w, taken: true}, nil
	}
	return sighting{workflow: w, newest: d}, nil
}

// lookToChange is look, with the timeline, for an execution that is to go on.
func (e *pooled) lookToChange(ctx context.Context) (sighting, record.Current, error) {
	seen, err := e.look(ctx)
	if err != nil {
		return sighting{}, record.Current{}, err
	}
	if seen.taken {
		return sighting{}, record.Current{}, fmt.Errorf("a newer execution has the workflow id %s, so this one cannot go on; "+
			"\"hankloom fork\" starts a new one from its checkpoints", e.found.Meta.ID)
	}
	current, err := e.readCurrent(ctx)
	if err != nil {
		return sighting{}, record.Current{}, err
	}
	return seen, current, nil
}

// connect reaches the workflow of an execution that is running.
func (e *pooled) connect(ctx context.Context) (workflow, error) {
	seen, err := e.look(ctx)
	if err != nil {
		return workflow{}, err
	}
	if !seen.running() {
		return workflow{}, errNotRunning(e.found.Meta.ID)
	}
	return seen.workflow, nil
}

// Status implements Execution.
func (e *pooled) Status(ctx context.Context) (Status, error) {
	current, err := e.readCurrent(ctx)
	if err != nil {
		return Status{}, fmt.Errorf("read the execution from the store: %w", err)
	}
	s, err := e.readStatus(ctx, current)
	if err != nil {
		return Status{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, lookTime)
	defer cancel()
	newest := e.observe(ctx, &s.Summary, current)
	s.Page = e.Info().Page
	s.warn(stuckWarning(newest, stuckPoolAdvice))
	return s, nil
}

// summary works from the copy as the listing has just pulled it.
func (e *pooled) summary(ctx context.Context) (Summary, error) {
	current, err := record.ReadCurrent(e.found.Dir.State())
	if err != nil {
		return Summary{}, err
	}
	s, err := e.readSummary(ctx, current)
	if err != nil {
		return Summary{}, err
	}
	e.observe(ctx, &s, current)
	return s, nil
}

// observe adds to a summary what only Temporal can tell, and returns the newest run if there is one.
func (e *pooled) observe(ctx context.Context, s *Summary, current record.Current) *dial.Description {
	s.Worker = current.Worker
	seen, err := e.look(ctx)
	if err != nil {
		if s.State == Stopped {
			s.State = Unknown
		}
		return nil
	}
	s.QueuedBecause = whyQueued(seen.newest)
	unfinished := (s.State == Stopped || s.State == Asking) && current.Rewind == nil
	switch {
	case seen.running() && s.State != Asking:
		// A workflow can be open again before the record has heard of it.
		s.State = s.liveState(current)
		s.Failure = ""
	case !seen.running() && seen.newest != nil && unfinished:
		// It can also close without a word in the record.
		s.State = event.Failed
		s.Failure = seen.workflow.closedBecause(ctx, seen.newest)
		s.Questions = nil
	}
	return seen.newest
}

// Events implements Execution. While it waits for a run to stop, it also says why that is queued.
func (e *pooled) Events(ctx context.Context, span Span, each func(event.Event)) error {
	began := time.Now()
	said := map[string]bool{}
	live := func() bool {
		seen, err := e.look(ctx)
		if err != nil {
			return e.pool.hasConnected() // an outage is waited out, but not a wrong address
		}
		why := whyQueued(seen.newest)
		if why != "" && !said[why] && time.Since(began) > 2*time.Second {
			said[why] = true
			e.control.Notice("Queued: " + why)
		}
		if !seen.running() || span.Until != UntilAsking {
			return seen.running()
		}
		current, err := record.ReadCurrent(e.found.Dir.State())
		return err != nil || !seen.workflow.waitsForPerson(ctx, current)
	}
	f := follower{tail: record.NewTail(e.found.Dir.State()), remote: e.remote, every: followPoolEvery, live: live}
	return f.follow(ctx, span, each)
}

// ShowUI implements Execution.
func (e *pooled) ShowUI(_ context.Context, show func(page string, serving bool)) error {
	page := e.Info().Page
	if page == "" {
		return fmt.Errorf("the execution is on a cluster with a UI of its own; look there for the workflow %s", e.found.Meta.ID)
	}
	show(page, false)
	return nil
}

// Pause implements Execution.
func (e *pooled) Pause(ctx context.Context) error {
	w, err := e.connect(ctx)
	if err != nil {
		return err
	}
	return w.signal(ctx, api.Pause)
}

// Next implements Execution.
func (e *pooled) Next(ctx context.Context) error { return e.Resume(ctx, Request{}) }

// Redo implements Execution.
func (e *pooled) Redo(context.Context) error { return errNotHosted }

// Skip implements Execution.
func (e *pooled) Skip(ctx context.Context) (string, error) {
	w, err := e.connect(ctx)
	if err != nil {
		return "", err
	}
	return w.skip(ctx)
}

// Cancel implements Execution.
func (e *pooled) Cancel(ctx context.Context) error {
	w, err := e.connect(ctx)
	if err != nil {
		return err
	}
	return w.cancel(ctx)
}

// Answer implements Execution.
func (e *pooled) Answer(ctx context.Context, answer api.Answer) (bool, error) {
	seen, current, err := e.lookToChange(ctx)
	if err != nil {
		return false, err
	}
	if err := checkFirst(e.found.Dir, current, answer); err != nil {
		return false, err
	}
	if !seen.running() {
		return false, e.answerClosed(ctx, answer)
	}
	q, err := seen.workflow.answer(ctx, current, answer)
	if err != nil {
		return false, err
	}
	if q.BranchDir != "" {
		e.awaitGathered(ctx, q)
	}
	return true, nil
}

// awaitGathered keeps the next status from showing a question that is settled. A branch
// has a record of its own, which the execution's takes in a moment later.
func (e *pooled) awaitGathered(ctx context.Context, settled record.Question) {
	ctx, cancel := context.WithTimeout(ctx, gatherTime)
	defer cancel()
	for sleep(ctx, followEvery) {
		current, err := e.readCurrent(ctx)
		if err != nil {
			return // the answer has been taken all the same
		}
		q, open := current.Question(settled.StepID)
		if !open || q.Snapshot != settled.Snapshot {
			return
		}
	}
}

func (e *pooled) answerClosed(ctx context.Context, answer api.Answer) (err error) {
	l, err := e.claim(ctx)
	if err != nil {
		return err
	}
	defer closing(l, &err)
	refusal := fmt.Errorf("the execution is not running; \"hankloom resume %s\" has it ask again", e.found.Meta.ID)
	if err := l.resolveOnly(answer, refusal); err != nil {
		return err
	}
	return l.mirror.Push(ctx)
}

// Resume implements Execution. It returns once the pool has the run.
func (e *pooled) Resume(ctx context.Context, req Request) error {
	if err := req.checkForPool(); err != nil {
		return err
	}
	req.Options = withoutOutput(req.Options) // that is where the caller takes them, and amends nothing
	seen, current, err := e.lookToChange(ctx)
	if err != nil {
		return err
	}
	switch {
	case req.Data != "":
		return errors.New("an execution on a pool keeps the data that it was submitted with; submit the hank again for other data")
	case !seen.running() && current.Ended == event.Completed:
		return e.checkFinished(ctx, req)
	case unowned(seen.newest, current) && !req.amends():
		return seen.workflow.signal(ctx, protocol.Amended, api.Resume)
	case seen.running() && !req.amends():
		return seen.workflow.signal(ctx, api.Resume)
	case seen.running() && !current.Paused:
		return e.errRunning()
	}
	return e.amendAndResume(ctx, seen, req)
}

func (e *pooled) errRunning() error {
	return fmt.Errorf("the execution %s is running; pause or cancel it first", e.found.Meta.ID)
}

// amendAndResume goes on with an execution whose workflow is paused or closed.
func (e *pooled) amendAndResume(ctx context.Context, seen sighting, req Request) (err error) {
	l, err := e.claim(ctx)
	if err != nil {
		return err
	}
	defer closing(l, &err)
	if err := l.amendPooled(ctx, e.control.poolTarget(l.found(), req)); err != nil {
		return err
	}
	if err := l.mirror.Push(ctx); err != nil {
		return err
	}

	if !seen.running() {
		key := e.found.Meta.Key
		memo := map[string]any{upload.KeyMemo: key, contentMemo: dial.Memo(seen.newest, contentMemo)}
		if err := seen.workflow.startFromHead(ctx, l.locked, workflows.Input{Execution: key}, memo); err != nil {
			return err
		}
	}
	// An open workflow may have a pause that is not yet in the record.
	if seen.running() || l.Record.Current().Paused {
		return seen.workflow.signal(ctx, protocol.Amended, api.Resume)
	}
	return seen.workflow.signal(ctx, protocol.Amended)
}

// Rollback implements Execution.
func (e *pooled) Rollback(ctx context.Context, to Rollback) (checkpoint.Checkpoint, error) {
	if err := to.Request.checkNoClients(); err != nil {
		return checkpoint.Checkpoint{}, err
	}
	if err := e.terminatePaused(ctx, to.Point); err != nil {
		return checkpoint.Checkpoint{}, err
	}
	reached, err := e.rewind(ctx, to)
	if err != nil {
		return checkpoint.Checkpoint{}, err
	}
	if to.GoOn {
		if err := e.Resume(ctx, to.Request); err != nil {
			return checkpoint.Checkpoint{}, err
		}
	}
	return reached, nil
}

// terminatePaused ends a paused workflow, which would otherwise go on from its
// own place when it woke. It leaves it alone if the point is not there.
func (e *pooled) terminatePaused(ctx context.Context, point string) error {
	seen, current, err := e.lookToChange(ctx)
	if err != nil {
		return err
	}
	if !seen.running() {
		return nil
	}
	if !current.Paused {
		return e.errRunning()
	}
	all, err := e.Checkpoints(ctx)
	if err != nil {
		return err
	}
	if _, err := inspect.Seals(all).Find(point); err != nil {
		return err
	}
	return seen.workflow.client.TerminateWorkflow(ctx, e.found.Meta.ID, "", "rollback")
}

// rewind leaves the files to the worker that takes the execution next.
func (e *pooled) rewind(ctx context.Context, to Rollback) (_ checkpoint.Checkpoint, err error) {
	l, err := e.claim(ctx)
	if err != nil {
		return checkpoint.Checkpoint{}, err
	}
	defer closing(l, &err)
	way, err := l.findWayBack(to.Point)
	if err != nil {
		return checkpoint.Checkpoint{}, err
	}
	if err := l.keepOptions(ctx, e.control.poolTarget(l.found(), Request{Options: to.Request.Options}), e.control.checkPooled); err != nil {
		return checkpoint.Checkpoint{}, err
	}
	if err := l.rewind(way, false); err != nil {
		return checkpoint.Checkpoint{}, err
	}
	if err := l.Record.Emit(way.progress()...); err != nil {
		return checkpoint.Checkpoint{}, err
	}
	if err := l.mirror.Push(ctx); err != nil {
		return checkpoint.Checkpoint{}, err
	}
	return way.to, nil
}

// Delete implements Execution. It deletes what the store, Temporal and this machine have.
func (e *pooled) Delete(ctx context.Context, yes bool) error {
	meta := e.found.Meta
	seen, err := e.look(ctx)
	if err != nil {
		return err
	}
	if seen.running() {
		return fmt.Errorf("the execution %s has not ended; cancel it first", meta.ID)
	}
	if !yes && !e.control.Confirm(fmt.Sprintf("Delete the execution %s from the store, with its checkpoints and outputs?", meta.ID)) {
		return errNotDeleted
	}

	owners := []string{meta.Key}
	if !seen.taken {
		owners = append(owners, upload.Submitter(meta.ID))
	}
	for _, owner := range owners {
		if err := upload.Release(ctx, e.pool.bucket, owner); err != nil {
			return err
		}
	}
	if err := mirror.Delete(ctx, e.pool.bucket, meta.Key); err != nil {
		return err
	}
	if seen.newest != nil {
		// Not everyone may delete a workflow, and its history expires by itself.
		_, _ = seen.workflow.client.WorkflowService().DeleteWorkflowExecution(ctx, &workflowservice.DeleteWorkflowExecutionRequest{
			Namespace:         seen.workflow.namespace,
			WorkflowExecution: seen.newest.GetWorkflowExecutionInfo().GetExecution(),
		})
	}
	return os.RemoveAll(string(e.found.Dir))
}

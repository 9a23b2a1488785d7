package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/prepare"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/pool/upload"
	"github.com/hankloom/hankloom/internal/storage/objects"
	"github.com/hankloom/hankloom/internal/temporal/dial"
	"github.com/hankloom/hankloom/workflows"
)

// contentMemo is a digest of what was submitted, which tells a repeat from a clash.
const contentMemo = "content"

// Submission is how a hank goes to a pool.
type Submission struct {
	// ID is the workflow's id, or the schedule's; empty makes one up.
	ID string
	// Cron, if set, makes a schedule instead of one run.
	Cron string
}

// Submitted is a hank that a pool has been given.
type Submitted struct {
	ID       string `json:"id"`
	Schedule bool   `json:"schedule"`
	// Existed is set when the same hank and data had that id already.
	Existed bool   `json:"existed"`
	Page    string `json:"uiUrl,omitempty"`
}

// Submit sends a hank and its data to the shared store, and starts it on the
// pool. With no data named the run gets none, rather than the current directory.
func (c *Control) Submit(ctx context.Context, req Request, s Submission) (Submitted, error) {
	if err := req.checkForPool(); err != nil {
		return Submitted{}, err
	}
	t, err := c.locate(ctx, req)
	if err != nil {
		return Submitted{}, err
	}
	b, err := c.checkSubmission(t)
	if err != nil {
		return Submitted{}, err
	}
	p, err := c.connect(ctx)
	if err != nil {
		return Submitted{}, err
	}
	w, err := p.workflow(ctx, cmp.Or(s.ID, record.NewID(6)))
	if err != nil {
		return Submitted{}, err
	}

	owner := upload.Submitter(w.id)
	if s.Cron != "" {
		owner = upload.Scheduler(w.id)
	}
	id, err := p.send(ctx, t, b, owner)
	if err != nil {
		return Submitted{}, err
	}
	in := workflows.Input{Ticket: id}
	options := startOptions(t.meta.Name, w.id, p.taskQueue)
	if s.Cron != "" {
		if err := w.schedule(ctx, s.Cron, options, in); err != nil {
			return Submitted{}, err
		}
		return Submitted{ID: w.id, Schedule: true}, nil
	}
	existed, err := w.startOnce(ctx, bundle.Digest(bundle.Digest(b), t.meta.Data), options, in)
	if err != nil {
		return Submitted{}, err
	}
	return Submitted{ID: w.id, Existed: existed, Page: p.page(w.id)}, nil
}

// checkSubmission reads the target's hank, and refuses one that no pool could run.
func (c *Control) checkSubmission(t *target) (*bundle.Bundle, error) {
	t.meta.Options = withoutOutput(t.meta.Options)
	checked, err := prepare.Check(c.Environ, t.meta, nil)
	if err != nil {
		return nil, err
	}
	b := checked.Bundle
	b.Settings.Output = ""
	t.meta.Name = prepare.Name(b.Hank)
	// A worker chooses them again; this only refuses a harness that cannot run the hank.
	if err := prepare.ChooseHarnesses(b, t.meta.Options.Harness, false, nil); err != nil {
		return nil, err
	}
	if err := prepare.RefuseExternal(b); err != nil {
		return nil, err
	}
	if err := c.accept(checked); err != nil {
		return nil, err
	}
	return b, nil
}

// send uploads the hank's files and the data, and returns the id of the submission that names them.
func (p *pool) send(ctx context.Context, t *target, b *bundle.Bundle, owner string) (string, error) {
	scratch, err := os.MkdirTemp("", "hankloom-submit-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	store := objects.Dir(filepath.Join(scratch, "store"))
	b.Files, err = bundle.Freeze(ctx, store, b.Hank)
	if err != nil {
		return "", err
	}
	if err := p.sendData(ctx, t, scratch, owner); err != nil {
		return "", fmt.Errorf("send the data: %w", err)
	}
	return upload.Submission{Meta: t.meta, Bundle: b}.Send(ctx, p.bucket, store, owner)
}

// sendData uploads the target's data, if it names any, and notes the upload in its metadata.
func (p *pool) sendData(ctx context.Context, t *target, scratch, owner string) error {
	if t.Text == nil && t.Data == "" {
		t.meta.DataPath = ""
		return nil
	}
	if t.Text != nil {
		path, err := execution.Home{Root: scratch}.SaveInput(t.TextKind, t.Text)
		if err != nil {
			return err
		}
		t.meta.DataPath = path
	}
	id, err := upload.SendTree(ctx, p.bucket, t.meta.DataPath, t.unhashed(nil, t.Options.Output), owner)
	if err != nil {
		return err
	}
	t.meta.Data = id
	return nil
}

// startOnce starts the workflow, or reports that it exists already with the same content.
func (w workflow) startOnce(ctx context.Context, content string, options client.StartWorkflowOptions, in workflows.Input) (bool, error) {
	options.Memo = map[string]any{contentMemo: content}
	options.WorkflowIDReusePolicy = enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE
	options.WorkflowExecutionErrorWhenAlreadyStarted = true
	_, err := w.client.ExecuteWorkflow(ctx, options, api.WorkflowType, in)
	if _, existed := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); !existed {
		return false, err
	}
	d, err := w.describe(ctx)
	if err != nil {
		return false, err
	}
	if dial.Memo(d, contentMemo) != content {
		return false, fmt.Errorf("the id %s belongs to a run of another hank, other data or other settings; choose another --id", w.id)
	}
	return true, nil
}

func (w workflow) schedule(ctx context.Context, cron string, options client.StartWorkflowOptions, in workflows.Input) error {
	_, err := w.client.ScheduleClient().Create(ctx, client.ScheduleOptions{
		ID:      w.id,
		Spec:    client.ScheduleSpec{CronExpressions: []string{cron}},
		Overlap: enumspb.SCHEDULE_OVERLAP_POLICY_SKIP,
		Action: &client.ScheduleWorkflowAction{
			ID:                  w.id,
			Workflow:            api.WorkflowType,
			Args:                []any{in},
			TaskQueue:           options.TaskQueue,
			WorkflowTaskTimeout: options.WorkflowTaskTimeout,
			StaticSummary:       options.StaticSummary,
		},
	})
	if errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return fmt.Errorf("there is a schedule %s already; choose another --id, or delete it with \"temporal schedule delete\"", w.id)
	}
	if _, invalid := errors.AsType[*serviceerror.InvalidArgument](err); invalid {
		return fmt.Errorf("--cron: %w; give five fields such as \"0 3 * * *\", or \"@every 1h\"", err)
	}
	return err
}

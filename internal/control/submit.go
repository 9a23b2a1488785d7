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
	t, err := c.locate(ctx, req)
	if err != nil {
		return Submitted{}, err
	}
	t.meta.Options.Output, t.meta.Options.OverwriteOutput = "", false // those are this machine's
	checked, err := prepare.Check(c.Environ, t.meta, nil)
	if err != nil {
		return Submitted{}, err
	}
	b := checked.Bundle
	b.Settings.Output, t.meta.Name = "", prepare.Name(b.Hank)
	// A worker chooses them again; this only refuses a harness that cannot run the hank.
	if err := cmp.Or(prepare.ChooseHarnesses(b, t.meta.Options.Harness, false, nil), prepare.RefuseExternal(b), c.accept(checked)); err != nil {
		return Submitted{}, err
	}
	p, err := c.connect(ctx)
	if err != nil {
		return Submitted{}, err
	}
	if _, err := p.temporal(ctx); err != nil {
		return Submitted{}, err
	}

	s.ID = cmp.Or(s.ID, record.NewID(6))
	user := upload.Submitter(s.ID)
	if s.Cron != "" {
		user = upload.Scheduler(s.ID)
	}
	id, err := c.send(ctx, t, b, user)
	if err != nil {
		return Submitted{}, err
	}
	options := startOptions(t.meta.Name, s.ID, p.taskQueue)
	options.Memo = map[string]any{contentMemo: bundle.Digest(bundle.Digest(b), t.meta.Data)}
	if s.Cron != "" {
		return p.schedule(ctx, s, options, workflows.Input{Ticket: id})
	}
	return p.startOnce(ctx, options, workflows.Input{Ticket: id})
}

func (c *Control) send(ctx context.Context, t *target, b *bundle.Bundle, user string) (string, error) {
	scratch, err := os.MkdirTemp("", "hankloom-submit-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	objects := objects.Dir(filepath.Join(scratch, "store"))
	if b.Files, err = bundle.Freeze(ctx, objects, b.Hank); err != nil {
		return "", err
	}
	if t.Text != nil {
		t.meta.DataPath, err = execution.Home{Root: scratch}.SaveInput(t.TextKind, t.Text)
	} else if t.Data == "" {
		t.meta.DataPath = ""
	}
	if err == nil && t.meta.DataPath != "" {
		t.meta.Data, err = upload.SendTree(ctx, c.pool.bucket, t.meta.DataPath, t.unhashed(nil, t.Options.Output), user)
	}
	if err != nil {
		return "", fmt.Errorf("send the data: %w", err)
	}
	return upload.Submission{Meta: t.meta, Bundle: b}.Send(ctx, c.pool.bucket, objects, user)
}

func (p *pool) startOnce(ctx context.Context, options client.StartWorkflowOptions, in workflows.Input) (Submitted, error) {
	submitted := Submitted{ID: options.ID, Page: p.page(options.ID)}
	options.WorkflowIDReusePolicy, options.WorkflowExecutionErrorWhenAlreadyStarted = enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE, true
	_, err := p.client.ExecuteWorkflow(ctx, options, api.WorkflowType, in)
	if _, submitted.Existed = errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); !submitted.Existed {
		return submitted, err
	}
	d, err := dial.Describe(ctx, p.client, options.ID, "")
	if err == nil && dial.Memo(d, contentMemo) != options.Memo[contentMemo] {
		err = fmt.Errorf("the id %s belongs to a run of another hank, other data or other settings; choose another --id", options.ID)
	}
	return submitted, err
}

func (p *pool) schedule(ctx context.Context, s Submission, options client.StartWorkflowOptions, in workflows.Input) (Submitted, error) {
	_, err := p.client.ScheduleClient().Create(ctx, client.ScheduleOptions{
		ID: s.ID, Spec: client.ScheduleSpec{CronExpressions: []string{s.Cron}}, Overlap: enumspb.SCHEDULE_OVERLAP_POLICY_SKIP,
		Action: &client.ScheduleWorkflowAction{
			ID: s.ID, Workflow: api.WorkflowType, Args: []any{in}, TaskQueue: options.TaskQueue,
			WorkflowTaskTimeout: options.WorkflowTaskTimeout, StaticSummary: options.StaticSummary,
		},
	})
	if errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		err = fmt.Errorf("there is a schedule %s already; choose another --id, or delete it with \"temporal schedule delete\"", s.ID)
	} else if _, invalid := errors.AsType[*serviceerror.InvalidArgument](err); invalid {
		err = fmt.Errorf("--cron: %w; give five fields such as \"0 3 * * *\", or \"@every 1h\"", err)
	}
	return Submitted{ID: s.ID, Schedule: true}, err
}

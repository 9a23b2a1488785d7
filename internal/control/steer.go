package control

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/temporal/dial"
)

// answerTime is how long a workflow's answer is waited for. It takes a worker to give one.
const answerTime = 30 * time.Second

// live connects to the Temporal of an execution that is running, here or on a pool.
func (c *Control) live(ctx context.Context, found execution.Found) (_ client.Client, done func(), err error) {
	notRunning := fmt.Errorf("the execution %s is not running; \"hankloom status\" shows where it stands", found.Meta.ID)
	if found.Meta.Pooled() {
		d, _, err := c.pool.describe(ctx, found.Meta)
		if err == nil && !dial.IsRunning(d) {
			err = notRunning
		}
		return c.pool.client, func() {}, err
	}
	holder, _ := found.Dir.Holder()
	if holder.Temporal == "" || holder.Verb == uiVerb {
		return nil, nil, notRunning
	}
	local, err := dial.Temporal(ctx, client.Options{HostPort: holder.Temporal}, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, nil, err
	}
	return local, local.Close, nil
}

func (c *Control) tell(ctx context.Context, found execution.Found, say func(client.Client) error) error {
	temporal, done, err := c.live(ctx, found)
	if err != nil {
		return err
	}
	defer done()
	return say(temporal)
}

// Pause stops an execution where it is, mid-session if need be, until it is resumed.
func (c *Control) Pause(ctx context.Context, found execution.Found) error {
	return c.tell(ctx, found, func(t client.Client) error { return t.SignalWorkflow(ctx, found.Meta.ID, "", api.Pause, nil) })
}

// Unpause lets a local execution go on that another process holds paused. It
// reports false if the execution is not in that state.
func (c *Control) Unpause(ctx context.Context, found execution.Found, req Request) (bool, error) {
	t, err := record.ReadCurrent(found.Dir.State())
	if holder, live := found.Dir.Holder(); err != nil || !t.Paused || !live || holder.Verb == uiVerb {
		return false, err
	} else if !req.Options.IsZero() || req.Hank != "" || req.Data != "" {
		return false, fmt.Errorf("the execution is paused in process %d, which cannot take new settings; stop that with Ctrl-C or SIGTERM, and give this command again", holder.Pid)
	}
	return true, c.tell(ctx, found, func(t client.Client) error { return t.SignalWorkflow(ctx, found.Meta.ID, "", api.Resume, nil) })
}

// Cancel ends an execution's run. It can be resumed from its last seal.
func (c *Control) Cancel(ctx context.Context, found execution.Found) error {
	return c.tell(ctx, found, func(t client.Client) error { return t.CancelWorkflow(ctx, found.Meta.ID, "") })
}

// Skip ends the present codon with its files as they lie, and returns its id.
func (c *Control) Skip(ctx context.Context, found execution.Found) (codon string, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	err = c.tell(ctx, found, func(t client.Client) error {
		update, err := t.UpdateWorkflow(ctx, client.UpdateWorkflowOptions{
			WorkflowID: found.Meta.ID, UpdateName: api.Skip, WaitForStage: client.WorkflowUpdateStageCompleted,
		})
		if err != nil {
			return err
		}
		return update.Get(ctx, &codon)
	})
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = errors.New("no worker answered; see whether one is running")
	}
	return codon, err
}

func (h *held) signal(ctx context.Context, name string) error {
	return h.client.SignalWorkflow(ctx, h.Meta.ID, "", name, nil)
}

// endPause is for a person who has asked that the execution go on. An open
// workflow may have a pause that is not yet in the record.
func (h *held) endPause(ctx context.Context, open *dial.Description) error {
	if open == nil && !h.record.Current().Paused {
		return nil
	}
	return h.signal(ctx, api.Resume)
}

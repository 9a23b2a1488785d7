// Package upload carries a submitted hank to a pool, and names its execution there.
package upload

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/storage/bucket"
	"github.com/hankloom/hankloom/internal/storage/objects"
	"github.com/hankloom/hankloom/internal/temporal/dial"
)

// Submission is a submission. It waits in the shared store, so that a workflow's
// argument is only its id, and a schedule can start it many times.
type Submission struct {
	Meta   execution.Meta `json:"meta"`
	Bundle *bundle.Bundle `json:"bundle"`
}

// Send puts the ticket and its bundle's files, which local has, in the shared store.
func (t Submission) Send(ctx context.Context, b bucket.Bucket, local objects.Dir, user string) (string, error) {
	data, err := json.Marshal(t)
	if err != nil {
		return "", err
	}
	id, err := local.Put(ctx, bytes.NewReader(data))
	if err != nil {
		return "", err
	}
	return id, SendObjects(ctx, b, id, local, append(t.Bundle.Objects(), id), user)
}

// FetchSubmission reads a ticket, and puts its bundle's files in local.
func FetchSubmission(ctx context.Context, b bucket.Bucket, local objects.Dir, id string) (Submission, error) {
	var t Submission
	if err := FetchObjects(ctx, b, id, local); err != nil {
		return t, err
	}
	data, err := objects.Read(ctx, local, id)
	if err == nil {
		err = json.Unmarshal(data, &t)
	}
	if err == nil && (t.Bundle == nil || t.Bundle.Hank == nil) {
		err = fmt.Errorf("%s is not a submission", id)
	}
	return t, err
}

// SendBundle saves a bundle whose files local has, and puts both in the shared store.
func SendBundle(ctx context.Context, b bucket.Bucket, local objects.Dir, frozen *bundle.Bundle, user string) (string, error) {
	id, err := frozen.Save(ctx, local)
	if err != nil {
		return "", err
	}
	return id, SendObjects(ctx, b, id, local, append(frozen.Objects(), id), user)
}

// KeyMemo names the execution of a workflow that did not create it.
const KeyMemo = "execution"

// KeyOf is the key of the execution that a workflow drives.
func KeyOf(d *dial.Description) string {
	info := d.GetWorkflowExecutionInfo()
	return cmp.Or(dial.Memo(d, KeyMemo), protocol.ExecutionKey(info.GetExecution().GetWorkflowId(), info.GetFirstRunId()))
}

// Submitter is the user of the parcels that were sent for a workflow id.
func Submitter(workflowID string) string { return protocol.KeyPrefix(workflowID) + ".submitted" }

// Scheduler is the user of a schedule's parcels, which outlive its executions.
func Scheduler(scheduleID string) string { return protocol.KeyPrefix(scheduleID) + ".scheduled" }

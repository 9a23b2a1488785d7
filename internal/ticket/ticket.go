// Package ticket carries a submitted hank to a pool, and names its execution there.
package ticket

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/hankloom/hankloom/internal/bucket"
	"github.com/hankloom/hankloom/internal/bundle"
	"github.com/hankloom/hankloom/internal/cluster"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/parcel"
	"github.com/hankloom/hankloom/internal/store"
)

// Ticket is a submission. It waits in the shared store, so that a workflow's
// argument is only its id, and a schedule can start it many times.
type Ticket struct {
	Meta   execution.Meta `json:"meta"`
	Bundle *bundle.Bundle `json:"bundle"`
}

// Send puts the ticket and its bundle's files, which local has, in the shared store.
func (t Ticket) Send(ctx context.Context, b bucket.Bucket, local store.Dir, user string) (string, error) {
	data, err := json.Marshal(t)
	if err != nil {
		return "", err
	}
	id, err := local.Put(ctx, bytes.NewReader(data))
	if err != nil {
		return "", err
	}
	return id, parcel.SendObjects(ctx, b, id, local, append(t.Bundle.Objects(), id), user)
}

// Fetch reads a ticket, and puts its bundle's files in local.
func Fetch(ctx context.Context, b bucket.Bucket, local store.Dir, id string) (Ticket, error) {
	var t Ticket
	if err := parcel.FetchObjects(ctx, b, id, local); err != nil {
		return t, err
	}
	data, err := store.Read(ctx, local, id)
	if err == nil {
		err = json.Unmarshal(data, &t)
	}
	if err == nil && (t.Bundle == nil || t.Bundle.Hank == nil) {
		err = fmt.Errorf("%s is not a submission", id)
	}
	return t, err
}

// SendBundle saves a bundle whose files local has, and puts both in the shared store.
func SendBundle(ctx context.Context, b bucket.Bucket, local store.Dir, frozen *bundle.Bundle, user string) (string, error) {
	id, err := frozen.Save(ctx, local)
	if err != nil {
		return "", err
	}
	return id, parcel.SendObjects(ctx, b, id, local, append(frozen.Objects(), id), user)
}

var unsafe = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// Key names an execution in the store. The first run's id is part of it, so a
// workflow id that someone uses again starts clean.
func Key(workflowID, firstRunID string) string { return Prefix(workflowID) + "." + firstRunID }

// KeyMemo names the execution of a workflow that did not create it.
const KeyMemo = "execution"

// KeyOf is the key of the execution that a workflow drives.
func KeyOf(d *cluster.Description) string {
	info := d.GetWorkflowExecutionInfo()
	return cmp.Or(cluster.Memo(d, KeyMemo), Key(info.GetExecution().GetWorkflowId(), info.GetFirstRunId()))
}

// Prefix is a workflow id as the start of a key.
func Prefix(workflowID string) string {
	if safe := unsafe.ReplaceAllString(workflowID, "-"); safe != workflowID || len(safe) > 100 {
		sum := sha256.Sum256([]byte(workflowID))
		return fmt.Sprintf("%.80s-%x", safe, sum[:4])
	}
	return workflowID
}

// Submitter is the user of the parcels that were sent for a workflow id.
func Submitter(workflowID string) string { return Prefix(workflowID) + ".submitted" }

// Scheduler is the user of a schedule's parcels, which outlive its executions.
func Scheduler(scheduleID string) string { return Prefix(scheduleID) + ".scheduled" }

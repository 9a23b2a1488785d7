// Package dial connects to Temporal.
package dial

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

// Temporal connects with the given settings.
func Temporal(ctx context.Context, options client.Options, log *slog.Logger) (client.Client, error) {
	options.Logger = sdklog.NewStructuredLogger(log)
	options.WorkerHeartbeatInterval = -1 // off: these are the SDK's reports on a worker, not the heartbeats of activities
	// By default a reconnection can be ten seconds late, which is most of a worker's lease.
	options.ConnectionOptions.DialOptions = append(options.ConnectionOptions.DialOptions, grpc.WithConnectParams(grpc.ConnectParams{
		Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
		MinConnectTimeout: 20 * time.Second,
	}))
	// On loopback, compression only costs time.
	if address, err := netip.ParseAddrPort(options.HostPort); err == nil && address.Addr().IsLoopback() {
		options.ConnectionOptions.GrpcCompression = &client.GrpcCompressionNone{}
	}
	c, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("connect to Temporal at %s: %w", options.HostPort, err)
	}
	return c, nil
}

// Description is what Temporal says of one run of a workflow. Its getters accept nil.
type Description = workflowservice.DescribeWorkflowExecutionResponse

// Describe returns nil for a run that Temporal does not have. An empty run is the newest.
func Describe(ctx context.Context, c client.Client, id, run string) (*Description, error) {
	d, err := c.DescribeWorkflowExecution(ctx, id, run)
	if IsNotFound(err) {
		return nil, nil
	}
	return d, err
}

// IsRunning reports whether a described workflow is open.
func IsRunning(d *Description) bool {
	return d.GetWorkflowExecutionInfo().GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING
}

// Memo returns a text that a workflow was started with, or "".
func Memo(d *Description, name string) string {
	var value string
	_ = json.Unmarshal(d.GetWorkflowExecutionInfo().GetMemo().GetFields()[name].GetData(), &value) // absent is empty
	return value
}

// IsNotFound reports whether Temporal does not have, or no longer has, what was asked for.
func IsNotFound(err error) bool {
	var gone *serviceerror.NotFound
	return errors.As(err, &gone)
}

// IsTimeout reports whether a call outlasted its deadline.
func IsTimeout(err error) bool {
	var late *serviceerror.DeadlineExceeded
	return errors.As(err, &late) || errors.Is(err, context.DeadlineExceeded)
}

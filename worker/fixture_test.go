package worker

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/storage/bucket"
	"github.com/hankloom/hankloom/internal/temporal/dial"
)

const (
	firstRun    = "run-1"
	commandHank = `{"meta": {"name": "Report", "version": "1.0.0"}, "hank": [{"type": "command", "id": "a", "run": "true"}]}`
)

// fakeTemporal answers the two calls that a worker makes beside polling. Every workflow is open until a test closes it.
type fakeTemporal struct {
	client.Client

	mu           sync.Mutex
	closed       map[string]bool
	heartbeatErr error
}

func (f *fakeTemporal) close(workflow string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed[workflow] = true
}

func (f *fakeTemporal) DescribeWorkflowExecution(_ context.Context, id, _ string) (*dial.Description, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	status := enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING
	if f.closed[id] {
		status = enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED
	}
	return &dial.Description{WorkflowExecutionInfo: &workflowpb.WorkflowExecutionInfo{
		Execution: &commonpb.WorkflowExecution{WorkflowId: id}, FirstRunId: firstRun, Status: status,
	}}, nil
}

func (f *fakeTemporal) RecordActivityHeartbeat(context.Context, []byte, ...any) error {
	return f.heartbeatErr
}

// testPool is a store in a folder, and a working directory with a hank and its data.
type testPool struct {
	t        *testing.T
	store    bucket.Bucket
	temporal *fakeTemporal
	workDir  string
}

func newTestPool(t *testing.T) *testPool {
	t.Parallel()
	store, err := bucket.Open(t.Context(), t.TempDir())
	must(t, err)
	workDir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	writeFile(t, filepath.Join(workDir, "hank.json"), commandHank)
	writeFile(t, filepath.Join(workDir, "data", "input.txt"), "the input")
	return &testPool{t: t, store: store, temporal: &fakeTemporal{closed: map[string]bool{}}, workDir: workDir}
}

// testWorker is a worker that polls nothing. A test makes the calls that its activities would.
type testWorker struct {
	*poolWorker
	t *testing.T
}

func (p *testPool) worker(options Options) testWorker {
	options.Client = p.temporal
	options.WorkDir = p.workDir
	options.Environ = append(options.Environ, "HOME="+p.t.TempDir())
	options.Log = slog.New(slog.DiscardHandler)
	options, err := options.withDefaults()
	must(p.t, err)
	w, err := newPoolWorker(options, p.store, workerFolder(p.t.TempDir()))
	must(p.t, err)
	p.t.Cleanup(w.closeAll)
	return testWorker{poolWorker: w, t: p.t}
}

func claimOf(workflow string) protocol.Claim {
	return protocol.Claim{Execution: protocol.ExecutionKey(workflow, firstRun)}
}

func taskFor(claim protocol.Claim) task {
	workflow, _, _ := strings.Cut(claim.Execution, ".")
	return task{workflow: workflow, name: string(protocol.Command)}
}

func (w testWorker) openArgument(workflow string, argument api.Argument) (protocol.Opened, error) {
	return w.open(w.t.Context(), task{workflow: workflow}, protocol.OpenInput{Execution: claimOf(workflow).Execution, Argument: argument})
}

// create puts an execution of the pool's hank in the store.
func (w testWorker) create(workflow string) protocol.Claim {
	w.t.Helper()
	_, err := w.openArgument(workflow, api.Argument{Hank: "hank.json", Data: "data"})
	must(w.t, err)
	return claimOf(workflow)
}

func (w testWorker) tryPlace(claim protocol.Claim) error {
	_, err := w.place(taskFor(claim), protocol.PlaceInput{Claim: claim})
	return err
}

// try is one activity.
func (w testWorker) try(claim protocol.Claim, work func(*execution.Handle) error) error {
	h, leave, err := w.enter(w.t.Context(), taskFor(claim), claim, nil)
	if err != nil {
		return err
	}
	defer leave()
	return work(h)
}

func (w testWorker) do(claim protocol.Claim, work func(*execution.Handle)) {
	w.t.Helper()
	must(w.t, w.try(claim, func(h *execution.Handle) error {
		work(h)
		return nil
	}))
}

// push is an activity's last act. It fails on a worker that is no longer the writer.
func (w testWorker) push(h *execution.Handle) error { return h.Remote.Push(w.t.Context()) }

func (w testWorker) hasFolder(claim protocol.Claim) bool {
	_, err := os.Stat(string(w.env.folder.execution(slotKey(claim))))
	return err == nil
}

// releaseUnwantedNow does not wait for the slots to have been idle.
func (w testWorker) releaseUnwantedNow() {
	for _, s := range w.slots.all() {
		s.idleSince = s.idleSince.Add(-2 * w.env.idleCheck())
	}
	w.releaseUnwanted(w.t.Context())
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func wantErr(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

// wantRefusal checks an error's text and its type in Temporal, which is empty for an error that is no verdict.
func wantRefusal(t *testing.T, err error, wantType, wantText string) {
	t.Helper()
	var gotType string
	if known, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		gotType = known.Type()
	}
	if err == nil || gotType != wantType || !strings.Contains(err.Error(), wantText) {
		t.Fatalf("got the error %v of type %q, want one of type %q that says %q", err, gotType, wantType, wantText)
	}
}

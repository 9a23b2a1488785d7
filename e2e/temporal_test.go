package e2e

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"syscall"
	"testing"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"
	"google.golang.org/protobuf/proto"

	"github.com/hankloom/hankloom/internal/execution"
)

// workflow is an execution as Temporal sees it.
type workflow struct {
	*world
	client      client.Client
	address, id string
	page        string
	// server is the "hankloom ui" that serves a stopped execution.
	server *process
}

// temporal connects to a local execution's server, which it starts if the execution is stopped.
func (w *world) temporal(dir string) *workflow {
	w.t.Helper()
	server := w.start("ui", dir)
	server.awaitText("Temporal UI  http")
	var holder execution.Holder
	must(w.t, json.Unmarshal([]byte(w.read(dir+"/.hankweave/runtime.lock")), &holder))
	says(w.t, server.output(), holder.UI)
	meta, err := execution.Dir(w.path(dir)).Meta()
	must(w.t, err)
	return &workflow{w, dial(w.t, holder.Temporal), holder.Temporal, meta.ID, holder.UI, server}
}

func dial(t *testing.T, address string) client.Client {
	c, err := client.Dial(client.Options{HostPort: address, Logger: sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func (f *workflow) close() {
	f.server.signal(syscall.SIGINT)
	f.server.wait(0)
}

func (f *workflow) status() string {
	d, err := f.client.DescribeWorkflowExecution(f.t.Context(), f.id, "")
	must(f.t, err)
	return d.GetWorkflowExecutionInfo().GetStatus().String()
}

// history returns the events of the newest run.
func (f *workflow) history() []*historypb.HistoryEvent { return f.historyOf("") }

func (f *workflow) historyOf(run string) []*historypb.HistoryEvent {
	var events []*historypb.HistoryEvent
	for it := f.client.GetWorkflowHistory(f.t.Context(), f.id, run, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); it.HasNext(); {
		e, err := it.Next()
		must(f.t, err)
		events = append(events, e)
	}
	return events
}

// label is what the UI's timeline shows for a scheduled activity, or "".
func label(e *historypb.HistoryEvent) string {
	var summary string
	_ = json.Unmarshal(e.GetUserMetadata().GetSummary().GetData(), &summary)
	if name := e.GetActivityTaskScheduledEventAttributes().GetActivityType().GetName(); name != "" {
		return name + " " + summary
	}
	return ""
}

func (f *workflow) labels() []string {
	var labels []string
	for _, e := range f.history() {
		if label(e) != "" {
			labels = append(labels, label(e))
		}
	}
	return labels
}

// wantDiscreet checks that every event of the history is small, and has none of the given texts.
func (f *workflow) wantDiscreet(texts ...string) {
	for _, e := range f.history() {
		raw, err := proto.Marshal(e)
		must(f.t, err)
		omits(f.t, string(raw), texts...)
		if len(raw) > 40<<10 {
			f.t.Errorf("the event %s has %d bytes", e.GetEventType(), len(raw))
		}
	}
}

// cli runs "temporal workflow VERB" on the workflow.
func (f *workflow) cli(verb string, args ...string) string {
	f.t.Helper()
	args = append([]string{"workflow", verb, "--address", f.address, "--workflow-id", f.id}, args...)
	return f.startProgram(program(f.t, "HANKLOOM_TEST_TEMPORAL"), args...).wait(0)
}

// resetBefore resets the workflow to the task that scheduled an activity.
func (f *workflow) resetBefore(prefix string, args ...string) {
	f.t.Helper()
	for _, e := range f.history() {
		if strings.HasPrefix(label(e), prefix) {
			task := e.GetActivityTaskScheduledEventAttributes().GetWorkflowTaskCompletedEventId()
			f.cli("reset", append(args, "--reason", "a test", "--event-id", fmt.Sprint(task))...)
			return
		}
	}
	f.t.Fatalf("no activity is labelled %q among %q", prefix, f.labels())
}

// branches lists the child workflows that have started.
func (f *workflow) branches() []*workflow {
	var children []*workflow
	for _, e := range f.history() {
		if id := e.GetChildWorkflowExecutionStartedEventAttributes().GetWorkflowExecution().GetWorkflowId(); id != "" {
			children = append(children, &workflow{world: f.world, client: f.client, address: f.address, id: id})
		}
	}
	return children
}

// state is that of the status query.
func (f *workflow) state() string {
	var status struct{ State string }
	reply, err := f.client.QueryWorkflow(f.t.Context(), f.id, "", "status")
	must(f.t, err)
	must(f.t, reply.Get(&status))
	return status.State
}

package workflows

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/api"
)

// A history that no longer replays is a running hank that an upgrade would
// strand. Guard the change with workflow.GetVersion; do not save the history anew.
func TestSavedHistoriesReplay(t *testing.T) {
	histories, err := filepath.Glob("testdata/*.json")
	if err != nil || len(histories) == 0 {
		t.Fatalf("no saved histories: %v", err)
	}
	for _, history := range histories {
		t.Run(filepath.Base(history), func(t *testing.T) {
			replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{
				Interceptors: []interceptor.WorkerInterceptor{&Interceptor{}}, DisableRegistrationAliasing: true,
			})
			if err != nil {
				t.Fatal(err)
			}
			for _, name := range []string{api.WorkflowType, api.BranchWorkflowType} {
				replayer.RegisterWorkflowWithOptions(Hank, workflow.RegisterOptions{Name: name})
			}
			saved, err := os.ReadFile(history)
			if err != nil {
				t.Fatal(err)
			}
			events, err := client.HistoryFromJSON(bytes.NewReader(saved), client.HistoryJSONOptions{})
			if err != nil {
				t.Fatal(err)
			}
			// The ids of its branches are made from its own.
			original := workflow.Execution{ID: events.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes().GetWorkflowId()}
			log := sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler))
			if err := replayer.ReplayWorkflowHistoryWithOptions(log, events, worker.ReplayWorkflowHistoryOptions{OriginalExecution: original}); err != nil {
				t.Error(err)
			}
		})
	}
}

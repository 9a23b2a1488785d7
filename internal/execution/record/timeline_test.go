package record

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/hank/steptype"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
)

func change(kind string, c event.Change) event.Data { return event.Transition{Type: kind, Data: c} }

func started(run, from string) event.Data {
	start := event.StartingConditions{Type: "fresh"}
	if from != "" {
		start = event.StartingConditions{Type: "continuation", Source: event.Source{CheckpointSha: from}, Reason: "rollback"}
	}
	return change(event.RunStarted, event.Change{RunID: run, StartingConditions: start})
}

// try records an attempt that costs $1. Its checkpoints are run/codon/rig and run/codon/end.
func try(t *testing.T, r *Record, codon, status string, loop *event.LoopContext) {
	t.Helper()
	run, _ := r.LastRun()
	seal := event.CompletedCheckpoint
	if status == event.Failed {
		seal = event.ErrorCheckpoint
	}
	within := ""
	if loop != nil {
		within = fmt.Sprintf("%s#%d/", loop.LoopID, loop.Iteration)
	}
	check(t, r.Emit(
		change(event.CodonOpened, event.Change{CodonID: codon, LoopContext: loop, Within: within}),
		change(event.CheckpointCreated, event.Change{CodonID: codon, CheckpointType: event.RigCheckpoint, SHA: run + "/" + codon + "/rig"}),
		change(event.CodonTransitioned, event.Change{CodonID: codon, To: event.Running}),
		change(event.CostsIncremented, event.Change{CodonID: codon, CostDelta: new(1.0)}),
	))
	if status != event.Running {
		check(t, r.Emit(
			change(event.CheckpointCreated, event.Change{CodonID: codon, CheckpointType: seal, SHA: run + "/" + codon + "/end"}),
			change(event.CodonTransitioned, event.Change{CodonID: codon, To: status, Metadata: event.Metadata{Ending: &event.Ending{}}}),
		))
	}
}

func TestTimelineFollowsContinuations(t *testing.T) {
	r := opened(t, t.TempDir())
	check(t, r.Emit(started("r1", "")))
	try(t, r, "a", event.Completed, nil)
	try(t, r, "b", event.Failed, nil)
	try(t, r, "b", event.Completed, nil)
	try(t, r, "c", event.Completed, nil)
	for i, c := range []struct{ from, want string }{
		{"r1/c/end", "a $1, b $2, c $1, "},
		{"r1/c/rig", "a $1, b $2, "},
		{"r1/a/end", "a $1, "},
		{"r1/a/rig", ""},
		{"r3/z1/end", "a $1, b $2, z1 $1, "},
		{"", ""},
	} {
		check(t, r.Emit(change(event.RunFailed, event.Change{}), started(fmt.Sprint("r", i+2), c.from)))
		last := fmt.Sprint("z", i)
		try(t, r, last, event.Completed, nil)
		live := r.Codons()
		r = reopened(t, r)
		equal(t, r.Codons(), live)
		var got strings.Builder
		for _, codon := range live {
			fmt.Fprintf(&got, "%s $%v, ", codon.ID, codon.Dollars)
			equal(t, codon.Status, "completed")
		}
		equal(t, got.String(), c.want+last+" $1, ")
	}
}

func TestExportsAreThoseThatTheTimelineFinished(t *testing.T) {
	r := opened(t, t.TempDir())
	check(t, r.Emit(started("r1", "")))
	for _, codon := range []string{"a", "b"} {
		try(t, r, codon, event.Completed, nil)
		for _, group := range []int{0, 1, 1} {
			check(t, r.AddExport(Export{Codon: codon, Checkpoint: "r1/" + codon + "/end", Group: group}))
		}
	}
	expect := func(want ...string) {
		t.Helper()
		r = reopened(t, r)
		var got []string
		for _, e := range r.Exports() {
			got = append(got, fmt.Sprint(e.Codon, e.Group))
		}
		equal(t, got, want)
	}
	expect("a0", "a1", "b0", "b1")
	check(t, r.update(func(l *Current) {
		l.Head.State = plan.State{Stage: plan.GateOwed, Group: 1, Files: plan.Point{Checkpoint: "r1/b/end"}}
	}))
	expect("a0", "a1", "b0")
	check(t, r.Emit(change(event.RunFailed, event.Change{}), started("r2", "r1/a/end")))
	expect("a0", "a1")
}

func TestADamagedTimelineIsRefused(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(timelinePath(dir), []byte("{"), 0o644))
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "timeline.json is damaged") {
		t.Errorf("got %v", err)
	}
}

func TestStateFile(t *testing.T) {
	r := opened(t, t.TempDir())
	r.KeepStateFile(&hank.Hank{Steps: []hank.Step{
		{Type: steptype.Loop, ID: "loop", Codons: []hank.Step{{ID: "a", PromptText: "SECRET", Env: map[string]string{"K": "SECRET"}}}},
		{ID: "z"},
	}})
	check(t, r.Emit(started("r1", "")))
	try(t, r, "a#0", event.Completed, &event.LoopContext{LoopID: "loop"})
	try(t, r, "a#1", event.Running, &event.LoopContext{LoopID: "loop", Iteration: 1})
	equal(t, len(r.Round("loop#1/")), 1)
	check(t, r.Emit(change(event.RunCrashed, event.Change{}), started("r2", "r1/a#0/end")))
	try(t, r, "a#1", event.Running, &event.LoopContext{LoopID: "loop", Iteration: 1})
	check(t, r.Close())

	type object = map[string]json.RawMessage
	has := func(o object, want map[string]string) {
		t.Helper()
		for key, value := range want {
			equal(t, key+"="+string(o[key]), key+"="+value)
		}
	}
	list := func(raw json.RawMessage) (objects []object) {
		check(t, json.Unmarshal(raw, &objects))
		return objects
	}
	data := contents(t, r.dir+"/state.json")
	equal(t, strings.Contains(string(data), "SECRET"), false)
	var root object
	check(t, json.Unmarshal(data, &root))
	equal(t, slices.Sorted(maps.Keys(root)), []string{"currentRunId", "executionPlan", "runs"})
	has(root, map[string]string{"currentRunId": "null"})

	crashed := list(root["runs"])[1]
	equal(t, slices.Sorted(maps.Keys(crashed)), strings.Fields("codons endTime gitBranch runFolder runId serverPid startTime startingConditions status"))
	has(crashed, map[string]string{"runId": `"r1"`, "status": `"crashed"`})
	codons := list(crashed["codons"])
	has(codons[0], map[string]string{"status": `"completed"`, "exitCode": "0", "finalCost": "1", "completionCheckpoint": `"r1/a#0/end"`})
	has(codons[1], map[string]string{"status": `"failed"`, "exitCode": "-1", "partialCost": "1", "failedDuring": `"running"`})

	var planned []string
	for _, entry := range list(root["executionPlan"]) {
		planned = append(planned, string(entry["codonId"]))
	}
	equal(t, planned, []string{`"a#0"`, `"a#1"`, `"z"`})
}

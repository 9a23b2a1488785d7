package replay

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/hank/model/usage"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/storage/objects"
	"github.com/hankloom/hankloom/internal/testing/agenttest"
)

const success = `{"type":"result","subtype":"success"}` + "\n"

func says(text string) string {
	return fmt.Sprintf(`{"type":"assistant","message":{"content":[{"type":"text","text":%q}]}}`+"\n", text)
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// execution writes files under .hankweave, and collects them.
func execution(t *testing.T, files map[string]string) (agent.Harness, error) {
	t.Helper()
	dir, objects := t.TempDir(), objects.Dir(t.TempDir())
	for name, content := range files {
		path := filepath.Join(dir, ".hankweave", name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	set, err := Collect(t.Context(), dir, objects)
	return set.Harness(objects), err
}

// oneCodon is an execution of the codon a, with more members of its record.
func oneCodon(t *testing.T, members, transcript string) agent.Harness {
	t.Helper()
	h, err := execution(t, map[string]string{
		"state.json": `{"runs":[{"runId":"1","codons":[{"codonId":"a",` + members + `}]}]}`, "runs/1/a-claude.log": transcript,
	})
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func play(t *testing.T, h agent.Harness, step agent.Step) (*agenttest.Recorder, *event.Failure) {
	t.Helper()
	heard := &agenttest.Recorder{}
	env := agent.Env{Host: []string{speedVariable + "=0", maxDelayVariable + "=0"}}
	err := h.Run(t.Context(), agent.Request{Step: step, Env: env}, heard)
	failure, ok := errors.AsType[*event.Failure](err)
	if err != nil && !ok {
		t.Fatal(err)
	}
	return heard, failure
}

func TestThePresentTimelineIsPlayed(t *testing.T) {
	h, err := execution(t, map[string]string{
		"state.json": "{torn",
		"state.json.bak": `{"runs":[
			{"runId":"4","startingConditions":{"source":{"runId":"3","checkpointSha":"rig","inBranches":true}},"codons":[{"codonId":"branch","status":"completed"}]},
			{"runId":"3","startingConditions":{"source":{"runId":"2","afterCodon":null,"checkpointSha":"rig"}},"codons":[
				{"codonId":"c#0","status":"failed"},
				{"codonId":"c#0","status":"failed","claudeLogPath":".hankweave/runs/3/first.log"},
				{"codonId":"c#0","status":"completed","claudeLogPath":".hankweave/runs/3/second.log"},
				{"codonId":"branch","status":"failed"},
				{"codonId":"lost","status":"completed","claudeLogPath":".hankweave/runs/3/lost.log"}]},
			{"runId":"2","startingConditions":{"source":{"runId":"1","afterCodon":"a","checkpointSha":"unknown"}},"codons":[
				{"codonId":"b","status":"failed","claudeLogPath":".hankweave/runs/2/b-claude.log"},
				{"codonId":"b","status":"completed","claudeLogPath":".hankweave/runs/2/b-claude.log"},
				{"codonId":"c#0","status":"failed","rigSetupCheckpoint":"rig"}]},
			{"runId":"1","startingConditions":{"type":"fresh"},"codons":[
				{"codonId":"a","status":"completed","claudeLogPath":"/where/it/once/was.log"},
				{"codonId":"b","status":"completed"},{"codonId":"undone","status":"completed"}]}]}`,
		"runs/1/a-claude.log": says("a1") + success, "runs/1/b-claude.log": says("b1") + success, "runs/1/undone-claude.log": says("u") + success,
		"runs/2/b-claude.log": says("b2") + success, "runs/2/c-0-claude.log": says("c2"),
		"runs/3/branch-claude.log": says("failed"), "runs/4/branch-claude.log": says("again") + success,
		"runs/3/first.log": says("c3") + success, "runs/3/second.log": says("c3 again") + success,
	})
	if err != nil {
		t.Fatal(err)
	}
	for step, want := range map[agent.Step]string{
		{ID: "a", Attempt: 1}: "a1", {ID: "a", RunTimeID: "a#4", Attempt: 1}: "a1", {ID: "b", Attempt: 1}: "b2",
		{ID: "c", RunTimeID: "c#0", Attempt: 1}: "c3", {ID: "c", RunTimeID: "c#0", Attempt: 2}: "c3 again",
		{ID: "branch", Attempt: 1}: "again",
	} {
		if heard, failure := play(t, h, step); failure != nil || heard.Actions[0].Text != want {
			t.Errorf("%+v: heard %+v and %v, want %q", step, heard.Actions, failure, want)
		}
	}
	for step, want := range map[agent.Step]string{
		{ID: "undone"}: "no transcript of undone", {ID: "c", RunTimeID: "c#1"}: "no transcript of c#1",
		{ID: "b", Attempt: 2}: "no transcript of attempt 2 of b", {ID: "lost"}: "the transcript of lost is missing",
	} {
		if _, failure := play(t, h, step); failure == nil || failure.Retriable || !strings.Contains(failure.Message, want) {
			t.Errorf("%+v: got %+v, want %q for good", step, failure, want)
		}
	}
}

func TestCollectRefuses(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"has no .hankweave/state.json": {"other": ""},
		"state.json cannot be read":    {"state.json": "{"},
		"has no transcripts":           {"state.json": `{"runs":[{"runId":"1","codons":[null,{"codonId":"a"}]}]}`},
		"is not a file":                {"state.json": `{"runs":[{"runId":"1","codons":[{"codonId":"a","claudeLogPath":".hankweave"}]}]}`},
	} {
		if _, err := execution(t, files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestUsageToolsAndExtensions(t *testing.T) {
	h := oneCodon(t, `"status":"completed"`, `{"type":"system","subtype":"init","message":"other shapes are let be"}
{"type":"assistant","message":{"id":"m1","usage":{"input_tokens":100,"output_tokens":1},"content":[{"type":"thinking","thinking":"hm"}]}}
{"type":"assistant","timestamp":"2026-01-01T00:00:00Z","message":{"id":"m1","usage":{"input_tokens":100,"output_tokens":5},"content":[{"type":"tool_use","id":"t","name":"Bash","input":{"command":"ls"}}]}}
{"type":"user","timestamp":"2026-01-01T00:00:02Z","message":{"content":[{"type":"tool_result","tool_use_id":"t","content":[{"type":"text","text":"x"}],"is_error":true}]}}
{"type":"assistant","message":{"id":"m1","usage":{"input_tokens":100,"output_tokens":5},"content":[{"type":"text","text":"one"}]}}
{"type":"assis
{"type":"result","subtype":"success","usage":{"input_tokens":100,"output_tokens":30}}
{"type":"system","subtype":"compact_boundary","compact_metadata":{"trigger":"auto"}}
{"type":"assistant","message":{"id":"m2","usage":{"input_tokens":200,"output_tokens":2},"content":"two"}}
{"type":"result","subtype":"success","usage":{"input_tokens":200,"output_tokens":9}}
{"type":"assistant","message":{"id":"m3","usage":{"input_tokens":300,"output_tokens":3},"content":"three"}}
{"type":"result","subtype":"success","usage":{"input_tokens":600,"output_tokens":42}}`)
	for extension, want := range [][]usage.Tokens{{{Input: 100, Output: 5}, {Output: 25}}, {{Input: 200, Output: 2}, {Output: 7}}, {{Input: 300, Output: 3}}} {
		heard, failure := play(t, h, agent.Step{ID: "a", Extension: extension})
		equal(t, "failure", failure, nil)
		equal(t, "usage", heard.Usage(), want)
		equal(t, "last words", heard.Actions[len(heard.Actions)-1].Text, []string{"one", "two", "three"}[extension])
		equal(t, "compacted", heard.Methods[1] == "Compacted", extension == 1)
		if extension == 0 {
			equal(t, "order", heard.Methods, []string{"Started", "Acted", "Acted", "Called", "ToolReturned", "Acted", "Called"})
			equal(t, "results", heard.Results, []agent.ToolResult{{ToolUseID: "t", ToolName: "Bash", Text: "x", IsError: true, Took: 2 * time.Second}})
		}
	}
	if _, failure := play(t, h, agent.Step{ID: "a", Extension: 3}); failure == nil || !failure.ContextExceeded {
		t.Errorf("past the last prompt: %+v", failure)
	}
}

func TestEndings(t *testing.T) {
	const failed, completed = `"status":"failed"`, `"status":"completed"`
	errorResult := func(text string) string {
		return fmt.Sprintf(`{"type":"result","subtype":"success","is_error":true,"result":%q}`, text)
	}
	madeUp := func(text string) string {
		return fmt.Sprintf(`{"type":"assistant","message":{"model":"<synthetic>","content":%q}}`+"\n", text)
	}
	for _, c := range []struct {
		members, transcript string
		want                *event.Failure
	}{
		{failed, errorResult("rate limit; retry-after 30"), &event.Failure{Type: event.RateLimitFailure, Retriable: true, Message: "rate limit; retry-after 30", RetryAfterMs: new(int64(0))}},
		{completed, errorResult("Prompt is too long"), &event.Failure{Type: event.APIFailure, Message: "Prompt is too long", ContextExceeded: true}},
		{completed, madeUp("API Error: terminated") + success, &event.Failure{Type: event.APIFailure, Message: "API Error: terminated", ContextExceeded: true}},
		{failed, madeUp("API Error: Request timed out."), &event.Failure{Type: event.TimeoutFailure, Retriable: true, Message: "API Error: Request timed out."}},
		{failed + `,"failureReason":{"type":"api-error","message":"no","resetAt":"2999-01-01T00:00:00Z"}`, errorResult("no"), &event.Failure{Type: event.APIFailure, Message: "no"}},
		{completed, says("stopped by its budget"), nil},
		{failed, says("killed"), refusal("the transcript of a that is replayed ends with no result, since its agent was stopped; resume that execution first")},
	} {
		_, failure := play(t, oneCodon(t, c.members, c.transcript), agent.Step{ID: "a"})
		equal(t, c.transcript, failure, c.want)
	}
}

func TestPacing(t *testing.T) {
	h := oneCodon(t, `"status":"completed"`, `{"type":"system","timestamp":"2026-01-01T00:00:00.000Z"}
{"type":"system","timestamp":"2026-01-01T00:00:00.250Z"}
{"type":"system","timestamp":"2026-01-01T01:00:00.000Z"}
`+success)
	run := func(ctx context.Context, environ ...string) (time.Duration, error) {
		start := time.Now()
		err := h.Run(ctx, agent.Request{Step: agent.Step{ID: "a"}, Env: agent.Env{Host: environ}}, &agenttest.Recorder{})
		return time.Since(start), err
	}
	synctest.Test(t, func(t *testing.T) {
		took, _ := run(t.Context())
		equal(t, "as recorded", took, (250+5000+5)*time.Millisecond)
		took, _ = run(t.Context(), maxDelayVariable+"=100", speedVariable+"=7")
		equal(t, "as set", took, (100+100+7)*time.Millisecond)
		if _, err := run(t.Context(), speedVariable+"=fast"); err == nil || !strings.Contains(err.Error(), speedVariable) {
			t.Errorf("a bad setting: %v", err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if took, err := run(ctx); took != time.Second || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("stopped after %s with %v", took, err)
		}
	})
}

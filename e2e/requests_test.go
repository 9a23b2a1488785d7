package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/hankloom/hankloom/internal/testing/agenttest"
	"github.com/hankloom/hankloom/internal/testing/fakeapi"
)

const (
	globalSystemPrompt = "The hank's system prompt."
	codonSystemPrompt  = "The codon's system prompt."
)

// firstRequests runs two codons of one call each: one as plain as can be, and one with all that shapes a launch.
func (w *world) firstRequests(harness, model string) (plain, shaped fakeapi.Request) {
	api := w.serve(replying)
	w.write("hank.json", fmt.Sprintf(`{
		"globalSystemPromptText": %[3]q,
		"params": {"topic": {"default": "tides"}},
		"hank": [
			{"id": "plain", "name": "Plain", "harness": %[1]q, "model": %[2]q, "continuationMode": "fresh", "promptText": "Say hello."},
			{"id": "shaped", "name": "Shaped", "harness": %[1]q, "model": %[2]q, "continuationMode": "fresh",
				"promptText": "Study <%%PARAM.topic%%> in <%%DATA_DIR%%>.<!-- unseen -->", "appendSystemPromptText": %[4]q,
				"effort": "high", "tools": ["Bash", "Read"], "accept": {"run": "true"}}
		]}`, harness, model, globalSystemPrompt, codonSystemPrompt))
	w.run(0, line()...)
	requests := api.Requests()
	if len(requests) != 2 {
		w.t.Fatalf("there were %d requests, want one for each codon", len(requests))
	}
	for _, r := range requests {
		omits(w.t, string(r.Body), "session was interrupted", "has been resumed", "unseen")
	}
	return requests[0], requests[1]
}

var anyUUID = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// steady replaces what differs between two runs, or two machines.
func (w *world) steady(text string) string {
	text = strings.ReplaceAll(text, w.dir, "$WORLD")
	text = strings.ReplaceAll(text, "System: "+runtime.GOOS, "System: $OS")
	return anyUUID.ReplaceAllLiteralString(text, "$UUID")
}

func TestFirstRequestOfTheBuiltinAgent(t *testing.T) {
	t.Parallel()
	for wire, model := range map[string]string{
		"anthropic":  "anthropic/claude-sonnet-5",
		"bedrock":    "amazon-bedrock/us.anthropic.claude-sonnet-5",
		"openai":     "openai/gpt-5.6",
		"openrouter": "openrouter/anthropic/claude-sonnet-5",
		"compatible": "groq/openai/gpt-oss-120b",
		"google":     "google/gemini-2.5-pro",
	} {
		t.Run(wire, func(t *testing.T) {
			w := newWorld(t)
			plain, shaped := w.firstRequests("builtin", model)
			golden(t, "requests/builtin-"+wire+".txt", w.steady(wholeRequest(t, plain)+"\n"+wholeRequest(t, shaped)))
		})
	}
}

func wholeRequest(t *testing.T, r fakeapi.Request) string {
	var text bytes.Buffer
	fmt.Fprintf(&text, "== %s, over %s\n", r.Model, r.Wire)
	for _, name := range words("Content-Type Anthropic-Version Anthropic-Beta") {
		if value := r.Header.Get(name); value != "" {
			fmt.Fprintf(&text, "%s: %s\n", name, value)
		}
	}
	must(t, json.Indent(&text, bytes.TrimSpace(r.Body), "", "  "))
	return text.String() + "\n"
}

func TestFirstRequestOfAnAgentProgram(t *testing.T) {
	t.Parallel()
	t.Run("claude", func(t *testing.T) {
		w := newWorld(t)
		w.withClaude()
		w.wantOurPart("claude", "anthropic/claude-sonnet-5")
	})
	t.Run("codex", func(t *testing.T) {
		w := newWorld(t)
		w.env = append(w.env, "HANKLOOM_CODEX="+agenttest.Codex(t))
		w.wantOurPart("codex", "openai/gpt-5.6")
	})
}

// wantOurPart checks what Hankloom decides of a request. The rest changes with the program's version.
func (w *world) wantOurPart(harness, model string) {
	plain, shaped := w.firstRequests(harness, model)
	var settings struct {
		Claude struct{ Effort string } `json:"output_config"`
		Codex  struct{ Effort string } `json:"reasoning"`
	}
	must(w.t, json.Unmarshal(shaped.Body, &settings))
	text := ourPart(plain) + "\n" + ourPart(shaped)
	text += fmt.Sprintf("-- effort\n%s\n", settings.Claude.Effort+settings.Codex.Effort)
	text += fmt.Sprintf("-- tools\n%s\n", strings.Join(sorted(shaped.Tools), "\n"))
	golden(w.t, "requests/"+harness+".txt", w.steady(text))
}

// programsOwn matches what the programs add to the user's messages and to the system prompt.
var programsOwn = regexp.MustCompile(`(?s)<system-reminder>.*?</system-reminder>|<environment_context>.*?</environment_context>`)

func ourPart(r fakeapi.Request) string {
	_, afterOurs, _ := strings.Cut(r.System, globalSystemPrompt)
	system := "(missing)"
	if strings.Contains(r.System, globalSystemPrompt) {
		system = strings.TrimSpace(globalSystemPrompt + programsOwn.ReplaceAllString(afterOurs, ""))
	}
	prompt := strings.TrimSpace(programsOwn.ReplaceAllString(r.Prompt, ""))
	return fmt.Sprintf("== %s, over %s, after %d turns\n-- appended system prompt\n%s\n-- prompt\n%s\n", r.Model, r.Wire, r.Turns, system, prompt)
}

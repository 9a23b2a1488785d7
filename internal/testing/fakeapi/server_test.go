package fakeapi_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"charm.land/fantasy"
	"github.com/google/go-cmp/cmp"

	"github.com/hankloom/hankloom/internal/hank/model"
	"github.com/hankloom/hankloom/internal/hank/model/usage"
	"github.com/hankloom/hankloom/internal/testing/fakeapi"
)

var (
	hello      = fantasy.NewUserMessage("hello")
	someTokens = usage.Tokens{Input: 100, Output: 40, CacheRead: 2000, CacheWrite: 300}
)

func always(t *testing.T, reply fakeapi.Reply) *fakeapi.Server {
	return fakeapi.New(t, func(fakeapi.Request) fakeapi.Reply { return reply })
}

func TestToolRoundTrip(t *testing.T) {
	const text, command = "Je vais écrire \"ça\".\n", `echo "a" > b`
	eachClient(t, func(t *testing.T, c client) {
		s := always(t, fakeapi.Reply{
			Thinking: "Let me think.", Text: text, Usage: someTokens,
			Calls: []fakeapi.Call{fakeapi.Bash(command), fakeapi.Write("a.txt", "b")},
		})
		system := fantasy.NewSystemMessage("be brief")
		h, err := c.call(t.Context(), s, system, hello)
		if err != nil {
			t.Fatal(err)
		}
		if h.text != text || strings.TrimSpace(h.thinking) != "Let me think." || h.finish != fantasy.FinishReasonToolCalls ||
			len(h.calls) != 2 || c.stream && h.textPieces < 2 {
			t.Fatalf("heard %+v", h)
		}
		var input struct{ Command string }
		if err := json.Unmarshal([]byte(h.calls[0].Input), &input); err != nil || input.Command != command {
			t.Errorf("input %s: %v", h.calls[0].Input, err)
		}

		_, err = c.call(t.Context(), s, system, hello, h.message(),
			result(h.calls[0].ToolCallID, fantasy.ToolResultOutputContentText{Text: "ran"}),
			result(h.calls[1].ToolCallID, fantasy.ToolResultOutputContentError{Error: errors.New("denied")}),
			fantasy.NewUserMessage("go on"))
		if err != nil {
			t.Fatal(err)
		}
		got := s.Requests()[1]
		got.Header, got.Body, got.Done = nil, nil, nil
		for i, r := range got.Results {
			if !strings.Contains(r.Input, []string{`"command"`, `"file_path"`}[i]) {
				t.Errorf("result %d has the input %s", i, r.Input)
			}
			got.Results[i].Input = ""
		}
		want := fakeapi.Request{
			Wire: c.spec.Wire, Model: c.spec.ID, System: "be brief", Prompt: "hello\ngo on", Tools: []string{"bash", "write"}, Turns: 1,
			Results: []fakeapi.ToolResult{
				{Name: "bash", Text: "ran"},
				{Name: "write", Text: "denied", IsError: c.spec.Wire == model.WireAnthropic},
			},
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestUsageConventions(t *testing.T) {
	eachClient(t, func(t *testing.T, c client) {
		s := always(t, fakeapi.Reply{Thinking: "hm", Text: "fine", Usage: someTokens})
		h, err := c.call(t.Context(), s, hello)
		if err != nil || h.finish != fantasy.FinishReasonStop {
			t.Fatalf("heard %+v, %v", h, err)
		}
		want, billed := fantasy.Usage{InputTokens: 400, OutputTokens: 40, ReasoningTokens: 20, CacheReadTokens: 2000}, someTokens
		switch c.spec.Wire {
		case model.WireAnthropic:
			want = fantasy.Usage{InputTokens: 100, OutputTokens: 40, CacheReadTokens: 2000, CacheCreationTokens: 300}
		case model.WireGoogle:
			want.InputTokens, want.OutputTokens = 2400, 20
			fallthrough
		case model.WireCompatible:
			billed.Input, billed.CacheWrite = 400, 0
		}
		if served := s.Served(); len(served) != 1 || served[0].Usage != billed {
			t.Errorf("served %+v, want one with %+v", served, billed)
		}
		if c.spec.Wire == model.WireGoogle && c.stream {
			return // fantasy adds up running totals; TestStreamedCounts reads the wire
		}
		h.usage.TotalTokens = 0
		if h.usage != want {
			t.Errorf("got %+v, want %+v", h.usage, want)
		}
	})
}

func post(t *testing.T, url, body string) (int, string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Authorization", "Bearer "+fakeapi.Key)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return resp.StatusCode, string(text)
}

func TestStreamedCounts(t *testing.T) {
	s := always(t, fakeapi.Reply{Text: "one two three", Usage: someTokens})
	for _, tt := range []struct{ path, body, first, last string }{
		{
			"/v1/messages", `{"model":"m","max_tokens":9,"stream":true,"messages":[{"role":"user","content":"hi"}]}`,
			`"output_tokens":1}`, `"output_tokens":40}`,
		},
		{
			"/v1beta/models/m:streamGenerateContent", `{"contents":[{"role":"user","parts":[{"text":"hi"}]}]}`,
			`"candidatesTokenCount":10,`, `"promptTokenCount":2400,"cachedContentTokenCount":2000,"candidatesTokenCount":40,`,
		},
	} {
		_, text := post(t, s.URL+tt.path, tt.body)
		opening, rest, _ := strings.Cut(text, "\n\n")
		if !strings.Contains(opening, tt.first) || !strings.Contains(rest, tt.last) {
			t.Errorf("%s should open with %s and end with %s:\n%s", tt.path, tt.first, tt.last, text)
		}
	}
}

func TestTruncated(t *testing.T) {
	eachClient(t, func(t *testing.T, c client) {
		h, err := c.call(t.Context(), always(t, fakeapi.Reply{Text: "and then", Truncated: true}), hello)
		if err != nil || h.finish != fantasy.FinishReasonLength {
			t.Errorf("heard %+v, %v", h, err)
		}
	})
}

func TestCut(t *testing.T) {
	eachClient(t, func(t *testing.T, c client) {
		s := always(t, fakeapi.Reply{Text: "onetwosix", Usage: someTokens, Cut: true})
		h, err := c.call(t.Context(), s, hello)
		if err == nil || c.stream && h.text != "one" || len(s.Served()) != 0 {
			t.Errorf("heard %+v, %v; served %d", h, err, len(s.Served()))
		}
	})
}

func wantRefusal(t *testing.T, err error, status int, message string) *fantasy.ProviderError {
	t.Helper()
	refusal, ok := errors.AsType[*fantasy.ProviderError](err)
	if !ok || refusal.StatusCode != status || !strings.Contains(refusal.Message, message) {
		t.Fatalf("got %v, want %d with %q", err, status, message)
	}
	return refusal
}

func TestRefusals(t *testing.T) {
	eachClient(t, func(t *testing.T, c client) {
		s := always(t, fakeapi.Reply{Error: &fakeapi.Error{Status: 429, Message: "slow down", Header: http.Header{"Retry-After": {"7"}}}})
		_, err := c.call(t.Context(), s, hello)
		refusal := wantRefusal(t, err, 429, "slow down")
		// Google's client keeps no headers.
		if c.spec.Wire != model.WireGoogle && refusal.ResponseHeaders["Retry-After"] != "7" {
			t.Errorf("headers %v", refusal.ResponseHeaders)
		}

		asked := heard{text: "so", calls: []fantasy.ToolCallPart{{ToolCallID: "c1", ToolName: "bash", Input: "{}"}}}
		_, err = c.call(t.Context(), s, hello, asked.message(), hello)
		_ = wantRefusal(t, err, 400, "without results")

		c.key = "wrong"
		_, err = c.call(t.Context(), s, hello)
		_ = wantRefusal(t, err, 401, "invalid API key")

		if len(s.Requests()) != 3 || len(s.Served()) != 0 {
			t.Errorf("%d requests, %d served", len(s.Requests()), len(s.Served()))
		}
	})
}

func TestMalformedConversations(t *testing.T) {
	const (
		user   = `{"role":"user","content":"hi"}`
		marked = `{"role":"user","content":[{"type":"text","text":"a","cache_control":{"type":"ephemeral"}}]},`
	)
	s := always(t, fakeapi.Reply{Text: "fine"})
	for _, tt := range []struct {
		messages string
		status   int
		want     string
	}{
		{strings.Repeat(marked, 4) + user, 200, "fine"},
		{strings.Repeat(marked, 5) + user, 400, "cache_control"},
		{``, 400, "at least one message"},
		{`{`, 400, "invalid character"},
		{`{"role":"user","content":[]}`, 400, "non-empty content"},
		{`{"role":"user","content":[{"type":"text","text":" "}]}`, 400, "must be non-empty"},
		{user + `,{"role":"assistant","content":"so"}`, 400, "end with a user message"},
		{`{"role":"user","content":[{"type":"tool_result","tool_use_id":"x"}]}`, 400, "has no tool call"},
		{user + `,{"role":"assistant","content":[{"type":"thinking","thinking":"a"}]},` + user, 400, "signature"},
		{user + `,{"role":"assistant","content":[{"type":"tool_use","id":"x","input":null}]},` + user, 400, "should be an object"},
	} {
		status, text := post(t, s.URL+"/v1/messages", `{"model":"m","max_tokens":9,"messages":[`+tt.messages+`]}`)
		if status != tt.status || !strings.Contains(text, tt.want) {
			t.Errorf("%s: got %d %s, want %d with %q", tt.messages, status, text, tt.status, tt.want)
		}
	}
}

func TestScriptSeesTheClientHangUp(t *testing.T) {
	eachClient(t, func(t *testing.T, c client) {
		ctx, hangUp := context.WithCancel(t.Context())
		released := make(chan struct{})
		s := fakeapi.New(t, func(r fakeapi.Request) fakeapi.Reply {
			defer close(released)
			hangUp()
			<-r.Done
			return fakeapi.Reply{Text: "too late"}
		})
		if _, err := c.call(ctx, s, hello); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
		<-released
		if served := s.Served(); len(served) != 0 {
			t.Errorf("served %+v", served)
		}
	})
}

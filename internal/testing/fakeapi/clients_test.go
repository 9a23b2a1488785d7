package fakeapi_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/anthropic"
	"charm.land/fantasy/providers/google"
	"charm.land/fantasy/providers/openai"
	"charm.land/fantasy/providers/openaicompat"
	"charm.land/fantasy/providers/openrouter"

	"github.com/hankloom/hankloom/internal/hank/model"
	"github.com/hankloom/hankloom/internal/testing/fakeapi"
)

func TestMain(m *testing.M) {
	os.Clearenv() // the SDKs would take keys, endpoints and proxies from it
	os.Exit(m.Run())
}

var models = []string{"haiku", "gpt-5.5", "gemini-flash", "kimi-k3", "deepseek-v4-pro"}

// pinned sends every request to one server, since OpenRouter's client takes no endpoint.
type pinned struct{ host string }

func (p pinned) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Scheme, r.URL.Host, r.Host = "http", p.host, p.host
	return http.DefaultTransport.RoundTrip(r)
}

// client is one of fantasy's real clients, used with or without streaming.
type client struct {
	spec   model.Spec
	stream bool
	key    string // empty is the one in the server's Env
}

func eachClient(t *testing.T, test func(*testing.T, client)) {
	for _, name := range models {
		spec, err := model.NewCatalog(nil).Resolve(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, stream := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/stream=%v", spec.Wire, stream), func(t *testing.T) {
				test(t, client{spec: spec, stream: stream})
			})
		}
	}
}

func (c client) provider(s *fakeapi.Server) (fantasy.Provider, error) {
	env := map[string]string{}
	for _, entry := range s.Env() {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	base, key := c.spec.Endpoint(func(name string) string { return env[name] }), c.key
	if key == "" {
		key = env[c.spec.KeyEnv]
	}
	if !strings.HasPrefix(base, s.URL) {
		return nil, fmt.Errorf("the environment leaves %s at %s", c.spec, base)
	}
	switch c.spec.Wire {
	case model.WireAnthropic:
		return anthropic.New(anthropic.WithBaseURL(base), anthropic.WithAPIKey(key))
	case model.WireOpenAI:
		return openai.New(openai.WithBaseURL(base), openai.WithAPIKey(key), openai.WithUseResponsesAPI())
	case model.WireGoogle:
		return google.New(google.WithBaseURL(base), google.WithGeminiAPIKey(key))
	case model.WireOpenRouter:
		at, err := url.Parse(base)
		if err != nil {
			return nil, err
		}
		return openrouter.New(openrouter.WithAPIKey(key), openrouter.WithHTTPClient(&http.Client{Transport: pinned{at.Host}}))
	}
	return openaicompat.New(openaicompat.WithBaseURL(base), openaicompat.WithAPIKey(key))
}

// heard is a reply as a client understood it.
type heard struct {
	thinking, text string
	textPieces     int
	calls          []fantasy.ToolCallPart
	finish         fantasy.FinishReason
	usage          fantasy.Usage
}

func (c client) call(ctx context.Context, s *fakeapi.Server, prompt ...fantasy.Message) (heard, error) {
	provider, err := c.provider(s)
	if err != nil {
		return heard{}, err
	}
	lm, err := provider.LanguageModel(ctx, c.spec.ID)
	if err != nil {
		return heard{}, err
	}
	call := fantasy.Call{Prompt: prompt}
	for _, name := range []string{"bash", "write"} {
		call.Tools = append(call.Tools, fantasy.FunctionTool{Name: name, InputSchema: map[string]any{"type": "object"}})
	}
	if c.stream {
		return stream(ctx, lm, call)
	}
	resp, err := lm.Generate(ctx, call)
	if err != nil {
		return heard{}, err
	}
	h := heard{thinking: resp.Content.ReasoningText(), text: resp.Content.Text(), finish: resp.FinishReason, usage: resp.Usage}
	for _, tc := range resp.Content.ToolCalls() {
		h.calls = append(h.calls, fantasy.ToolCallPart{ToolCallID: tc.ToolCallID, ToolName: tc.ToolName, Input: tc.Input})
	}
	return h, nil
}

func stream(ctx context.Context, lm fantasy.LanguageModel, call fantasy.Call) (h heard, err error) {
	parts, err := lm.Stream(ctx, call)
	if err != nil {
		return h, err
	}
	for p := range parts {
		switch p.Type {
		case fantasy.StreamPartTypeReasoningStart, fantasy.StreamPartTypeReasoningDelta:
			h.thinking += p.Delta
		case fantasy.StreamPartTypeTextDelta:
			h.text += p.Delta
			h.textPieces++
		case fantasy.StreamPartTypeToolCall:
			h.calls = append(h.calls, fantasy.ToolCallPart{ToolCallID: p.ID, ToolName: p.ToolCallName, Input: p.ToolCallInput})
		case fantasy.StreamPartTypeFinish:
			h.finish, h.usage = p.FinishReason, p.Usage
		case fantasy.StreamPartTypeError:
			err = errors.Join(err, p.Error)
		}
	}
	return h, err
}

func (h heard) message() fantasy.Message {
	m := fantasy.Message{Role: fantasy.MessageRoleAssistant, Content: []fantasy.MessagePart{fantasy.TextPart{Text: h.text}}}
	for _, call := range h.calls {
		m.Content = append(m.Content, call)
	}
	return m
}

func result(id string, output fantasy.ToolResultOutputContent) fantasy.Message {
	return fantasy.Message{Role: fantasy.MessageRoleTool, Content: []fantasy.MessagePart{fantasy.ToolResultPart{ToolCallID: id, Output: output}}}
}

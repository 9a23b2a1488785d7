package llm

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/google"

	"github.com/hankloom/hankloom/internal/hank/model"
)

// googleWire is the Gemini API, which caches a stable prefix unasked.
type googleWire struct{ spec model.Spec }

func (googleWire) provider(endpoint string, client *http.Client) (fantasy.Provider, error) {
	return google.New(google.WithBaseURL(endpoint), google.WithGeminiAPIKey(placeholderKey), google.WithHTTPClient(client))
}

func (googleWire) headers(h http.Header, key string) {
	if key != "" {
		h.Set("X-Goog-Api-Key", key)
	}
}

func (w googleWire) configure(call *fantasy.Call) {
	thinking := &google.ThinkingConfig{IncludeThoughts: new(true)}
	effort := w.spec.Effort
	if effort == effortNone {
		effort = "minimal"
	}
	switch {
	case effort == "":
		return
	case strings.HasPrefix(w.spec.ID, "gemini-2"):
		thinking.ThinkingBudget = new(thinkingBudget(effort))
	case effort == "xhigh" || effort == "max":
		thinking.ThinkingLevel = new(google.ThinkingLevelHigh)
	default:
		thinking.ThinkingLevel = new(strings.ToUpper(effort))
	}
	call.ProviderOptions = fantasy.ProviderOptions{google.Name: &google.ProviderOptions{ThinkingConfig: thinking}}
}

func (googleWire) watch(data []byte, f *facts) {
	var chunk struct {
		Candidates []struct {
			FinishReason string `json:"finishReason"`
		} `json:"candidates"`
		Feedback struct {
			BlockReason string `json:"blockReason"`
		} `json:"promptFeedback"`
		Usage struct {
			Prompt     int64 `json:"promptTokenCount"`
			Cached     int64 `json:"cachedContentTokenCount"`
			Candidates int64 `json:"candidatesTokenCount"`
			Thoughts   int64 `json:"thoughtsTokenCount"`
		} `json:"usageMetadata"`
	}
	if json.Unmarshal(data, &chunk) != nil {
		return
	}
	for _, c := range chunk.Candidates {
		f.stop = cmp.Or(c.FinishReason, f.stop)
	}
	if chunk.Feedback.BlockReason != "" {
		f.stop = "content_filter"
	}
	// Each chunk carries the totals so far.
	if u := chunk.Usage; u.Prompt > 0 {
		f.usage = cacheCounts{Read: u.Cached}.split(u.Prompt, u.Candidates+u.Thoughts)
	}
}

package model

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestPrices(t *testing.T) {
	for name, want := range map[string]*Price{
		"haiku":                        {1, 5, 0.1, 1.25},
		"claude-haiku-4-5-20251001":    {1, 5, 0.1, 1.25},
		"claude-sonnet-4-0":            {3, 15, 0.3, 3.75},
		"gpt-4o-2024-08-06":            {2.5, 10, 1.25, 2.5},
		"gpt-5.6-xhigh":                {5, 30, 0.5, 6.25},
		"gpt-5.5":                      {5, 30, 0.5, 5},                // the read rate in the write field
		"deepseek-v4-pro":              {0.435, 0.87, 0.003625, 0.435}, // likewise
		"gpt-5.2":                      {1.75, 14, 0.175, 1.75},        // the read rate in both
		"gpt-5.5-pro":                  {30, 180, 30, 30},              // no cache rates
		"gemini-3.7-flash":             {0.75, 3.75, 0.075, 0.75},      // the output rate in the read field
		"gemini-3.5-flash":             {1.5, 9, 0.15, 1.5},            // the storage rate in the read field
		"opencode-zen/claude-fable-5":  {10, 50, 1, 12.5},              // swapped
		"minimax/MiniMax-M3":           {0.6, 2.4, 0.12, 0.6},          // swapped, and both below input
		"openrouter/z-ai/glm-5.2:free": {},
		"glm-5.2":                      nil, // listed at zero
		"claude-opus-9":                nil,
	} {
		if diff := cmp.Diff(want, resolve(t, NewCatalog(nil), name).Price, cmpopts.EquateApprox(1e-9, 0)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestWholeCatalogue(t *testing.T) {
	c := NewCatalog(nil)
	priced := 0
	for provider, h := range builtIn() {
		if !strings.HasPrefix(h.baseURL, "https://") || h.keyEnv == "" || strings.Contains(h.keyEnv, "$") {
			t.Errorf("%s: endpoint %q, key in %q", provider, h.baseURL, h.keyEnv)
		}
		for _, m := range h.listed {
			s := resolve(t, c, provider+"/"+m.id)
			if s.Provider != provider || !strings.EqualFold(s.ID, m.id) {
				t.Errorf("%s/%s resolves to %s", provider, m.id, s)
			}
			if s.MaxOutputTokens <= 0 || s.MaxOutputTokens >= s.ContextWindow {
				t.Errorf("%s: %d of %d tokens are for output", s, s.MaxOutputTokens, s.ContextWindow)
			}
			p := s.Price
			if p == nil || strings.HasSuffix(m.id, ":free") {
				continue
			}
			priced++
			if p.Output <= 0 || p.CacheRead <= 0 || p.CacheRead > p.Input || p.CacheWrite < p.Input || p.CacheWrite > 2*p.Input {
				t.Errorf("%s: %+v", s, *p)
			}
		}
	}
	if priced < 1000 {
		t.Errorf("only %d models have a price", priced)
	}
}

func TestPriceOf(t *testing.T) {
	own := &Price{Input: 9, Output: 9}
	spec := Spec{Provider: "anthropic", ID: "claude-sonnet-4-5", Price: own}
	for id, want := range map[string]*Price{
		"":                           own,
		"claude-sonnet-4-5-20250929": own,
		"claude-sonnet-4-5[1m]":      own,
		"claude-haiku-4-5":           {1, 5, 0.1, 1.25},
		"claude-opus-9":              own,
		"gpt-5.5":                    own,
	} {
		if diff := cmp.Diff(want, spec.PriceOf(id)); diff != "" {
			t.Errorf("%q: %s", id, diff)
		}
	}
	if got := (Spec{Provider: "lab", ID: "a"}).PriceOf("b"); got != nil {
		t.Errorf("an unknown price became %+v", got)
	}
}

// Package model turns a hank's model strings into providers, ids and prices.
package model

import "github.com/hankloom/hankloom/internal/hank/model/usage"

// Wire is the HTTP protocol that a provider speaks.
type Wire string

// The protocols of the built-in harness.
const (
	WireAnthropic  Wire = "anthropic"
	WireOpenAI     Wire = "openai"
	WireCompatible Wire = "openai-compatible"
	WireOpenRouter Wire = "openrouter"
	WireGoogle     Wire = "google"
	WireBedrock    Wire = "bedrock"
)

// Spec is a resolved model. Bundles store it, so it never holds a key.
type Spec struct {
	Provider string `json:"provider"`
	ID       string `json:"id"`
	Effort   string `json:"effort,omitempty"` // empty is the provider's default
	// Builtin is set when the model string asks for the built-in harness.
	Builtin bool `json:"builtin,omitempty"`
	Wire    Wire `json:"wire"`
	// BaseURL is the provider's usual endpoint; the environment may name another.
	BaseURL string `json:"baseUrl,omitempty"`
	// KeyEnv names the variable that holds the key; empty when none is needed.
	KeyEnv          string `json:"keyEnv,omitempty"`
	Price           *Price `json:"price,omitempty"` // nil is unknown, which is not free
	ContextWindow   int64  `json:"contextWindow"`
	MaxOutputTokens int64  `json:"maxOutputTokens"`
}

// String is the exact name of the model, as provider/id.
func (s Spec) String() string { return s.Provider + "/" + s.ID }

// Price is in US dollars per million tokens.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cacheRead"`
	CacheWrite float64 `json:"cacheWrite"`
}

// Cost prices the tokens in dollars.
func (p Price) Cost(t usage.Tokens) float64 {
	return (float64(t.Input)*p.Input + float64(t.Output)*p.Output +
		float64(t.CacheRead)*p.CacheRead + float64(t.CacheWrite)*p.CacheWrite) / 1e6
}

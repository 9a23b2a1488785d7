package model

import (
	"cmp"
	"strings"
	"sync"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"
)

// The providers that have rules of their own.
const (
	anthropic  = "anthropic"
	openAI     = "openai"
	google     = "google"
	openRouter = "openrouter"
	bedrock    = "amazon-bedrock"
	moonshot   = "moonshotai" // reached through OpenRouter
)

// aliases are other names for providers: Hankweave's, then catwalk's.
var aliases = map[string]string{
	"zhipuai": "zai", "z-ai": "zai", "moonshot": moonshot, "moonshot-ai": moonshot,
	"gemini": google, "bedrock": bedrock, "bedrock-europe": bedrock,
}

// host is a provider with its models.
type host struct {
	wire     Wire
	baseURL  string
	keyEnv   string
	listed   []listed   // by catwalk
	declared []Declared // by the user, whose word wins
}

// listed is a model that catwalk knows.
type listed struct {
	id            string
	price         *Price
	contextWindow int64
	maxTokens     int64
	reasons       bool
	efforts       []string
}

// builtIn holds the known providers by name. Only a command that names a
// model pays for parsing them.
var builtIn = sync.OnceValue(loadBuiltIn)

func loadBuiltIn() map[string]host {
	// Catwalk lacks these, or their endpoints.
	hosts := map[string]host{
		anthropic:  {wire: WireAnthropic, baseURL: "https://api.anthropic.com"},
		openAI:     {wire: WireOpenAI, baseURL: "https://api.openai.com/v1"},
		google:     {wire: WireGoogle, baseURL: "https://generativelanguage.googleapis.com"},
		bedrock:    {wire: WireBedrock, baseURL: bedrockURL, keyEnv: "AWS_BEARER_TOKEN_BEDROCK"},
		"mistral":  {wire: WireCompatible, baseURL: "https://api.mistral.ai/v1", keyEnv: "MISTRAL_API_KEY"},
		"together": {wire: WireCompatible, baseURL: "https://api.together.xyz/v1", keyEnv: "TOGETHER_API_KEY"},
	}
	for _, p := range embedded.GetAll() {
		name := cmp.Or(aliases[string(p.ID)], string(p.ID))
		h := hosts[name]
		h.wire = cmp.Or(h.wire, catwalkWires[p.Type])
		h.baseURL = cmp.Or(h.baseURL, p.APIEndpoint)
		h.keyEnv = cmp.Or(h.keyEnv, strings.TrimPrefix(p.APIKey, "$"))
		// Some need a login or a cloud's own protocol.
		if h.wire == "" || h.keyEnv == "" || name == moonshot {
			continue
		}
		for _, m := range p.Models {
			h.listed = append(h.listed, listed{
				id:            m.ID,
				price:         catwalkPrice(name, m),
				contextWindow: m.ContextWindow,
				maxTokens:     m.DefaultMaxTokens,
				reasons:       m.CanReason,
				efforts:       m.ReasoningLevels,
			})
		}
		hosts[name] = h
	}
	return hosts
}

var catwalkWires = map[catwalk.Type]Wire{
	catwalk.TypeAnthropic:    WireAnthropic,
	catwalk.TypeOpenRouter:   WireOpenRouter,
	catwalk.TypeOpenAICompat: WireCompatible,
	catwalk.TypeOpenAI:       WireCompatible, // only OpenAI itself is sure to have Responses
	catwalk.TypeVercel:       WireCompatible,
}

package model

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// The limits of a model that nobody has described.
const (
	defaultContextWindow = 200_000
	defaultMaxTokens     = 64_000
)

// Catalog is the known providers together with a user's own. It is safe for concurrent use.
type Catalog struct {
	hosts func() map[string]host
}

// NewCatalog does no work until a model is resolved.
func NewCatalog(custom map[string]Provider) *Catalog {
	return &Catalog{hosts: sync.OnceValue(func() map[string]host {
		hosts := maps.Clone(builtIn())
		for _, name := range slices.Sorted(maps.Keys(custom)) {
			declare(hosts, strings.ToLower(name), custom[name])
		}
		return hosts
	})}
}

func declare(hosts map[string]host, name string, p Provider) {
	models := slices.Clone(p.Models)
	// With an endpoint of its own, an alias becomes a provider of its own.
	if p.BaseURL == "" {
		name = cmp.Or(aliases[name], name)
	}
	if p.BaseURL == "" && name == moonshot {
		name = openRouter
		for i := range models {
			models[i].ID = moonshot + "/" + models[i].ID
		}
	}
	h := hosts[name]
	wire, _ := WireOf(p.API)
	h.wire = cmp.Or(wire, h.wire, WireCompatible)
	h.baseURL = cmp.Or(p.BaseURL, h.baseURL)
	h.keyEnv = cmp.Or(p.APIKeyEnv, h.keyEnv)
	h.declared = append(h.declared, models...)
	hosts[name] = h
}

func (h host) ids() []string {
	ids := make([]string, 0, len(h.declared)+len(h.listed))
	for _, m := range h.declared {
		ids = append(ids, m.ID)
	}
	for _, m := range h.listed {
		ids = append(ids, m.id)
	}
	return ids
}

func (h host) has(id string) bool {
	_, isListed := h.findListed(id)
	_, isDeclared := h.findDeclared(id)
	return isListed || isDeclared
}

// spelling is the provider's way to write an id that differs at most in case.
func (h host) spelling(id string) string {
	for _, known := range h.ids() {
		for _, name := range []string{known, undated(known)} {
			if strings.EqualFold(name, id) {
				return name
			}
		}
	}
	return id
}

var openAIReasoner = regexp.MustCompile(`^(o\d|gpt-[5-9])`)

// reasons reports whether one of OpenAI's models takes an effort.
func (h host) reasons(id string) bool {
	if m, ok := h.findListed(id); ok {
		return m.reasons
	}
	return openAIReasoner.MatchString(id) && !strings.Contains(id, "-chat")
}

func (h host) spec(provider, id string) Spec {
	m, _ := h.findListed(id)
	d, _ := h.findDeclared(id)
	s := Spec{Provider: provider, ID: id, Wire: h.wire, BaseURL: h.baseURL, KeyEnv: h.keyEnv}
	s.ContextWindow = cmp.Or(d.ContextWindow, m.contextWindow, defaultContextWindow)
	// Some rows give the whole window to the reply, which leaves no room for a prompt.
	s.MaxOutputTokens = cmp.Or(d.MaxTokens, min(cmp.Or(m.maxTokens, defaultMaxTokens), s.ContextWindow/2))
	if d.Cost != nil {
		s.Price = d.Cost.price()
	} else if m.price != nil {
		s.Price = new(*m.price)
	}
	return s
}

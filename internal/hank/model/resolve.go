package model

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

const maxNameLength = 512

// Resolve turns a model string into a Spec. It never picks a model that merely
// looks like the one named: a near miss is an error with suggestions.
func (c *Catalog) Resolve(s string) (Spec, error) {
	name := strings.TrimSpace(s)
	switch {
	case name == "":
		return Spec{}, errors.New(`the model is empty; name one, such as "sonnet" or "openai/gpt-5.6"`)
	case len(name) > maxNameLength:
		return Spec{}, fmt.Errorf("the model's name is longer than %d bytes", maxNameLength)
	}
	name, builtin := cutHarness(name)
	provider, id, qualified := strings.Cut(name, "/")
	if !qualified {
		provider = c.providerOf(name)
		id = name
	}
	if provider == "" || id == "" || strings.ContainsFunc(id, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		return Spec{}, c.unknownModel(s, name)
	}
	provider, id = c.route(strings.ToLower(provider), id)
	h, ok := c.hosts()[provider]
	if !ok {
		return Spec{}, c.unknownProvider(s, provider, id)
	}
	if h.baseURL == "" {
		return Spec{}, fmt.Errorf("model %q: its provider has no endpoint; set providers.%s.baseUrl in hankweave.json", s, provider)
	}

	// After pi/PROVIDER/ the id is taken as written.
	literal := builtin && qualified
	id, effort := h.identify(provider, id, literal)
	spec := h.spec(provider, id)
	spec.Builtin = builtin
	spec.Effort = effort
	// The suffix asks for the most that there is, and some models stop at high.
	if levels := spec.Reasoning().Levels; effort == "xhigh" && !slices.Contains(levels, effort) && slices.Contains(levels, "high") {
		effort = "high"
		spec.Effort = "high"
	}
	if provider == openAI {
		if h.reasons(id) {
			spec.Effort = cmp.Or(effort, "high")
		} else if effort != "" {
			return Spec{}, fmt.Errorf("model %q: %s does not reason, so it takes no effort; drop -%s", s, id, effort)
		}
	}
	return spec, nil
}

// cutHarness removes a prefix that asks for the built-in harness.
func cutHarness(name string) (rest string, builtin bool) {
	prefix, rest, ok := strings.Cut(name, "/")
	prefix = strings.ToLower(prefix)
	switch {
	case ok && (prefix == "pi" || prefix == "opencode"):
		return rest, true
	case ok && prefix == openRouter:
		return name, true
	}
	return name, false
}

// route follows aliases to the provider that serves a model, and its id there.
func (c *Catalog) route(provider, id string) (string, string) {
	hosts := c.hosts()
	if _, ok := hosts[provider]; !ok {
		provider = cmp.Or(aliases[provider], provider)
	}
	if _, ok := hosts[provider]; !ok && provider == moonshot {
		return openRouter, moonshot + "/" + id
	}
	return provider, id
}

// identify expands shortcuts and takes off an effort suffix, unless the suffix
// is part of a model's name or leaves one that the provider does not have.
func (h host) identify(provider, written string, literal bool) (id, effort string) {
	expand := func(id string) string {
		if literal {
			return id
		}
		return h.spelling(h.shortcut(provider, id))
	}
	id = expand(written)
	if h.has(id) {
		return id, ""
	}
	for _, effort := range []string{"high", "xhigh"} {
		if base, ok := strings.CutSuffix(written, "-"+effort); ok && h.has(expand(base)) {
			return expand(base), effort
		}
	}
	return id, ""
}

// providerOf finds the provider of a bare id: its maker if that lists it, else
// the one provider where the user declared it, else its maker if it could be a
// model that is newer or older than the catalogue.
func (c *Catalog) providerOf(bare string) string {
	home := maker(bare)
	provider, id := c.route(home, bare)
	h := c.hosts()[provider]
	if known, _ := h.identify(provider, id, false); h.has(known) {
		return home
	}
	var declaring []string
	for _, name := range c.providers() {
		own := host{declared: c.hosts()[name].declared}
		if known, _ := own.identify(name, bare, true); own.has(known) {
			declaring = append(declaring, name)
		}
	}
	switch {
	case len(declaring) == 1:
		return declaring[0]
	case len(declaring) == 0 && h.couldHave(provider, bare):
		return home
	}
	return ""
}

package doctor

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/agent/registry"
	"github.com/hankloom/hankloom/internal/execution/prepare"
	"github.com/hankloom/hankloom/internal/hank/config"
	"github.com/hankloom/hankloom/internal/hank/model"
)

// checkKeys says which ways into a provider there are. Whether one works would take a call to learn.
func (d *doctor) checkKeys(cfg config.Config, hank *Hank) {
	before := len(d.checks)
	for _, name := range keyVariables(cfg, hank) {
		key := d.getenv(name)
		if strings.ContainsAny(key, " \t\r\n\"'") {
			d.add("keys", Doubt, name+" holds a space, a line end or a quote", "set it to the key alone")
		} else if key != "" {
			d.add("keys", Fine, name+" is set", "")
		}
	}
	for _, harness := range registry.All() {
		if p := harness.Program; p != nil && p.HasLogin != nil && p.HasLogin(d.getenv) {
			d.add("keys", Fine, p.Title+" has a login", "")
		}
	}
	if model.HasAWSCredentials(d.getenv) {
		d.add("keys", Fine, "there are AWS credentials, for Bedrock in "+model.AWSRegion(d.getenv), "")
	}
	// With a hank, its needs have said which key is missing.
	if len(d.checks) == before && hank == nil {
		d.add("keys", Doubt, "no provider's key is set", "set one, such as ANTHROPIC_API_KEY or OPENAI_API_KEY; --rehearse needs none")
	}
}

// keyVariables names, in order, those of the common providers, the configured ones and the hank's.
func keyVariables(cfg config.Config, hank *Hank) []string {
	providers := []string{"anthropic", "openai", "google", "openrouter"}
	providers = slices.AppendSeq(providers, maps.Keys(cfg.Providers))
	var names []string
	for _, provider := range providers {
		names = append(names, cmp.Or(cfg.Providers[provider].APIKeyEnv, model.KeyVariable(provider)))
	}
	if hank != nil {
		names = append(names, prepare.NeedsOf(hank.Bundle).Keys...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

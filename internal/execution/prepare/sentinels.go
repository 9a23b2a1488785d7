package prepare

import (
	"fmt"
	"slices"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/hank/jsonfile"
	"github.com/hankloom/hankloom/internal/hank/model"
)

// sentinelKeys names the keys that the machine must supply to the required sentinels, or to the others.
func sentinelKeys(b *bundle.Bundle, required bool) (keys []string) {
	if b.Rehearsal != nil || b.Replay != nil {
		return nil
	}
	for _, codon := range b.Hank.Codons() {
		for _, s := range codon.Sentinels {
			key := s.Resolved.KeyEnv
			fromMachine := key != "" && s.Resolved.Wire != model.WireBedrock && codon.Env[key] == ""
			if s.Required == required && fromMachine && !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

func missingSentinelKeys(env agent.Env, keys []string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		return env.Get(key) != "" || env.Get(hank.SentinelEnvPrefix+key) != ""
	})
}

// Unwatched warns of the sentinels that this machine would skip.
func Unwatched(environ []string, b *bundle.Bundle) (findings jsonfile.Findings) {
	for _, key := range missingSentinelKeys(agent.Env{Host: environ}, sentinelKeys(b, false)) {
		findings = append(findings, sentinelFinding(jsonfile.Warning, key, "the sentinels that use it will be skipped"))
	}
	return findings
}

func sentinelFinding(severity jsonfile.Severity, key, effect string) jsonfile.Finding {
	message := fmt.Sprintf("%s is not set, and %s; set it, or %s%[1]s", key, effect, hank.SentinelEnvPrefix)
	return jsonfile.Finding{Severity: severity, Message: message}
}

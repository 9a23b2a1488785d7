package hank

import (
	"strings"
	"testing"

	"github.com/hankloom/hankloom/internal/hank/jsonfile"
)

func TestWarnings(t *testing.T) {
	runCases(t, jsonfile.Warning, []findingCase{
		{"shared name", hankOf("", codon("a", ""), codon("b", `§"name": "a"`)), "hank[1].name", `codon "a" has this name`, nil},
		{"strict rig in a loop", hankOf("", loop("", codon("a", `"onFailure": "ignore", "rigSetup": [§{"type": "command", "command": {"run": "a"}}, {"type": "command", "command": {"run": "b"}}]`))),
			"hank[0].codons[0].rigSetup[0]", "allowFailure", nil},
		{"abort in a loop", hankOf("", loop("", mark+codon("a", ""))), "hank[0].codons[0].onFailure", "ends the run", nil},
		{"empty prompt", one(`§"promptFile": "p.md"`), "hank[0].promptFile", "empty", tree{"p.md": ""}},
		{"prompt of comments", one(`§"promptText": "<!-- later -->"`), "hank[0].promptText", "empty", nil},
		{"large prompt", one(`§"promptFile": "p.md"`), "hank[0].promptFile", "over 1 MiB", tree{"p.md": strings.Repeat("a", 1<<20+1)}},
		{"two prompts", one(`"promptFile": "p.md", §"promptText": "x"`), "hank[0].promptText", "ignored", nil},
		{"copy over a copy", hankOf("", codon("a", copying(`"from": "p.md"`, `"to": "x/y"`)), codon("b", copying(`"from": "src"`, `§"to": "./x/"`))),
			"hank[1].rigSetup[0].copy.to", `"x/y", which codon "a" copies`, nil},
		{"rooted target", one(copying(`"from": "src"`, `§"to": "/x"`)), "hank[0].rigSetup[0].copy.to", `taken as "x"`, nil},
		{"rm of the root", one(running(`§"run": "rm -rf /"`)), "hank[0].rigSetup[0].command.run", "destroy", nil},
		{"rm of the home", one(running(`§"run": "cd x && rm -rf ~/y"`)), "hank[0].rigSetup[0].command.run", "destroy", nil},
		{"write to a disk", one(running(`§"run": "cat x > /dev/sda"`)), "hank[0].rigSetup[0].command.run", "destroy", nil},
		{"format", one(running(`§"run": "cd x; FORMAT c:"`)), "hank[0].rigSetup[0].command.run", "destroy", nil},
		{"del", one(running(`§"run": "DEL /s /q C:"`)), "hank[0].rigSetup[0].command.run", "destroy", nil},
		{"first codon continues", one(`§"continuationMode": "continue-previous"`), "hank[0].continuationMode", "will fail", nil},
		{"continues untracked work", hankOf("", codon("a", ""), codon("b", `§"continuationMode": "continue-previous"`)),
			"hank[1].continuationMode", "no checkpointedFiles", nil},
		{"continues an ignored failure", hankOf("", codon("a", `"onFailure": "ignore", "checkpointedFiles": ["*"]`), codon("b", `§"continuationMode": "continue-previous"`)),
			"hank[1].continuationMode", "ignores failures", nil},
		{"cap above a share", hankOf(`"overrides": {"budget": {"maxDollars": 10, "allocation": "proportional", "shares": {"a": 1}}},`, codon("a", `"budget": {§"maxDollars": 11}`)),
			"hank[0].budget.maxDollars", "share of $10", nil},
		{"cap above a loop's share", hankOf("", loop(`"budget": {"maxDollars": 10, "allocation": "proportional", "shares": {"a": 1}},`, codon("a", `"onFailure": "ignore", "budget": {§"maxDollars": 11}`))),
			"hank[0].codons[0].budget.maxDollars", "share of $10", nil},
		{"dollars left over", hankOf(`"overrides": {"budget": {"maxDollars": 10, "allocation": "proportional", §"shares": {"a": 0.5}}},`, codon("a", ""), codon("b", `"budget": {"maxDollars": 1}`)),
			"overrides.budget.shares", "unspent", nil},
		{"no dollars left", hankOf(`"overrides": {"budget": {"maxDollars": 10, "allocation": "proportional", "shares": {"a": 1}}},`, codon("a", ""), mark+codon("b", "")),
			"hank[1]", "$0", nil},
		{"exhausting against the clock", hankOf(`"overrides": {"budget": {"maxTimeSeconds": 9}},`, codon("a", `§"exhaustWithPrompt": "More."`)),
			"hank[0].exhaustWithPrompt", "time limit", nil},
		{"unpriced model", hankOf(`"overrides": {"budget": {"maxDollars": 1}},`, codon("a", `§"model": "unpriced"`), codon("b", `"model": "unpriced"`)),
			"hank[0].model", "local/unpriced has no known price", nil},
		{"retry of a failed budget", hankOf(`"overrides": {"budget": {"onExceeded": "fail"}},`, codon("a", `§"onFailure": "retry"`)),
			"hank[0].onFailure", "never retried", nil},
		{"starved by a shared pool", hankOf(`"overrides": {"budget": {"maxDollars": 1, "onExceeded": "fail"}},`, codon("a", ""), mark+codon("b", "")),
			"hank[1].budget.onExceeded", "earlier steps", nil},
		{"longer than its loop", hankOf("", loop(`"budget": {"maxTimeSeconds": 5},`, codon("a", `"onFailure": "ignore", "budget": {§"maxTimeSeconds": 6}`))),
			"hank[0].codons[0].budget.maxTimeSeconds", "only 5 s", nil},
		{"extended glob", one(`"checkpointedFiles": [§"*.@(js|ts)"]`), "hank[0].checkpointedFiles[0]", "{a,b}", nil},
		{"unknown frontmatter", one(`"promptFile": ["p.md", "p.md"]`),
			"frontmatter", `"model" is ignored`, tree{"p.md": "---\nname: n\n§model: opus\n---\nWork."}},
		{"prose between rules", one(`"promptFile": "p.md"`), "frontmatter", "never sees it", tree{"p.md": "§---\nRead this.\n---\nWork."}},
	})
}

func TestDroppedKeys(t *testing.T) {
	runCases(t, jsonfile.Warning, []findingCase{
		{"meta", hankOf(`"meta": {"name": "n", "version": "1", §"licence": "x"},`, codon("a", "")),
			"meta.licence", "valid keys are author,", nil},
		{"requirements", hankOf(`"requirements": {§"tool": []},`, codon("a", "")), "requirements.tool", `did you mean "tools"`, nil},
		{"rig item", one(`"rigSetup": [{"type": "command", "command": {"run": "a"}, §"workingDirectory": "x"}]`),
			"hank[0].rigSetup[0].workingDirectory", "belongs in a command object", nil},
		{"other kind of rig item", one(`"rigSetup": [{"type": "command", "command": {"run": "a"}, §"copy": 1}]`),
			"hank[0].rigSetup[0].copy", "item of its own", nil},
		{"command", one(running(`"run": "a", §"allowFailure": true`)), "hank[0].rigSetup[0].command.allowFailure", "one level up", nil},
		{"copy", one(copying(`"from": "src"`, `"to": "x", §"merge": true`)), "hank[0].rigSetup[0].copy.merge", "ignored", nil},
		{"gate", one(`"outputFiles": [{"copy": ["a"], "beforeCopy": [{"type": "command", "command": {"run": "a"}, §"allowFailure": true}]}]`),
			"hank[0].outputFiles[0].beforeCopy[0].allowFailure", "always ends the run", nil},
		{"terminateOn", hankOf("", loop(`"terminateOn": {"type": "contextExceeded", §"limit": 3},`, codon("a", `"continuationMode": "continue-previous", "onFailure": "ignore"`))),
			"hank[0].terminateOn.limit", "iterationLimit", nil},
		{"retryConfig", one(`"onFailure": "retry", "retryConfig": {§"maxRetries": 2}`),
			"hank[0].retryConfig.maxRetries", "use maxAttempts", nil},
		{"sentinel entry", one(`"sentinels": [{"sentinelConfig": "s.json", §"failCodonIfNotLoaded": true}]`),
			"hank[0].sentinels[0].failCodonIfNotLoaded", "belongs in a sentinel's settings", tree{"s.json": sentinel("")}},
		{"sentinel file", usesSentinel,
			"execution.milliseconds", "debounce", tree{"s/s.json": sentinel(`"execution": {"strategy": "immediate", §"milliseconds": 5}`)}},
	})
}

package hank

import (
	"testing"

	"github.com/hankloom/hankloom/internal/hank/jsonfile"
)

func TestSentinelsAreCheckedInDepth(t *testing.T) {
	file := func(fields string) tree { return tree{"s/s.json": sentinel(fields), "s/t.md": "One\n<%= ) %>"} }
	runCases(t, jsonfile.Error, []findingCase{
		{"model", usesSentinel, "model", "unknown model", tree{"s/s.json": `{"id": "s", "name": "S", §"model": "x", "userPromptText": "?",
			"trigger": {"type": "event", "on": ["step.waiting"]}, "execution": {"strategy": "immediate"}}`}},
		{"template", usesSentinel, "userPromptFile[1]", "s/t.md, line 2", file(`"userPromptFile": ["../p.md", §"t.md"]`)},
		{"Zod", usesSentinel, "structuredOutput.schemaStr", "z.date()", file(`"structuredOutput": {"output": "object", §"schemaStr": "z.date()"}`)},
		{"way out", usesSentinel, "output.file", "leaves", file(`"output": {§"file": "../x"}`)},
		{"ending", usesSentinel, "output.file", ".ndjson", file(`"structuredOutput": {"output": "enum", "enumValues": ["a"]}, "output": {§"file": "a.md"}`)},
		{"path", usesSentinel, "trigger.conditions[1].path", `write "toolName"`, file(`"trigger": {"type": "event", "on": ["assistant.action"], "conditions": [
			{"path": "toolInput.command", "operator": "equals", "value": 1}, {§"path": "data.toolName", "operator": "equals", "value": 1}]}`)},
	})
}

func TestACodonsSettingsBeatTheSentinels(t *testing.T) {
	h := mustLoad(t, tree{
		"s.json": sentinel(`"output": {"file": "a", "lastValueFile": "b"}, "reportToWebsocket": {"errors": false}`),
		"hank.json": hankOf("", codon("a", `"sentinels": [{"sentinelConfig": "s.json", "settings": {"failCodonIfNotLoaded": true,
			"outputPaths": {"logFile": "c"}, "reportToWebsocket": {"outputs": false}}}]`), codon("b", `"sentinels": [{"sentinelConfig": "s.json"}]`)),
	})
	a, b := h.Steps[0].Sentinels[0], h.Steps[1].Sentinels[0]
	expect(t, []SentinelOutput{{TextFormat, "c", "b"}, {TextFormat, "a", "b"}}, []SentinelOutput{a.Output, b.Output})
	expect(t, []SentinelReport{{}, {Outputs: true}}, []SentinelReport{a.Report, b.Report})
	expect(t, []bool{true, false}, []bool{a.Required, b.Required})
}

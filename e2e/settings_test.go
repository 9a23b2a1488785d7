package e2e

import (
	"strings"
	"testing"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/plan/event"
)

func TestSettingsComeInLayers(t *testing.T) {
	w := newWorld(t)
	api := w.serve(signing)
	w.hankWithBudget(`{"maxDollars": 9}`, codon("a", output("log.txt", "")))
	w.write("hankweave.json", `{"model": "opus", "outputDirectory": "from-file", "budget": {"maxDollars": 7}}`)
	w.env = append(w.env, "HANKWEAVE_RUNTIME_MODEL=sonnet", "HANKWEAVE_RUNTIME_EXECUTION_BASE_DIR=runs", "ANTHROPIC_BASE_URL=http://127.0.0.1:0")
	w.run(0, "hank.json", "data", "--anthropic-base-url", api.URL)
	says(t, api.Requests()[0].Model, "sonnet")
	equal(t, "the output", w.read("from-file/log.txt"), "a\n")
	dir := report[[]control.Summary](w, "list")[0].Dir
	says(t, dir, w.path("runs"))
	sameMoney(t, "the ceiling", *all[event.BudgetSummary](w.journal(dir))[0].Ceiling.MaxDollars, 7)
}

func TestSettingsInTheFile(t *testing.T) {
	w := newWorld(t)
	api := w.serve(signing)
	w.env = append(w.env, "ANTHROPIC_BASE_URL=http://127.0.0.1:0")
	w.hank(codon("a", rig("false")))
	w.write("hankweave.json", `{"$schema": "unread", "anthropicBaseUrl": "`+api.URL+`", "executionBaseDir": "runs", "ignoreRigFailures": true}`)
	w.run(0, "--config", "hank.json", "--data", "data")
	dir := report[[]control.Summary](w, "list")[0].Dir
	says(t, dir, w.path("runs"))
	equal(t, "the data", w.read(dir+"/agentRoot/read_only_data_source/input.txt"), "the input\n")
	equal(t, "the work after a failed rig", w.read(dir+"/agentRoot/log.txt"), "a\n")
}

func TestSettingsThatDoNothingStopNoRun(t *testing.T) {
	w := newWorld(t)
	api := w.serve(signing)
	w.write("hank.json", `{"$schema": "`+api.URL+`/schema.json", "meta": {"name": "n", "version": "1", "author": "us"},
		"overrides": {"dataHashTimeLimit": 1}, "hank": [`+codon("a")+`]}`)
	written := w.read("hank.json")
	w.write("hankweave.json", `{"withoutProxy": false, "showCosts": false, "logParsingInterval": 5, "dataHashTimeLimit": 1, "dietOnFinalize": true,
		"telemetry": {"enabled": true, "debug": true, "endpoint": "`+api.URL+`/v1/messages"},
		"sentinel": {"healthCheckGracePeriodMs": 1, "waitForAllHealthChecks": true}}`)
	w.env = append(w.env, "HANKWEAVE_TELEMETRY=1", "HANKWEAVE_TRACE_LANGFUSE=1", "HANKWEAVE_RUNTIME_SENTINEL_WAIT_FOR_ALL_HEALTH_CHECKS=true")
	says(t, w.run(0, line("--without-proxy", "--idle-timeout", "5")...), "--idle-timeout has no effect")
	says(t, w.run(0, "--diet-journal", "exec"), "--diet-journal has no effect")
	equal(t, "calls", len(api.Requests()), 2)
	equal(t, "completed codons", w.journal("exec").completed(), words("a"))
	equal(t, "the hank", w.read("hank.json"), written)
}

func TestEachLayerSetsTheIdleTimeout(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ overrides, config, env, args string }{
		"the flag":     {args: "--shim-idle-timeout 1", env: "HANKWEAVE_RUNTIME_SHIM_IDLE_TIMEOUT=1800"},
		"the variable": {env: "HANKWEAVE_RUNTIME_SHIM_IDLE_TIMEOUT=1", overrides: `"shimIdleTimeout": 1800`},
		"the hank":     {overrides: `"shimIdleTimeout": 1`, config: `"shimIdleTimeout": 1800`},
		"the file":     {config: `"shimIdleTimeout": 1`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.serve(newTrap().holding(at("a", 0), signing))
			w.write("hank.json", `{"overrides": {`+c.overrides+`}, "hank": [`+codon("a")+`]}`)
			w.write("hankweave.json", `{`+c.config+`}`)
			w.env = append(w.env, words(c.env)...)
			says(t, w.run(1, line(words(c.args)...)...), "1s")
			equal(t, "attempts", w.journal("exec").attempts(), words("a:timeout"))
		})
	}
}

func TestIgnoringADataMismatchAcceptsNoEditedHank(t *testing.T) {
	w := newWorld(t)
	w.serve(signing)
	w.hank(codon("a", output("log.txt", "grep changed read_only_data_source/input.txt")))
	w.run(1, line()...)
	w.write("data/input.txt", "changed")
	says(t, w.run(1, line()...), "--force")
	written := w.read("hank.json")
	w.write("hank.json", strings.Replace(written, "grep", "grep -q", 1))
	says(t, w.run(1, line("--ignore-data-mismatch")...), "-y")
	w.write("hank.json", written)
	w.run(0, line("--ignore-data-mismatch")...)
	equal(t, "the output", w.read("out/log.txt"), "a\n")
}

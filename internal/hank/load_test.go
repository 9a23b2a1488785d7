package hank

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hankloom/hankloom/internal/hank/jsonfile"
	"github.com/hankloom/hankloom/internal/hank/policy"
	"github.com/hankloom/hankloom/internal/hank/steptype"
)

// sample draws no finding, and comes close to several.
var sample = tree{
	"hank.json": hankOf(`"$schema": "https://example.invalid/s.json", // never fetched
		"meta": {"name": "Sample", "version": "1"},
		"requirements": {"env": [" KEY "], "tools": ["git "]},
		"overrides": {"budget": {"maxDollars": 1e1, "maxTimeSeconds": 1e300, "allocation": "proportional",
			"shares": {"a": 0.33, "a#2": 0.56, "l": 0.11}}},
		"globalSystemPromptFile": "./g.md",`,
		codon("a", `"promptFile": ["src/../p.md", "p.md"], "checkpointedFiles": ["./src/**", "!./a..b"],
			"onFailure": "retry", "retryConfig": {"delayMs": 0},
			"rigSetup": [
				{"type": "copy", "copy": {"from": "./src/", "to": "x//y/"}},
				{"type": "command", "command": {"run": "npm run format -- x && rm -rf dist", "timeoutSeconds": 0.5}}],
			"outputFiles": [{"copy": ["out"], "beforeCopy": [{"type": "command", "command": {"run": "true"}}]}],
			"sentinels": [{"sentinelConfig": "s/s.json"}]`),
		codon("a#2", `"continuationMode": "continue-previous", "model": "claude-haiku", "maxExtensions": 3.0`),
		loop("", codon("b", `"onFailure": "retry", "appendSystemPromptFile": "g.md",
			"rigSetup": [{"type": "copy", "allowFailure": true, "copy": {"from": "p.md", "to": "x/y/z"}}]`))),
	"p.md": "Work.", "g.md": "Be brief.", "s/s.json": sentinel(`"userPromptFile": "../p.md"`),
	"src/main.go": "package main", "src/.git/hooks/l": "-> nowhere",
}

func stored(t testing.TB, h *Hank) *Hank {
	t.Helper()
	data, err := json.Marshal(h)
	must(t, err)
	back := &Hank{}
	must(t, json.Unmarshal(data, back))
	return back
}

func expect(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Hank{})); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestLoadFillsAndCleans(t *testing.T) {
	h, findings := load(t, sample)
	if len(findings) > 0 {
		t.Fatalf("%q", findings)
	}
	haiku, _ := resolve("haiku")
	want := &Hank{
		Digest: fmt.Sprintf("%x", sha256.Sum256([]byte(sample["hank.json"]))),
		Meta:   Meta{Name: "Sample", Version: "1"}, Requirements: Requirements{Env: []string{"KEY"}, Tools: []string{"git"}},
		Overrides: Overrides{Budget: &policy.Budget{MaxDollars: 10, MaxTimeSeconds: 1e9, Allocation: policy.Proportional,
			Shares: map[string]float64{"a": 0.33, "a#2": 0.56, "l": 0.11}}},
		GlobalSystemPromptFile: Refs{"g.md"},
		Steps: []Step{{
			Type: steptype.Codon, ID: "a", Name: "a", Model: "haiku", Resolved: haiku, ContinuationMode: Fresh, MaxExtensions: 100,
			PromptFile: Refs{"p.md", "p.md"}, CheckpointedFiles: []string{"src/**", "!a..b"},
			OnFailure: policy.Retry, RetryConfig: policy.RetryConfig{MaxAttempts: 3, DelayMs: 0, MaxDelayMs: 60000}, Sentinels: []Sentinel{{
				ID: "s", Name: "S", Model: "haiku", Resolved: haiku, Source: "s/s.json", UserPromptFile: Refs{"p.md"},
				Trigger:   Trigger{Type: EventTrigger, On: []string{"*"}, Options: SequenceOptions{true}},
				Execution: Batching{Strategy: Immediate}, LLMParams: LLMParams{0, 8192, 2}, ErrorHandling: ErrorHandling{3},
				JoinString: "\n---\n", Output: SentinelOutput{Format: TextFormat}, Report: SentinelReport{true, true},
			}},
			RigSetup: []RigItem{
				{Type: RigCopy, Copy: Copy{"src", "x/y"}},
				{Type: RigCommand, Command: Command{"npm run format -- x && rm -rf dist", InProject, 0.5}},
			},
			OutputFiles: []OutputGroup{{[]string{"out"}, []GateItem{{RigCommand, Command{"true", InProject, 7200}}}}},
		}, {
			Type: steptype.Codon, ID: "a#2", Name: "a#2", Model: "claude-haiku", Resolved: haiku, ContinuationMode: ContinuePrevious,
			MaxExtensions: 3, PromptText: "Work.", OnFailure: policy.Abort,
		}, {
			Type: steptype.Loop, ID: "l", Name: "L", TerminateOn: TerminateOn{Type: policy.IterationLimit, Limit: 2},
			Codons: []Step{{
				Type: steptype.Codon, ID: "b", Name: "b", Model: "haiku", Resolved: haiku, ContinuationMode: Fresh, MaxExtensions: 100,
				PromptText: "Work.", AppendSystemPromptFile: Refs{"g.md"}, OnFailure: policy.Retry, RetryConfig: policy.RetryConfig{MaxAttempts: 3, DelayMs: 1000, MaxDelayMs: 60000},
				RigSetup: []RigItem{{Type: RigCopy, AllowFailure: true, Copy: Copy{"p.md", "x/y/z"}}},
			}},
		}},
	}
	expect(t, want, stored(t, h))
	expect(t, filepath.Join(h.Root, "hank.json"), h.Path)
}

func TestStoredHankAnswers(t *testing.T) {
	h := stored(t, mustLoad(t, sample))
	expect(t, []string{"g.md", "p.md", "src"}, h.Files())
	if want := []*Step{&h.Steps[0], &h.Steps[1], &h.Steps[2].Codons[0]}; !slices.Equal(h.Codons(), want) {
		t.Errorf("Codons() = %v", h.Codons())
	}
	if h.Step("l") != &h.Steps[2] || h.Step("b") != &h.Steps[2].Codons[0] || h.Step("c") != nil {
		t.Error("Step finds the wrong step")
	}
}

func pathsOf(findings jsonfile.Findings) []string {
	var list []string
	for _, f := range findings {
		list = append(list, fmt.Sprintf("%d %s", f.Line, f.Path))
	}
	return list
}

func TestEveryFindingComesAtOnce(t *testing.T) {
	_, findings := load(t, tree{"hank.json": hankOf(`"meta": 1, "meta": 2,`,
		codon("a", `"model": "gpt", "trackedFiles": [], "promptFile": [7, "gone.md"]`),
		`null`,
		codon("a", `"name": "b", `+copying(`"from": "gone"`, `"to": ".."`)))})
	expect(t, []string{
		"1 meta", "1 meta", "4 hank[0].model", "4 hank[0].trackedFiles", "4 hank[0].promptFile[0]", "4 hank[0].promptFile[1]",
		"5 hank[1]", "6 hank[2].id", "7 hank[2].rigSetup[0].copy.from", "7 hank[2].rigSetup[0].copy.to",
	}, pathsOf(findings))
}

func TestKeyInTheWrongCaseStaysDropped(t *testing.T) {
	h := mustLoad(t, tree{"hank.json": one(`"rigSetup": [{"type": "command", "AllowFailure": true, "command": {"run": "a", "RUN": "b"}}]`)})
	expect(t, []RigItem{{Type: RigCommand, Command: Command{"a", InProject, 7200}}}, h.Steps[0].RigSetup)
}

func TestModelInForce(t *testing.T) {
	for _, c := range []struct{ flag, override, config, own, want, fault string }{
		{own: "haiku", want: "haiku"},
		{config: "opus", own: "gpt", want: "opus"},
		{override: "sonnet", config: "gpt", own: "haiku", want: "sonnet"},
		{flag: "opus", override: "sonnet", config: "haiku", want: "opus"},
		{override: "sonnet", own: "gpt", fault: `hank[0].model: codon "a": unknown model`},
		{flag: "gpt", own: "haiku", fault: "command line"},
		{config: "gpt", own: "haiku", fault: "hankweave.json"},
	} {
		root, dir := "", t.TempDir()
		if c.override != "" {
			root = `"overrides": {"model": "` + c.override + `"},`
		}
		tree{"hank.json": hankOf(root, codon("a", `"model": "`+c.own+`"`))}.write(t, dir)
		h, findings := Load(dir, Options{Model: c.flag, DefaultModel: c.config, Resolve: resolve})
		if c.fault != "" {
			if len(findings) != 1 || !strings.Contains(findings[0].String(), c.fault) {
				t.Errorf("%+v: %q", c, findings)
			}
		} else if h == nil || h.Steps[0].Model != c.want || h.Steps[0].Resolved.ID != "claude-"+c.want {
			t.Errorf("%+v: %+v %q", c, h, findings)
		}
	}
}

func TestRootWidensTheBoundary(t *testing.T) {
	dir := t.TempDir()
	tree{
		"real/hanks/one/any.json": one(`"promptFile": ["p.md", "../../common/p.md"], "sentinels": [{"sentinelConfig": "../s.json"}]`),
		"real/hanks/one/p.md":     "A", "real/common/p.md": "B", "real/hanks/s.json": sentinel(""), "link": "-> real/hanks/one",
	}.write(t, dir)

	h, findings := Load(filepath.Join(dir, "link/any.json"), Options{Root: filepath.Join(dir, "real"), Resolve: resolve})
	must(t, findings.Err())
	expect(t, Refs{"hanks/one/p.md", "common/p.md"}, h.Steps[0].PromptFile)

	t.Chdir(filepath.Join(dir, "link"))
	again, findings := Load("any.json", Options{Root: "../..", Resolve: resolve})
	must(t, findings.Err())
	expect(t, h, again)

	for root, want := range map[string]string{"..": "--root DIR", "../../common": "not inside --root", "gone": "cannot use --root"} {
		if _, findings := Load("any.json", Options{Root: root, Resolve: resolve}); !strings.Contains(fmt.Sprint(findings.Err()), want) {
			t.Errorf("--root %s: %q", root, findings)
		}
	}
}

func refusal(t *testing.T, findings jsonfile.Findings, want string) {
	t.Helper()
	if errs := findings.Errors(); len(errs) != 1 || !strings.Contains(errs[0].String(), want) {
		t.Errorf("want one error with %q, got %q", want, errs)
	}
}

func TestUnreadableHank(t *testing.T) {
	_, findings := load(t, tree{})
	refusal(t, findings, "hank.json: no such file")
	_, findings = load(t, tree{"hank.json": "|"})
	refusal(t, findings, "not a regular file")
}

func TestStepLimit(t *testing.T) {
	codons := make([]string, maxSteps)
	for i := range codons {
		codons[i] = codon(strconv.Itoa(i), "")
	}
	mustLoad(t, tree{"hank.json": hankOf("", codons...)})
	_, findings := load(t, tree{"hank.json": hankOf("", loop("", codons...))})
	refusal(t, findings, "2001 steps pass the limit of 2,000")
}

func TestPromptLimit(t *testing.T) {
	half := strings.Repeat("a", jsonfile.MaxSize/2+1)
	for _, files := range []tree{
		{"hank.json": one(`"promptFile": "p.md"`), "p.md": half + half},
		{"hank.json": one(`"promptFile": ["p.md", "p.md"]`), "p.md": half},
		{"hank.json": hankOf(`"globalSystemPromptFile": "p.md",`, codon("a", `"appendSystemPromptFile": "p.md"`)), "p.md": half},
	} {
		_, findings := load(t, files)
		refusal(t, findings, "limit of 8 MiB")
	}
}

func TestBundleLimits(t *testing.T) {
	dir := t.TempDir()
	tree{"hank.json": one(copying(`"from": "src"`, `"to": "x"`)), "src/a": "", "src/b": "b"}.write(t, dir)
	must(t, os.Truncate(filepath.Join(dir, "src/a"), maxBundleBytes)) // sparse
	_, findings := Load(dir, Options{Resolve: resolve})
	refusal(t, findings, "limit of 2 GiB")

	var bundle tally
	for i := range maxBundleFiles {
		must(t, bundle.add(strconv.Itoa(i), 1))
	}
	must(t, bundle.add("0", 1))
	if err := bundle.add("last", 1); err == nil || !strings.Contains(err.Error(), "200,000 files") {
		t.Errorf("got %v", err)
	}
}

func TestUnmet(t *testing.T) {
	h := mustLoad(t, tree{"hank.json": hankOf(`"requirements": {"env": ["A", "B", "C"],
		"tools": ["git", "jq"]},`, codon("a", `"env": {"C": "1"}`))})
	getenv := func(name string) string { return map[string]string{"A": "1", "HANKWEAVE_B": "1"}[name] }
	lookPath := func(name string) (string, error) { return "", map[string]error{"jq": exec.ErrNotFound}[name] }
	expect(t, []string{"1 requirements.env[2]", "2 requirements.tools[1]"}, pathsOf(h.Unmet(getenv, lookPath).Errors()))
	expect(t, "requirements.env[2]: the environment variable C is not set; set it or HANKWEAVE_C",
		stored(t, h).Unmet(getenv, lookPath)[0].String())
}

func FuzzLoad(f *testing.F) {
	dir := f.TempDir()
	sample.write(f, dir)
	f.Add(sample["hank.json"], "---\nname: n\ntags: [a, b]\n---\n<%DATA_DIR%><!-- c -->", sample["s/s.json"])
	f.Add(one(`"promptFile": "p.md", "sentinels": [{"sentinelConfig": `+sentinel("")+`}]`), "---\na: &x [*x]\n---", "")
	f.Add(`{"hank": [null, {"type": "loop", "codons": [1, {"rigSetup": [{"copy": []}]}]}]}`, "\xff\xfea", "[")
	f.Fuzz(func(t *testing.T, hank, prompt, sentinel string) {
		for name, content := range map[string]string{"hank.json": hank, "p.md": prompt, "s/s.json": sentinel} {
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
		}
		h, findings := Load(dir, Options{Resolve: resolve})
		if (h == nil) != (findings.Err() != nil) {
			t.Fatalf("loaded: %v, with %q", h != nil, findings)
		}
		for _, finding := range findings {
			if finding.File == "" || finding.Line < 1 || finding.Column < 1 || strings.Contains(finding.Message, "cannot read the") {
				t.Errorf("unhelpful: %s", finding)
			}
		}
		if h == nil {
			return
		}
		back := stored(t, h)
		for _, codon := range back.Codons() {
			_, err := back.PromptWith(codon, Values{Workspace: "/w"}, func(ref string) ([]byte, error) { return os.ReadFile(filepath.Join(dir, ref)) })
			must(t, err)
		}
		if i := slices.IndexFunc(back.Files(), func(ref string) bool { return !filepath.IsLocal(ref) }); i >= 0 {
			t.Errorf("%q is outside the root", back.Files()[i])
		}
	})
}

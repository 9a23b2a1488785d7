package config

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hankloom/hankloom/internal/hank/jsonfile"
	"github.com/hankloom/hankloom/internal/hank/model"
)

func piWith(t *testing.T, content string) string {
	t.Helper()
	return "PI_CODING_AGENT_DIR=" + folderWith(t, "models.json", content)
}

func TestPiUnderTheFile(t *testing.T) {
	home := folderWith(t, ".pi/agent/models.json", `{"providers":{
		"Lab": {"baseUrl":"http://pi/v1", "api":"openai-completions", "apiKey":"s3cret", "compat":{}, "models":[
			{"id":"a", "name":"A", "contextWindow":1000, "maxTokens":10, "cost":{"input":1,"output":1}}, {"id":"b"}]},
		"other": {"baseUrl":"http://other", "models":[{"id":"c", "api":"anthropic-messages"}]}}}`)
	dir := folderWith(t, fileName, `{"model":"other/c", "providers":{"lab":{
		"baseUrl":"http://ours/v1", "apiKeyEnv":"OURS", "models":[{"id":"a", "cost":{"input":2,"output":3}}]}}}`)
	want := map[string]model.Provider{
		"lab": {BaseURL: "http://ours/v1", API: "openai-completions", APIKeyEnv: "OURS", Models: []model.Declared{
			{ID: "a", ContextWindow: 1000, MaxTokens: 10, Cost: &model.Cost{Input: 2, Output: 3}}, {ID: "b"},
		}},
		"other": {BaseURL: "http://other", API: "anthropic-messages", Models: []model.Declared{{ID: "c"}}},
	}
	if diff := cmp.Diff(want, loadClean(t, dir, "HOME="+home).Providers); diff != "" {
		t.Error(diff)
	}
	if c := loadClean(t, t.TempDir(), "HOME="+home, piWith(t, `{}`)); len(c.Providers) != 0 {
		t.Errorf("PI_CODING_AGENT_DIR did not replace HOME: %v", c.Providers)
	}
}

func TestPiKeys(t *testing.T) {
	for _, tt := range []struct {
		provider, apiKey, env, want string
		warns                       bool
	}{
		{provider: "lab", apiKey: "$MINE", want: "MINE"},
		{provider: "lab", apiKey: "${MINE}", want: "MINE"},
		{provider: "lab", apiKey: "MY_TOKEN", want: "MY_TOKEN"},
		{provider: "lab", apiKey: "MINE", env: "MINE=x", want: "MINE"},
		{provider: "my-lab", apiKey: "s3cret", want: "MY_LAB_API_KEY", warns: true},
		{provider: "lab", apiKey: "s3cret", env: "LAB_API_KEY=x", want: "LAB_API_KEY"},
		{provider: "lab", apiKey: "ABC123", want: "LAB_API_KEY", warns: true},
		{provider: "lab", apiKey: "!pass show s3cret", want: "LAB_API_KEY", warns: true},
		{provider: "google", apiKey: "s3cret", want: "GEMINI_API_KEY", warns: true},
	} {
		pi := piWith(t, `{"providers":{"`+tt.provider+`":{"baseUrl":"http://lab","apiKey":"`+tt.apiKey+`"}}}`)
		c, findings := Load(t.TempDir(), []string{pi, tt.env})
		if diff := cmp.Diff(model.Provider{BaseURL: "http://lab", APIKeyEnv: tt.want}, c.Providers[tt.provider]); diff != "" {
			t.Errorf("%s: %s", tt.apiKey, diff)
		}
		if tt.warns {
			wantOne(t, findings, jsonfile.Warning, "set "+tt.want)
		} else if len(findings) > 0 {
			t.Errorf("%s: %v", tt.apiKey, findings)
		}
	}
}

func TestUnusablePi(t *testing.T) {
	beside := func(bad string) string { return `{"providers":{"good":{"baseUrl":"http://good"},"bad":` + bad + `}}` }
	for _, tt := range []struct {
		content, want string
		kept          int
	}{
		{`{"providers":`, "Pi's models are skipped", 0},
		{`{"providers":{"lab":{"apiKey":s3cret}}}`, "Pi's models are skipped", 0},
		{`{"providers":[]}`, "Pi's models are skipped", 0},
		{beside(`7`), "providers.bad: this provider is skipped: it has the wrong type", 1},
		{beside(`{"baseUrl":7}`), "skipped: baseUrl has the wrong type", 1},
		{beside(`{"baseUrl":"http://me:s3cret@lab"}`), "skipped: baseUrl: must be a URL", 1},
		{beside(`{"api":"bedrock-converse-stream"}`), "skipped: api: must be", 1},
		{beside(`{"models":[{"id":"a","cost":{"input":-1,"output":1}}]}`), "skipped: models[0].cost.input", 1},
		{beside(`{"models":[{"id":"a"},{"id":"b","baseUrl":"http://b"}]}`), "differ in baseUrl", 1},
		{beside(`{"headers":{"x-key":"s3cret"}}`), "not sent", 2},
	} {
		c, findings := Load(t.TempDir(), []string{piWith(t, tt.content)})
		wantOne(t, findings, jsonfile.Warning, tt.want)
		if len(c.Providers) != tt.kept {
			t.Errorf("%s: kept %v", tt.content, c.Providers)
		}
	}
}

package workflows

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestNewerInputIsToldFromAPersonsMistake(t *testing.T) {
	for _, c := range []struct{ input, newer, mistake string }{
		{input: `{"hank": "h", "maxCost": 2}`},
		{input: `{"execution": "e", "head": {"stage": ""}}`},
		{input: `{"hank": "h", "head": {"stage": "", "added": true}}`, newer: `unknown field "added"`},
		{input: `{"hank": "h", "carried": {"run": "r", "try": {"added": 1}}}`, newer: `unknown field "added"`},
		{input: `{"hank": "h", "carried": {"run": "r"}, "added": 1}`, newer: `unknown field "added"`},
		{input: `{"ticket": "t", "added": 1}`, newer: `unknown field "added"`},
		{input: `{"added": 1, "execution": "e"}`, newer: `unknown field "added"`},
		{input: `{"execution": "e", "local": "elsewhere"}`, newer: "cannot unmarshal string"},
		{input: `{"execution": "e", "head": {"at": [{"id": "a"}], "stage": "review-owed"}}`, newer: `unknown stage "review-owed"`},
		{input: `{"hank": "h", "maxDollars": 1}`, mistake: `unknown field "maxDollars"`},
		{input: `{"hank": "h", "execution": "e", "maxDollars": 1}`, mistake: `unknown field "maxDollars"`},
		{input: `{"hank": "h", "head": "main"}`, mistake: "head cannot be a string"},
		{input: `{"hank": "h", "maxCost": "1"}`, mistake: "maxCost cannot be a string"},
		{input: `"hank.json"`, mistake: "it is a JSON string, not an object"},
	} {
		var in Input
		if err := json.Unmarshal([]byte(c.input), &in); err != nil {
			t.Fatal(err)
		}
		if in.mistake != c.mistake {
			t.Errorf("%s: the mistake is %q, want %q", c.input, in.mistake, c.mistake)
		}
		if (in.newer != nil) != (c.newer != "") || !strings.Contains(fmt.Sprint(in.newer), c.newer) {
			t.Errorf("%s: what is newer is %v, want %q", c.input, in.newer, c.newer)
		}
	}
}

package console

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/prepare"
	"github.com/hankloom/hankloom/internal/hank"
)

const unrulyText = "a\x1b[2J\x00\u009b\u202e\r\nFORGED"

func showsAsText(t *testing.T, printed string) {
	t.Helper()
	if strings.ContainsAny(printed, "\x1b\x00\u009b\u202e\r") || strings.Contains(printed, "\nFORGED") || !strings.Contains(printed, "FORGED") {
		t.Errorf("printed %q", printed)
	}
}

func TestAHanksOwnTextStaysText(t *testing.T) {
	h := &hank.Hank{
		Meta:   hank.Meta{Name: unrulyText, Version: unrulyText},
		Params: map[string]hank.Param{"p": {Description: unrulyText}},
		Steps:  []hank.Step{{Type: "command", ID: unrulyText, Run: unrulyText, Env: map[string]string{"A": unrulyText}}},
	}
	checked := control.Checked{Checked: &prepare.Checked{}}
	checked.Bundle = &bundle.Bundle{Hank: h}
	var status control.Status
	status.Name = unrulyText
	status.Outputs = []string{unrulyText}
	for _, show := range []func(*Console){
		func(c *Console) { c.Validation(&checked, nil) },
		func(c *Console) { c.Status(status, "exec") },
		func(c *Console) { c.List([]control.Summary{status.Summary}) },
	} {
		var out strings.Builder
		show(New(&out, false))
		showsAsText(t, out.String())
	}
}

func TestJSONIsSafeToShowAndKeepsItsValue(t *testing.T) {
	var out strings.Builder
	if err := json.NewEncoder(JSON(&out)).Encode(unrulyText); err != nil {
		t.Fatal(err)
	}
	showsAsText(t, out.String())
	var back string
	if err := json.Unmarshal([]byte(out.String()), &back); err != nil || back != unrulyText {
		t.Errorf("read back %q, %v", back, err)
	}
}

package hank

import (
	"strings"
	"testing"

	"github.com/hankloom/hankloom/internal/hank/jsonfile"
	"github.com/hankloom/hankloom/internal/sys/glob"
)

func TestFillReachesEveryPath(t *testing.T) {
	const text = "d/<%ITEM%>-<%ITERATION%>-<%PARAM.p%>"
	list := []string{text}
	s := &Step{
		ArchiveOnSuccess: list, CheckpointedFiles: list, Files: list, Repair: Repair{Scope: list},
		Accept:      &Accept{Files: list, Schemas: map[string]string{text: "s.json"}},
		OutputFiles: []OutputGroup{{Copy: list}},
		RigSetup:    []RigItem{{Copy: Copy{To: text}}},
		Sentinels:   []Sentinel{{Output: SentinelOutput{File: text, LastValueFile: "<%ITEM%>.md"}}},
		Env:         map[string]string{"A": text},
	}
	got, err := Values{Item: new("a*"), Iteration: new(2), Params: map[string]string{"p": "<%ITEM%>"}}.Fill(s)
	must(t, err)
	const plain = "d/a*-2-<%ITEM%>"
	globs := []string{`d/a\*-2-<%ITEM%>`}
	expect(t, &Step{
		ArchiveOnSuccess: globs, CheckpointedFiles: globs, Files: globs, Repair: Repair{Scope: globs},
		Accept:      &Accept{Files: globs, Schemas: map[string]string{plain: "s.json"}},
		OutputFiles: []OutputGroup{{Copy: globs}},
		RigSetup:    []RigItem{{Copy: Copy{To: plain}}},
		Sentinels:   []Sentinel{{Output: SentinelOutput{File: "./" + plain, LastValueFile: "a*.md"}}},
		Env:         map[string]string{"A": plain},
	}, got)
	// The hank is shared by all of a run's branches.
	for _, kept := range []string{list[0], s.RigSetup[0].Copy.To, s.Sentinels[0].Output.File, s.Env["A"], s.OutputFiles[0].Copy[0]} {
		expect(t, text, kept)
	}
}

func TestAValueInAGlobMatchesOnlyItself(t *testing.T) {
	for _, value := range []string{"*", "?", "[ab]", "{a,b}", "a,b", `\a`, "!a", "**", "two words", "sub/[id]"} {
		for _, pattern := range []string{"<%ITEM%>", "{<%ITEM%>,zz}", "./<%ITEM%>"} {
			filled, err := Values{Item: &value}.fillGlob(pattern)
			must(t, err)
			set, err := glob.NewSet([]string{filled})
			must(t, err)
			if !set.Takes(value, false) || set.Takes("a", false) || set.Takes("b", false) {
				t.Errorf("%q in %s gave %q", value, pattern, filled)
			}
		}
	}
}

func TestAValueThatDoesNotFitIsRefused(t *testing.T) {
	outputs := Step{OutputFiles: []OutputGroup{{Copy: []string{"<%ITEM%>/*"}}}}
	rig := Step{RigSetup: []RigItem{{Copy: Copy{To: "<%ITEM%>"}}}}
	for _, c := range []struct {
		step        Step
		value, want string
	}{
		{outputs, "../x", "leads out"},
		{outputs, "/etc", "leads out"},
		{outputs, "", "leads out"},
		{Step{ArchiveOnSuccess: []string{"<%ITEM%>"}}, "", "names nothing"},
		{Step{Accept: &Accept{Schemas: map[string]string{"out/<%ITEM%>": "s"}}}, "../../x", "leads out"},
		{Step{Accept: &Accept{Schemas: map[string]string{"<%ITEM%>": "s", "a": "t"}}}, "a", "another schema"},
		{rig, ".", "workspace itself"},
		{rig, "./read_only_data_source/x", "input data"},
		{Step{Sentinels: []Sentinel{{Output: SentinelOutput{File: "<%ITEM%>.md"}}}}, "drafts/one", "bare name"},
	} {
		if _, err := (Values{Item: &c.value}).Fill(&c.step); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.value, err, c.want)
		}
	}
}

func TestAResumedHankKeepsAVariableWithNoValue(t *testing.T) {
	dir := t.TempDir()
	tree{"hank.json": one(`"promptText": "<%ITEM%>"`)}.write(t, dir)
	h, findings := Load(dir, Options{Resolve: resolve, Resuming: true})
	if h == nil || len(findings) != 1 || findings[0].Severity != jsonfile.Warning {
		t.Errorf("got %q", findings)
	}
}

func TestLaterOutputs(t *testing.T) {
	exporting := func(id string, globs ...string) Step { return Step{ID: id, OutputFiles: []OutputGroup{{Copy: globs}}} }
	h := &Hank{Steps: []Step{
		exporting("before", "before"),
		{ID: "both", Type: "parallel", Codons: []Step{exporting("left", "left"), exporting("right", "right")}},
		{ID: "each", Type: "forEach", Items: Items{"x", "y*"}, Codons: []Step{
			{ID: "make"}, exporting("ship", "<%ITEM%>/<%PARAM.p%>", "!<%ITEM%>/tmp"),
		}},
		{ID: "found", Type: "forEach", ItemsFrom: "ls", Codons: []Step{exporting("last", "<%ITEM%>.md")}},
	}}
	v := Values{Params: map[string]string{"p": "v"}}
	expect(t, [][]string{{"x/v", `y\*/v`}, {anyItem + ".md"}}, h.LaterOutputs("left", v))
	v.Item = new("x")
	expect(t, [][]string{{"x/v"}, {anyItem + ".md"}}, h.LaterOutputs("make", v))
	expect(t, 0, len(h.LaterOutputs("found", v)))
}

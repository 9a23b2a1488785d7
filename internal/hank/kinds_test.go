package hank

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hankloom/hankloom/internal/hank/jsonfile"
	"github.com/hankloom/hankloom/internal/hank/policy"
)

const (
	continues = `"continuationMode": "continue-previous"`
	tracked   = `"checkpointedFiles": ["*"]`
	external  = `"harness": "external", `
)

// step is a step of the type with the fields, which end in a comma, and any children.
func step(kind, id, fields string, children ...string) string {
	if children != nil {
		fields += "\n\"codons\": [\n" + strings.Join(children, ",\n") + "]"
	}
	return fmt.Sprintf(`{"type": %q, "id": %q, %s}`, kind, id, fields)
}

func commandStep(id, fields string) string { return step("command", id, `"run": "true", `+fields) }

// nested puts a step inside so many parallels.
func nested(depth int, inner string) string {
	for i := range depth {
		inner = step("parallel", fmt.Sprint("p", i), "", inner)
	}
	return inner
}

func TestStepErrors(t *testing.T) {
	a := codon("a", "")
	schema := one(`"accept": {"schemas": {§"o.json": "s.json"}}`)
	runCases(t, jsonfile.Error, []findingCase{
		{"misspelt type", hankOf("", `{§"type": "foreach", "id": "f", "items": 1, "codons": [{}]}`), "hank[0].type", `step "f": "foreach" is not a valid value; did you mean "forEach"`, nil},
		{"command without a type", hankOf("", `§{"id": "c", "run": "ls"}`), "hank[0].type", `"command"`, nil},
		{"command without run", hankOf("", mark+step("command", "c", "")), "hank[0].run", "required", nil},
		{"blank command", hankOf("", step("command", "c", `§"run": " "`)), "hank[0].run", "white space", nil},
		{"model on a command", hankOf("", commandStep("c", `§"model": "haiku"`)), "hank[0].model", "belongs in a codon", nil},
		{"a command's rig", hankOf("", commandStep("c", copying(`§"from": "gone"`, `"to": "x"`))), "hank[0].rigSetup[0].copy.from", "does not exist", nil},
		{"recognize alone", hankOf("", commandStep("c", `§"recognize": "true"`)), "hank[0].recognize", `needs "once"`, nil},
		{"blank condition", hankOf("", step("approval", "q", `"message": "Well?", §"when": " "`)), "hank[0].when", "white space", nil},
		{"approval without a message", hankOf("", mark+step("approval", "q", "")), "hank[0].message", "required", nil},
		{"endless command loop", hankOf("", loop(`§"terminateOn": {"type": "commandSucceeds", "run": "true"},`, a)), "hank[0].terminateOn.limit", "required", nil},
		{"no items", hankOf("", mark+step("forEach", "f", "", a)), "hank[0].items", "itemsFrom", nil},
		{"items twice", hankOf("", step("forEach", "f", `"items": [], §"itemsFrom": "ls",`, a)), "hank[0].itemsFrom", "only one", nil},
		{"object as an item", hankOf("", step("forEach", "f", `"items": [1, §{}],`, a)), "hank[0].items[1]", "not an object", nil},
		{"NUL in an item", hankOf("", step("forEach", "f", `"items": [§"\u0000"],`, a)), "hank[0].items[0]", "NUL", nil},
		{"too many items", hankOf("", step("forEach", "f", `§"items": [`+strings.Repeat(`"a",`, MaxItems+1)+`],`, a)), "hank[0].items", "limit of 10,000", nil},
		{"archive on a parallel", hankOf("", step("parallel", "p", `§"archiveOnSuccess": [],`, a)), "hank[0].archiveOnSuccess", "a codon, a command step or a loop", nil},
		{"too deep", hankOf("", nested(8, mark+loop("", a))), "hank[0]" + strings.Repeat(".codons[0]", 8), "8 levels", nil},
		{"too many steps", `{§"hank": [` + nested(3, strings.Repeat("{},", 1997)+"{}") + `]}`, "hank", "2001 steps", nil},
		{"fault deep inside", hankOf("", nested(8, codon("a", `§"model": "gpt"`))), "hank[0]" + strings.Repeat(".codons[0]", 8) + ".model", `codon "a": unknown`, nil},
		{"repair alone", one(`§"repair": {}`), "hank[0].repair", `needs "onFailure": "block"`, nil},
		{"scope outside", one(`"onFailure": "block", "repair": {"scope": [§"../x"]}`), "hank[0].repair.scope[0]", "leave the workspace", nil},
		{"negated accept glob", one(`"accept": {"files": [§"!a"]}`), "hank[0].accept.files[0]", "accept.run", nil},
		{"document outside", one(`"accept": {"schemas": {§"../o": "s.json"}}`), `hank[0].accept.schemas["../o"]`, "inside the workspace", tree{"s.json": "{}"}},
		{"missing schema", schema, `hank[0].accept.schemas["o.json"]`, "does not exist", nil},
		{"wrong schema", schema, `hank[0].accept.schemas["o.json"]`, "required: got string, want array", tree{"s.json": `{"required": "a"}`}},
		{"schema with an outside ref", schema, `hank[0].accept.schemas["o.json"]`, `refers to "t.json"`, tree{"s.json": `{"$ref": "t.json"}`, "t.json": "{}"}},
		{"unknown effort", one(`§"effort": "hgih"`), "hank[0].effort", `did you mean "high"`, nil},
		{"param with a space", hankOf(`"params": {§"a b": {}},`, a), `params["a b"]`, "variable's name", nil},
		{"params of one variable", hankOf(`"params": {"a-b": {}, §"a_b": {}},`, a), "params.a_b", "HANK_PARAM_A_B", nil},
		{"undeclared param", hankOf(`"params": {"topic": {}},`, codon("a", `§"promptFile": "p.md"`)), "hank[0].promptFile", `did you mean "topic"`, tree{"p.md": "<%PARAM.topics%>"}},
		{"external with a cap", one(external + `"budget": {§"maxOutputTokens": 1}`), "hank[0].budget.maxOutputTokens", "no usage", nil},
		{"external that compacts", one(external + `§"autoCompact": true`), "hank[0].autoCompact", "outside Hankloom", nil},
		{"external that continues", hankOf("", a, codon("b", external+mark+continues)), "hank[1].continuationMode", `use "fresh"`, nil},
		{"external under the hank's cap", hankOf(`"overrides": {"budget": {"maxDollars": 1}},`, codon("a", mark+external)), "hank[0].harness", "of the hank", nil},
		{"external under a container's cap", hankOf("", loop(`"budget": {"maxDollars": 1},`, nested(1, codon("a", mark+external)))), "hank[0].codons[0].codons[0].harness", `of loop "l"`, nil},
	})
}

func TestNestedStructureErrors(t *testing.T) {
	a, b, next := codon("a", ""), codon("b", ""), codon("n", mark+continues)
	const filling = `"terminateOn": {"type": "contextExceeded"},`
	runCases(t, jsonfile.Error, []findingCase{
		{"id of a nested branch", hankOf("", loop("", step("parallel", "p", "", a, b)), codon("c", `§"id": "b#0#1"`)), "hank[1].id", `codon "b" gets`, nil},
		{"id of an item's iteration", hankOf("", step("forEach", "f", `"itemsFrom": "ls",`, loop("", a)), nested(1, codon("c", `§"id": "a#70"`))), "hank[1].codons[0].id", `branch 70 of forEach "f"`, nil},
		{"continues a parallel", hankOf("", a, nested(1, b), commandStep("c", ""), next), "hank[3].continuationMode", `parallel "p0" leaves no`, nil},
		{"continues a parallel in the next iteration", hankOf("", a, loop("", next, nested(1, b))), "hank[1].codons[0].continuationMode", "second iteration", nil},
		{"continues an external codon", hankOf("", codon("a", external), next), "hank[1].continuationMode", "is external", nil},
		{"harness changes", hankOf("", codon("a", `"harness": "claude"`), codon("b", continues+`, §"harness": "builtin"`)), "hank[1].harness", "same harness", nil},
		{"model changes past a command", hankOf("", a, commandStep("c", ""), codon("b", continues+`, §"model": "opus"`)), "hank[2].model", `codon "a" has`, nil},
		{"branch continues the codon before", hankOf("", a, step("parallel", "p", "", codon("b", `"model": "opus"`), codon("c", continues+`, §"model": "opus"`))), "hank[1].codons[1].model", `codon "a" has`, nil},
		{"nothing fills the context", hankOf("", loop(`"terminateOn": {§"type": "contextExceeded"},`, commandStep("c", ""))), "hank[0].terminateOn.type", "can fill", nil},
		{"fresh codon deep in a context loop", hankOf("", loop(filling, step("loop", "m", `"name": "M", "terminateOn": {"type": "iterationLimit", "limit": 2},`, codon("a", `§"continuationMode": "fresh"`)))), "hank[0].codons[0].codons[0].continuationMode", `loop "l" would not end`, nil},
		{"shares of a parallel", hankOf("", step("parallel", "p", `"budget": {"maxDollars": 1, "allocation": "proportional", "shares": {§"x": 1}},`, a)), "hank[0].budget.shares.x", "use one of a", nil},
	})
}

func TestAVariableWithNoValueIsAnError(t *testing.T) {
	runCases(t, jsonfile.Error, []findingCase{
		{"in env", one(`"env": {§"A": "<%ITEM%>"}`), "hank[0].env.A", "only inside a forEach", nil},
		{"in checkpointedFiles", one(`"checkpointedFiles": [§"<%ITEM%>"]`), "hank[0].checkpointedFiles[0]", "forEach", nil},
		{"in outputs", one(`"outputFiles": [{"copy": [§"<%PARAM.x%>"]}]`), "hank[0].outputFiles[0].copy[0]", "no param", nil},
		{"in accept", one(`"accept": {"files": [§"<%ITERATION%>"]}`), "hank[0].accept.files[0]", "loop", nil},
		{"in a scope", one(`"onFailure": "block", "repair": {"scope": [§"<%ITEM%>"]}`), "hank[0].repair.scope[0]", "forEach", nil},
		{"in a rig", one(copying(`"from": "src"`, `§"to": "<%ITEM%>"`)), "hank[0].rigSetup[0].copy.to", "forEach", nil},
		{"in the loop's own list", hankOf("", loop(`"archiveOnSuccess": [§"<%ITERATION%>"],`, codon("a", ""))), "hank[0].archiveOnSuccess[0]", "loop", nil},
		{"the workspace in a path", one(`"archiveOnSuccess": [§"<%AGENT_ROOT%>/x"]`), "hank[0].archiveOnSuccess[0]", "start at the workspace", nil},
		{"in an id", hankOf("", codon("a", `§"id": "<%ITEM%>"`)), "hank[0].id", "not filled in", nil},
		{"item outside a forEach", one(`§"promptText": "<%ITEM%>"`), "hank[0].promptText", "only inside a forEach", nil},
		{"item in a file that two codons share", hankOf("", step("forEach", "f", `"items": [],`, codon("a", `"promptFile": "p.md"`)), codon("b", `§"promptFile": "p.md"`)), "hank[1].promptFile", "only inside a forEach", tree{"p.md": "<%ITEM%>"}},
		{"iteration outside a loop", hankOf(`§"globalSystemPromptText": "<%ITERATION%>",`, codon("a", ""), codon("b", "")), "globalSystemPromptText", "only inside a loop", nil},
		{"param in a hank with none", one(`§"appendSystemPromptText": "<%PARAM.X%> <!-- <%ITEM%> -->"`), "hank[0].appendSystemPromptText", "declare it", nil},
		{"param in a command", hankOf("", step("command", "c", `§"run": "echo <%PARAM.my-x%>"`)), "hank[0].run", `"$HANK_PARAM_MY_X"`, nil},
	})
}

func TestNewStepsGetTheirDefaults(t *testing.T) {
	dir := t.TempDir()
	tree{"s/s.json": "{}", "src/a": "", "hank.json": hankOf("",
		codon("a", tracked+`, "effort": "low", "tools": [], "onFailure": "block", "accept": {"schemas": {"./o.json": "./s/s.json"}}`),
		step("forEach", "f", `"items": ["x y", 3.10, 1e3, true],`,
			codon("b", continues+`, "onFailure": "block", "repair": {"limit": 0}, "accept": {"retries": 0}`),
			loop(`"terminateOn": {"type": "commandSucceeds", "run": "true", "limit": 2},`, commandStep("c", copying(`"from": "src"`, `"to": "x"`)))),
		step("parallel", "p", "", step("approval", "q", `"message": "Well?"`), codon("e", external+`"model": "any model"`)),
		commandStep("e#0", copying(`"from": "src"`, `"to": "x"`)),
	)}.write(t, dir)
	h, findings := Load(dir, Options{Resolve: resolve, Model: "opus"})
	must(t, findings.Err())
	expect(t, 1, len(findings)) // the strict rig in a loop

	ids := func(steps []*Step) (ids string) {
		for _, s := range steps {
			ids += s.ID + " "
		}
		return ids
	}
	expect(t, "a f b l c p q e e#0 ", ids(h.All()))
	expect(t, "a b e ", ids(h.Codons()))
	expect(t, []string{"s/s.json", "src"}, h.Files())

	a, b, c, e := h.Step("a"), h.Step("b"), h.Step("c"), h.Step("e")
	expect(t, &Accept{Schemas: map[string]string{"o.json": "s/s.json"}, Retries: 1}, a.Accept)
	expect(t, []int{1, 0, 0}, []int{a.Repair.Limit, b.Repair.Limit, b.Accept.Retries})
	expect(t, []string{"opus", "low", ""}, []string{a.Model, a.Resolved.Effort, b.Resolved.Effort})
	expect(t, []bool{false, true}, []bool{a.Tools == nil, b.Tools == nil})
	expect(t, Items{"x y", "3.10", "1e3", "true"}, h.Step("f").Items)
	expect(t, []int{4, 4}, []int{h.Step("f").MaxConcurrency, h.Step("p").MaxConcurrency})
	expect(t, []string{"c", policy.Abort, policy.Fail}, []string{c.Name, c.OnFailure, h.Step("l").TerminateOn.OnLimit})
	expect(t, []float64{7200, 0}, []float64{c.TimeoutSeconds, h.Step("q").TimeoutSeconds})
	expect(t, []string{"any model", ""}, []string{e.Model, e.Resolved.ID})

	h.Clone().Step("c").Run = "false"
	expect(t, "true", c.Run)
}

package hank

import "testing"

func TestValuesAreExpandedOnce(t *testing.T) {
	const text = "<%ITEM%>|<%ITERATION%>|<%PARAM.a%>|<%PARAM.b%><!-- <%ITEM%> -->"
	v := Values{Workspace: "/w", Item: new("<!-- <%PARAM.a%>"), Iteration: new(0), Params: map[string]string{"a": "<%AGENT_ROOT%> -->"}}
	expect(t, "<!-- <%PARAM.a%>|0|<%AGENT_ROOT%> -->|<%PARAM.b%>", v.Render(text))
	expect(t, "<%ITEM%>|<%ITERATION%>|<%PARAM.a%>|<%PARAM.b%>", Values{}.Render(text))
}

func TestParamValues(t *testing.T) {
	h := &Hank{Params: map[string]Param{"topic": {Description: "What to study"}, "tone": {Default: new("")}, "depth": {Default: new("2")}}}
	values, err := h.ParamValues(map[string]string{"topic": "", "depth": "3"})
	must(t, err)
	expect(t, map[string]string{"topic": "", "tone": "", "depth": "3"}, values)

	if _, err = h.ParamValues(map[string]string{"Topic": "x"}); err == nil {
		t.Fatal("a misspelt param was taken")
	}
	expect(t, `--param "Topic": the hank has no such param; did you mean "topic"?
the param topic ("What to study") is required; add --param topic=VALUE`, err.Error())
}

package eta

import (
	"strings"
	"testing"
)

func TestTemplates(t *testing.T) {
	renders(t, map[string]string{
		"<%= JSON.stringify(it.o) %>":                                `{"z":1,"a":"<b>"}`,
		"<%= it.x %> <%~ it.o %> <%= it.n %>\n\n.":                   "undefined [object Object] 1,2,2\n.",
		"a\n<%- 1 -%>\nb \n<%_ _%> \n c":                             "abc",
		"<%= '%>' /* %> */ %><% // it's\n%>":                         "%>",
		"<% for (const n of [...new Set(it.n)]) { %><%= n %><% } %>": "12",
		"<% if (!it.n) { %>a<% } %>\n<% else { %>b<% } %>":           "b",
		"<%= it.t.b - it.t.a %> <%= it.t.a.toISOString() %>":         "5000 2020-01-01T00:00:00.000Z",
		"<%= [typeof require, typeof fetch, typeof process] %>":      "undefined,undefined,undefined",
		"\n<% x":                         "! line 2: this <% is never closed",
		"\n\n<%# note %>":                "! line 3: this is not valid JavaScript",
		"<% if (1) { %>":                 "! brackets",
		"\n<%= events %>":                "! line 2: ReferenceError",
		"<% (function f() { f() })() %>": "! recursion",
		"<%= 'x'.repeat(9e6) %>":         "! more than 8 MiB",
	})
}

func TestARunawayTemplateIsStopped(t *testing.T) {
	if testing.Short() {
		t.Skip("each case runs to its limit")
	}
	renders(t, map[string]string{
		"<% for (;;) {} %>": "! more than 1 s",
		"<%= /^(?=a)(a+)+$/.test('a'.repeat(60) + '!') %>":   "! more than 1 s",
		"<% for (const a = [];;) a.push('x'.repeat(1e7)) %>": "! endless loop",
	})
}

// renders checks the text of each template or, after "! ", a part of its error.
func renders(t *testing.T, cases map[string]string) {
	t.Helper()
	data := Data{
		JSON:  []byte(`{"o":{"z":1,"a":"<b>"},"n":[1,2,2],"t":{"a":"2020-01-01T00:00:00Z","b":"2020-01-01T00:00:05Z"}}`),
		Dates: []string{"t.a", "t.b"},
	}
	for text, want := range cases {
		texts := []string{""}
		template, err := Compile(text)
		if err == nil {
			texts, err = Render(t.Context(), data, *template)
		}
		if fault, ok := strings.CutPrefix(want, "! "); ok {
			if err == nil || !strings.Contains(err.Error(), fault) {
				t.Errorf("%q: got the error %v, want %q", text, err, fault)
			}
		} else if err != nil || texts[0] != want {
			t.Errorf("%q: got %q, %v, want %q", text, texts, err, want)
		}
	}
}

package jsonfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

func parse(t *testing.T, text string) *File {
	t.Helper()
	file, findings := Parse("f", []byte(text))
	if len(findings) > 0 {
		t.Fatalf("%q", findings)
	}
	return file
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	text := "/* [ \" */ {\n\t\"é\": \"// é\", \"n\": [3.0, 1e3, -0.0, 1e-999999999, 9007199254740993,],\n} // the end"
	for form, data := range asSaved(text) {
		file, findings := Parse("f", data)
		if len(findings) > 0 {
			t.Fatalf("%s: %q", form, findings)
		}
		var got struct {
			Text    string  `json:"é"`
			Numbers []int64 `json:"n"`
		}
		if err := file.Decode(&got); err != nil || fmt.Sprint(got) != "{// é [3 1000 0 0 9007199254740993]}" {
			t.Errorf("%s: got %v, %v", form, got, err)
		}
		if got := file.Errorf("/n/1", "no").String(); got != "f:2:26: n[1]: no" {
			t.Errorf("%s: got %s", form, got)
		}
	}
}

func TestSyntaxErrors(t *testing.T) {
	for _, c := range [][2]string{
		{"", "f:1:1: the file is empty"},
		{" // later\n", "f:1:1: the file is empty"},
		{"{\n“a”: 1}", "f:2:1: “ is a curly quote"},
		{"{\"a\": \"b”,\n\"c\": 1}", "f:1:7: this string is not closed on its line; a curly quote"},
		{"{\"é\": 'b'}", "f:1:7: JSON has no single quotes"},
		{"```json\n{}\n```", "f:1:1: JSON has no backticks"},
		{"# note\n{}", "f:1:1: a comment starts with //"},
		{"{\u00a0}", "f:1:2: invisible character U+00A0"},
		{"{a: 1}", `f:1:2: "a" is not JSON`},
		{`{"a": True}`, `f:1:7: "True" is not JSON`},
		{`{"a": 30s}`, `f:1:7: "30s" is not a JSON number`},
		{`{"a": 1,5}`, "f:1:9: expected a key"},
		{`{"a" 1}`, "f:1:6: a colon"},
		{`{"a": }`, "f:1:7: a value is missing"},
		{`{"a": <x>}`, "f:1:7: '<' cannot start"},
		{"{\"a\": 1\n \"b\": 2}", "f:2:2: a comma is missing"},
		{`{"a": [1}`, "f:1:9: this } does not match"},
		{`{}}`, "f:1:3: there is more text"},
		{`{"a": "C:\data"}`, "f:1:10: this backslash"},
		{"{\"a\": \"b\tc\"}", `f:1:9: a string cannot hold the control character '\t'`},
		{"{\"a\": \"b\nc\"}", "f:1:7: this string is not closed on its line; add"},
		{`{"a": "b`, "f:1:7: this string is not closed"},
		{"{\"a\":\n [1,", "f:2:2: the file ends before this ["},
		{"{} /*/", "f:1:4: this comment is never closed"},
		{"{\n\"caf\xe9\": 1}", "f:2:5: byte 0xE9 is not UTF-8"},
		{"{\"a\": {\"b\": 1,\n\"\\u0062\": 2}}", "f:2:1: a.b: duplicate key, first on line 1"},
		{"[1e400]", "f:1:2: [0]: this number is too large"},
		{strings.Repeat("[", MaxSize), "f:1:65: the nesting here passes the limit of 64"},
		{"[" + strings.Repeat("0,", maxValues), "f:1:1000001: the file passes the limit of 500,000 values"},
		{strings.Repeat(" ", MaxSize) + "1", "f: the file is larger than the limit of 8 MiB"},
	} {
		if _, findings := Parse("f", []byte(c[0])); len(findings.Errors()) != 1 || !strings.HasPrefix(findings[0].String(), c[1]) {
			t.Errorf("%.40q:\n got %q\nwant %s", c[0], findings, c[1])
		}
	}
	parse(t, strings.Repeat("[", maxDepth)+`"[["`+strings.Repeat("]", maxDepth))
}

func TestFindings(t *testing.T) {
	file := parse(t, "{\"a/b~\": {\n\"c\": 1}}")
	at := Member("", "a/b~")
	findings := Findings{file.Errorf(at+"/c", "one\n\x1b[2J"), file.Warnf("", "two"), file.Errorf(at+"/d/0", "three")}
	want := `f:2:1: ["a/b~"].c: one\n\x1b[2J` + "\n" + `f:1:2: ["a/b~"].d[0]: three`
	if err := findings.Err(); err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
	if warnings := findings.Warnings(); len(warnings) != 1 || warnings.Err() != nil {
		t.Errorf("got %q", warnings)
	}
}

func TestCheckDropsWhatItFaults(t *testing.T) {
	file := parse(t, `{"meta": {"name": "n", "version": 1, "Author": "x"}, "requirements": {"env": [1, "B"]}}`)
	if findings := file.Check("hank"); len(findings.Errors()) != 3 || len(findings.Warnings()) != 1 {
		t.Errorf("got %q", findings)
	}
	var got any
	if err := file.Decode(&got); err != nil || fmt.Sprint(got) != "map[meta:map[name:n] requirements:map[env:[<nil> B]]]" {
		t.Errorf("got %v, %v", got, err)
	}
	if !file.Has("/meta/version") || file.Kept("/meta/version") || !file.Kept("/requirements/env/1") || file.Has("/hank") {
		t.Error("Has or Kept is wrong")
	}
}

func TestIntegerAmongOtherTypesIsBounded(t *testing.T) {
	err := parse(t, `{"codons": {"a": [{"say": "x", "iteration": 1e30}]}}`).Check("rehearsal").Err()
	if err == nil || !strings.Contains(err.Error(), "iteration: must be at most 9007199254740991") {
		t.Errorf("got %v", err)
	}
}

func TestCheckCapsFindingsButKeepsAnError(t *testing.T) {
	var text strings.Builder
	for i := range 2 * maxFindings {
		fmt.Fprintf(&text, `"k%d": 1,`, i)
	}
	findings := parse(t, `{"requirements": {`+text.String()+`}, "hank": 1}`).Check("hank")
	if errs := findings.Errors(); len(findings) != maxFindings+1 || len(errs) != 1 || !strings.Contains(errs[0].Message, "200 more") {
		t.Errorf("%d findings, with errors %q", len(findings), errs)
	}
}

func TestOnlyTheLikeliestAlternativeIsTold(t *testing.T) {
	doc, _ := jsonschema.UnmarshalJSON(strings.NewReader(`{"oneOf": [{"type": "string"},
		{"type": "object", "required": ["x"], "properties": {"type": {"const": "a"}}},
		{"type": "object", "required": ["y", "z"], "properties": {"type": {"const": "b"}}}]}`))
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource(schemaBase+"union", doc); err != nil {
		t.Fatal(err)
	}
	s := &schema{compiled: compiler.MustCompile(schemaBase + "union")}
	for text, want := range map[string]string{
		`{"type": "b", "x": 1, "z": 1}`: `f:1:1: y: the key "y" is required; add it`,
		`[]`:                            "f:1:1: must be a string or an object, not a list",
	} {
		if err := parse(t, text).check(s).Err(); err == nil || err.Error() != want {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestNearest(t *testing.T) {
	for word, want := range map[string]string{"moedl": "model", "ON_FAILURE": "onFailure", "ID": "id", "if": "", "colour": "", "": ""} {
		if got := Nearest(word, []string{"id", "model", "onFailure"}); got != want {
			t.Errorf("Nearest(%q) = %q", word, got)
		}
	}
}

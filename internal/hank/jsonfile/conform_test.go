package jsonfile

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestConform(t *testing.T) {
	const schema = "\uFEFF" + `{ // as an editor may save it
		"type": "object", "required": ["rows"],
		"properties": {"rows": {"type": "array", "items": {"$ref": "#/$defs/row"}}},
		"$defs": {"row": {"type": "integer", "minimum": 1}},
	}`
	for document, want := range map[string]string{
		`{"rows": [1, 2.0], "more": 1}`:       "",
		"\uFEFF{\"rows\": []}\r\n":            "",
		`{}`:                                  "missing property 'rows'",
		`{"rows": [1,1,"a",1,1,1,1,1,1,1,0]}`: "rows[2]: got string, want integer|rows[10]: minimum: got 0, want 1",
		" \n":                                 "it is empty, which is not valid JSON",
		"{\n\"rows\": [1,]}":                  "it is not valid JSON: line 2, column 12: invalid character ']' looking for beginning of value",
		`{"rows": []} {}`:                     "it is not valid JSON: line 1, column 14: invalid character '{' after top-level value",
		`{"rows": [1e999999999]}`:             "it holds a number whose exponent is too large to check",
	} {
		if got := strings.Join(Conform([]byte(schema), []byte(document)), "|"); got != want {
			t.Errorf("%q:\n got %s\nwant %s", document, got, want)
		}
	}
	many := Conform([]byte(schema), []byte(`{"rows": [`+strings.Repeat("0,", 49)+`0]}`))
	if len(many) != 21 || many[20] != "and 30 more" {
		t.Errorf("50 faults give %q", many)
	}
}

func TestSchemasReadNothingElse(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a schema was fetched") }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "s.json")
	if err := os.WriteFile(file, []byte("{}"), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, member := range []string{`"$ref": "` + server.URL + `"`, `"$schema": "` + server.URL + `"`, `"$ref": "file://` + file + `"`} {
		if err := CheckSchema([]byte("{" + member + "}")); err == nil || !strings.Contains(err.Error(), "nothing outside the file is read") {
			t.Errorf("%s: %v", member, err)
		}
	}
	if err := CheckSchema([]byte(`{"$schema": "http://json-schema.org/draft-07/schema#"}`)); err != nil {
		t.Errorf("a standard draft: %v", err)
	}
}

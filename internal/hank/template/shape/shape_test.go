package shape

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnswersAreHeldToTheirSchemas(t *testing.T) {
	for _, c := range []struct{ schema, answer, want, bad string }{
		{`z.object({b: z.number().int().min(3), "a": z.enum(['x']).default('x')})`, `{"b": 4, "more": 1}`, `{"b":4,"a":"x"}`, `{"b":3.5}`},
		{`z.object({a: z.array(z.object({s: z.string().max(2)})).nullable()}).strict()`, `{"a":[{"s":"<","t":1}]}`, `{"a":[{"s":"<"}]}`, `{"a":null,"b":1}`},
		{"// note\nz.record(z.union([z.literal(-1), z.boolean()]));", `{"z":-1,"a":true}`, `{"z":-1,"a":true}`, `{"a":1}`},
		{`z.tuple([z.string().email(), z.number().gt(0).lt(1)])`, `["a@example.com",0.5]`, `["a@example.com",0.5]`, `["a",0.5]`},
		{`{"type":"object","required":["a"],"properties":{"a":{"$ref":"#/$defs/a"}},"$defs":{"a":{"type":"string"}}}`, `{"z":1,"a":""}`, `{"z":1,"a":""}`, `{"a":1}`},
	} {
		s, err := Parse(c.schema)
		if err != nil {
			t.Fatalf("%s: %v", c.schema, err)
		}
		if got, err := s.Check([]byte(c.answer)); string(got) != c.want {
			t.Errorf("%s: got %s, %v", c.schema, got, err)
		}
		if _, err := s.Check([]byte(c.bad)); err == nil {
			t.Errorf("%s let %s through", c.schema, c.bad)
		}
		asked, err := Parse(string(s.List().Request()))
		if err == nil {
			_, err = asked.Check(fmt.Appendf(nil, `{"elements":%s}`, s.List().Sample()))
		}
		if err != nil {
			t.Errorf("%s: the sample of a list: %v", c.schema, err)
		}
	}
}

func TestOtherFormsAreRefused(t *testing.T) {
	for schema, want := range map[string]string{
		"z.object({\na: z.date()})":    "line 2: Hankloom does not read z.date()",
		"z.string().refine(s => s)":    ".refine()",
		"export const s = z.string()":  "no imports, exports",
		"z.object({a: other})":         `"other"`,
		`{"type": "thing"}`:            "not valid",
		`{"$ref": "file:///tmp/none"}`: "nothing is fetched",
	} {
		if _, err := Parse(schema); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", schema, err)
		}
	}
}

func TestAHugeNumberIsAnErrorAndNoPanic(t *testing.T) {
	s, err := Parse("z.number().min(1)")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := s.Check([]byte("1e999999999")); err == nil || !strings.Contains(err.Error(), "too large to check") {
		t.Errorf("got %v", err)
	}
}

// Package shape reads the schema of a structured answer, in Zod or JSON Schema,
// and holds answers to it.
package shape

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tailscale/hujson"

	"github.com/hankloom/hankloom/internal/hank/template/regex"
	"github.com/hankloom/hankloom/internal/hank/validator"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

const (
	// maxText keeps the parsers, which recurse, within a goroutine's stack.
	maxText  = 128 << 10
	location = "schema:///answer"
)

// Shape is what an answer must look like.
type Shape struct {
	schema   json.RawMessage
	compiled *jsonschema.Schema
	// zod drops undeclared keys and fills in defaults.
	zod  bool
	list bool
}

// Parse reads JSON Schema, or one Zod expression. It runs no JavaScript.
func Parse(text string) (*Shape, error) {
	if len(text) > maxText {
		return nil, errors.New("the schema is larger than 128 KiB; shorten it")
	}
	plain, err := hujson.Minimize([]byte(text))
	if err == nil && plain[0] == '{' {
		return compile(plain, false)
	}
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		reason := strings.TrimPrefix(err.Error(), "hujson: ")
		return nil, fmt.Errorf("this is not valid JSON Schema: %s; Zod would start with z.object(", reason)
	}
	schema, err := fromZod(text)
	if err != nil {
		return nil, err
	}
	return compile(schema, true)
}

// Enum is the shape of one of the words.
func Enum(words []string) (*Shape, error) {
	var schema object
	schema.set("type", "string")
	schema.set("enum", distinct(words))
	return compile(encode(schema), false)
}

func distinct(words []string) (kept []string) {
	seen := map[string]bool{}
	for _, word := range words {
		if !seen[word] {
			kept = append(kept, word)
			seen[word] = true
		}
	}
	return kept
}

// List is the shape of a list of s.
func (s Shape) List() *Shape {
	s.list = true
	return &s
}

func compile(schema json.RawMessage, zod bool) (*Shape, error) {
	doc, err := validator.Decode(schema)
	if err != nil {
		return nil, err
	}
	compiled, err := validator.Compile(location, doc, validator.Options{
		AssertFormats: true,
		Regexps:       func(expr string) (jsonschema.Regexp, error) { return regex.Compile(expr) },
	})
	if err != nil {
		return nil, fmt.Errorf("the schema is not valid: %s", reasons(err))
	}
	return &Shape{schema: schema, compiled: compiled, zod: zod}, nil
}

// reasons puts the validator's report on one line, without its heading.
func reasons(err error) string {
	text := err.Error()
	if _, rest, ok := strings.Cut(text, "\n- "); ok {
		text = rest
	}
	return excerpt.Line(strings.ReplaceAll(text, "at '': ", ""), 500)
}

// wrapper is the key that holds an answer which is not an object, since
// providers take no other kind. It is empty for an object.
func (s *Shape) wrapper() string {
	var top struct{ Type json.RawMessage }
	_ = json.Unmarshal(s.schema, &top) // it compiled
	switch {
	case s.list:
		return "elements"
	case string(top.Type) != `"object"`:
		return "result"
	}
	return ""
}

// Request is the JSON Schema to give a provider: always that of an object.
func (s *Shape) Request() json.RawMessage {
	key := s.wrapper()
	if key == "" {
		return s.schema
	}
	var outer, inner, properties object
	place := "#/properties/" + key
	if s.list {
		place += "/items"
	}
	// References start at the top, so definitions move up and the others follow the schema down.
	moved := strings.NewReplacer(`"$ref":"#/$defs/`, `"$ref":"#/$defs/`, `"$ref":"#/definitions/`, `"$ref":"#/definitions/`,
		`"$ref":"#/`, `"$ref":"`+place+`/`, `"$ref":"#"`, `"$ref":"`+place+`"`).Replace(string(s.schema))
	members, _ := readObject([]byte(moved))
	for _, m := range members {
		switch m.key {
		case "$schema", "$id", "$defs", "definitions":
			outer = append(outer, m)
		default:
			inner = append(inner, m)
		}
	}
	if s.list {
		inner = object{{"type", encode("array")}, {"items", encode(inner)}}
	}
	properties.set(key, inner)
	outer.set("type", "object")
	outer.set("properties", properties)
	outer.set("required", []string{key})
	return encode(outer)
}

// Unwrap takes the answer out of a reply to Request.
func (s *Shape) Unwrap(reply json.RawMessage) (json.RawMessage, error) {
	key := s.wrapper()
	if key == "" {
		return reply, nil
	}
	members, _ := readObject(reply)
	if answer := members.get(key); answer != nil {
		return answer, nil
	}
	return nil, fmt.Errorf("the answer does not fit the schema: it has no %q", key)
}

// Check returns an answer that fits as compact JSON, with its keys in their order.
func (s *Shape) Check(answer json.RawMessage) (json.RawMessage, error) {
	if !s.list {
		return s.checkOne(answer, "the answer")
	}
	var items []json.RawMessage
	if json.Unmarshal(answer, &items) != nil || items == nil {
		return nil, errors.New("the answer does not fit the schema: it is not a list")
	}
	for i, item := range items {
		var err error
		items[i], err = s.checkOne(item, fmt.Sprintf("item %d of the answer", i))
		if err != nil {
			return nil, err
		}
	}
	return encode(items), nil
}

func (s *Shape) checkOne(value json.RawMessage, what string) (json.RawMessage, error) {
	if s.zod {
		value = conform(s.compiled, value)
	}
	if err := validator.Validate(s.compiled, value); err != nil {
		return nil, fmt.Errorf("%s does not fit the schema: %s", what, reasons(err))
	}
	return encode(value), nil
}

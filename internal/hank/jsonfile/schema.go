package jsonfile

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/hankloom/hankloom/internal/hank/validator"
	"github.com/hankloom/hankloom/schemas"
)

const schemaBase = "embedded:///"

// schema is a compiled schema, with what messages need to know of its parts.
type schema struct {
	compiled *jsonschema.Schema
	parts    map[string]part // by location
}

// part is one subschema.
type part struct {
	document *document
	title    string
	message  string // its errorMessage, which replaces ours
	keys     []string
	choices  map[string][]any // for a key, the values that it may have, if they are listed
	lenient  bool             // unknown keys are dropped, not refused
}

// document is what one schema file knows about misplaced and mistaken keys.
type document struct {
	Advice []struct {
		In   []string `json:"in"` // titles of the objects that it applies to
		Keys []string `json:"keys"`
		Say  string   `json:"say"`
	} `json:"x-advice"`
	homes map[string][]string // for a key, the titles of the objects that have it
}

var compiled sync.Map // name to func() (*schema, error)

// loadSchema compiles an embedded schema when it is first needed.
func loadSchema(name string) (*schema, error) {
	once, _ := compiled.LoadOrStore(name, sync.OnceValues(func() (*schema, error) { return compileEmbedded(name) }))
	return once.(func() (*schema, error))()
}

func compileEmbedded(name string) (*schema, error) {
	s := &schema{parts: map[string]part{}}
	location := schemaBase + name + schemas.Suffix
	root, err := s.load(location)
	if err != nil {
		return nil, err
	}
	s.compiled, err = validator.Compile(location, root, validator.Options{Load: s.load})
	return s, err
}

// load reads embedded schemas only, so nothing is ever fetched.
func (s *schema) load(location string) (any, error) {
	data, ok := schemas.Get(strings.TrimSuffix(strings.TrimPrefix(location, schemaBase), schemas.Suffix))
	if !ok {
		return nil, fmt.Errorf("there is no schema %s", location)
	}
	doc := &document{homes: map[string][]string{}}
	if err := json.Unmarshal(data, doc); err != nil {
		return nil, err
	}
	root, err := validator.Decode(data)
	if err != nil {
		return nil, err
	}
	s.tighten(root, location+"#", doc)
	return root, nil
}

// tighten records each subschema, and makes the validator report two things
// that it would let through: keys that an object does not list, and integers
// too large to decode.
func (s *schema) tighten(v any, location string, doc *document) {
	if list, ok := v.([]any); ok {
		for i, item := range list {
			s.tighten(item, location+"/"+strconv.Itoa(i), doc)
		}
	}
	object, ok := v.(map[string]any)
	if !ok {
		return
	}
	for key, member := range object {
		if key != "if" && key != "not" { // these ask questions, which must not change
			s.tighten(member, Member(location, key), doc)
		}
	}

	p := part{document: doc, choices: map[string][]any{}}
	p.title, _ = object["title"].(string)
	p.message, _ = object["errorMessage"].(string)
	properties, _ := object["properties"].(map[string]any)
	p.keys = slices.Sorted(maps.Keys(properties))
	types, isList := object["type"].([]any)
	if !isList {
		types = []any{object["type"]}
	}
	if slices.Contains(types, "object") && properties != nil {
		p.lenient = setDefault(object, "additionalProperties", false)
	}
	if slices.Contains(types, "integer") {
		setDefault(object, "maximum", json.Number(strconv.Itoa(maxInteger)))
	}
	for _, key := range p.keys {
		property, _ := properties[key].(map[string]any)
		p.choices[key], _ = property["enum"].([]any)
		if p.title != "" && !slices.Contains(doc.homes[key], p.title) {
			doc.homes[key] = append(doc.homes[key], p.title)
			slices.Sort(doc.homes[key])
		}
	}
	s.parts[location] = p
}

func setDefault(object map[string]any, key string, value any) bool {
	_, has := object[key]
	if !has {
		object[key] = value
	}
	return !has
}

func (s *schema) part(location string) part {
	if plain, err := url.PathUnescape(location); err == nil {
		location = plain
	}
	return s.parts[location]
}

// advise says what to do about a key that the object does not have.
func (p part) advise(key string) string {
	for _, advice := range p.document.Advice {
		if slices.Contains(advice.In, p.title) && slices.Contains(advice.Keys, key) {
			return advice.Say
		}
	}
	if homes := p.document.homes[key]; len(homes) > 0 && len(homes) <= 4 {
		return "it belongs in " + either(homes)
	}
	if near := Nearest(key, p.keys); near != "" {
		return "did you mean " + quote(near) + "?"
	}
	return "the valid keys are " + strings.Join(p.keys, ", ")
}

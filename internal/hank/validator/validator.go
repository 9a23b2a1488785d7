// Package validator is the one place that sets up the JSON Schema library. Left
// alone, the library reads files that a schema names, and panics on some numbers.
package validator

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Options say how a schema is read. The zero value reads nothing outside it.
type Options struct {
	// Load returns a schema that this one refers to. With nil, such a reference
	// is a *jsonschema.LoadURLError.
	Load func(location string) (any, error)
	// AssertFormats makes "format" a rule, and not only a note.
	AssertFormats bool
	// Regexps compiles patterns. With nil they have Go's syntax.
	Regexps jsonschema.RegexpEngine
}

type loader func(location string) (any, error)

func (load loader) Load(location string) (any, error) {
	if load == nil {
		return nil, errors.New("nothing is fetched; put the definition under $defs")
	}
	return load(location)
}

// Compile compiles a decoded schema, which its own references know by location.
// One that breaks the rules of JSON Schema gives a *jsonschema.ValidationError.
func Compile(location string, schema any, opts Options) (*jsonschema.Schema, error) {
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(loader(opts.Load))
	if opts.AssertFormats {
		compiler.AssertFormat()
	}
	if opts.Regexps != nil {
		compiler.UseRegexpEngine(opts.Regexps)
	}
	if err := compiler.AddResource(location, schema); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(location)
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		return nil, invalid.Err
	}
	return compiled, err
}

// Decode turns strict JSON into a value that is safe to compile or to validate.
func Decode(data []byte) (any, error) {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if hasHugeNumber(value) {
		return nil, errors.New("it holds a number whose exponent is too large to check")
	}
	return value, nil
}

// Validate checks strict JSON. If it breaks the schema, the error is a *jsonschema.ValidationError.
func Validate(schema *jsonschema.Schema, data []byte) error {
	value, err := Decode(data)
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

var hugeExponent = regexp.MustCompile(`[eE][+-]?0*[1-9][0-9]{3}`)

// hasHugeNumber finds what the library's exact arithmetic would panic on.
func hasHugeNumber(value any) bool {
	switch v := value.(type) {
	case json.Number:
		return hugeExponent.MatchString(string(v))
	case []any:
		return slices.ContainsFunc(v, hasHugeNumber)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(v)), hasHugeNumber)
	}
	return false
}

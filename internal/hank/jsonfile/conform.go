package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

const (
	maxReasons = 20
	userSchema = "hank:///schema.json"
)

// CheckSchema says why a user's JSON Schema cannot be used, or returns nil.
func CheckSchema(schema []byte) error {
	_, err := compileUsers(schema)
	return err
}

// Conform returns the reasons why a document does not conform to a user's JSON
// Schema, and none if it does. Programs will read the document, so it must be
// strict JSON; the schema may be in any form that Parse accepts.
func Conform(schema, document []byte) []string {
	compiled, err := compileUsers(schema)
	if err != nil {
		return []string{"the schema cannot be used: " + err.Error()}
	}
	value, err := strictValue(document)
	if err != nil {
		return []string{err.Error()}
	}
	top, failed := errors.AsType[failure](compiled.Validate(value))
	if !failed {
		return nil
	}
	all := reasons(top)
	if len(all) > maxReasons {
		return append(all[:maxReasons], fmt.Sprintf("and %d more", len(all)-maxReasons))
	}
	return all
}

func strictValue(document []byte) (any, error) {
	document = bytes.TrimPrefix(document, []byte("\uFEFF"))
	if len(bytes.TrimSpace(document)) == 0 {
		return nil, errors.New("it is empty, which is not valid JSON")
	}
	if fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(document, new(json.RawMessage))); ok {
		at := start.after(string(document[:max(fault.Offset-1, 0)]))
		return nil, fmt.Errorf("it is not valid JSON: line %d, column %d: %w", at.line, at.column, fault)
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(document))
	if err == nil && hasHugeNumber(value) {
		return nil, errors.New("it holds a number whose exponent is too large to check")
	}
	return value, err
}

var hugeExponent = regexp.MustCompile(`[eE][+-]?0*[1-9][0-9]{3}`)

// hasHugeNumber finds what the validator's exact arithmetic would panic on.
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

// noLoader keeps a schema from reading other files or the network.
type noLoader struct{}

func (noLoader) Load(string) (any, error) { return nil, errors.ErrUnsupported }

func compileUsers(schema []byte) (*jsonschema.Schema, error) {
	file, findings := Parse("", schema)
	if len(findings) > 0 {
		return nil, errors.New(strings.TrimPrefix(findings[0].String(), ":"))
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(noLoader{})
	if err := compiler.AddResource(userSchema, file.root.value()); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(userSchema)
	if outside, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return nil, fmt.Errorf("it refers to %s, and nothing outside the file is read; move that into $defs",
			quote(strings.TrimPrefix(outside.URL, "hank:///")))
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if top, ok := errors.AsType[failure](invalid.Err); ok {
			return nil, errors.New(reasons(top)[0])
		}
	}
	if err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), userSchema, ""))
	}
	return compiled, nil
}

// reasons words each failure under e as "path: what is wrong", in the order of the paths.
func reasons(e failure) []string {
	printer := message.NewPrinter(language.English)
	leaves := new(schema).leaves(e)
	slices.SortStableFunc(leaves, func(a, b failure) int {
		return slices.CompareFunc(a.InstanceLocation, b.InstanceLocation, compareTokens)
	})
	all := make([]string, len(leaves))
	for i, leaf := range leaves {
		text := leaf.ErrorKind.LocalizedString(printer)
		if _, ok := leaf.ErrorKind.(*kind.FalseSchema); ok {
			text = "nothing is allowed here"
		}
		if short := fmt.Sprintf("%.300s", text); short != text {
			text = short + "…"
		}
		all[i] = Finding{Path: fieldPath(leaf.InstanceLocation), Message: text}.String()
	}
	return slices.Compact(all)
}

// compareTokens puts item 2 before item 10.
func compareTokens(a, b string) int {
	if len(a) != len(b) && indexLike.MatchString(a) && indexLike.MatchString(b) {
		return len(a) - len(b)
	}
	return strings.Compare(a, b)
}

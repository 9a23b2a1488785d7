package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/hankloom/hankloom/internal/hank/validator"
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
	document = bytes.TrimPrefix(document, []byte("\uFEFF"))
	if err := checkStrictJSON(document); err != nil {
		return []string{err.Error()}
	}
	err = validator.Validate(compiled, document)
	if err == nil {
		return nil
	}
	top, ok := errors.AsType[failure](err)
	if !ok {
		return []string{err.Error()}
	}
	all := reasons(top)
	if len(all) > maxReasons {
		return append(all[:maxReasons], fmt.Sprintf("and %d more", len(all)-maxReasons))
	}
	return all
}

func checkStrictJSON(document []byte) error {
	if len(bytes.TrimSpace(document)) == 0 {
		return errors.New("it is empty, which is not valid JSON")
	}
	err := json.Unmarshal(document, new(json.RawMessage))
	if fault, ok := errors.AsType[*json.SyntaxError](err); ok {
		at := start.after(string(document[:max(fault.Offset-1, 0)]))
		return fmt.Errorf("it is not valid JSON: line %d, column %d: %w", at.line, at.column, fault)
	}
	return err
}

func compileUsers(schema []byte) (*jsonschema.Schema, error) {
	file, findings := Parse("", schema)
	if len(findings) > 0 {
		return nil, errors.New(strings.TrimPrefix(findings[0].String(), ":"))
	}
	compiled, err := validator.Compile(userSchema, file.root.value(), validator.Options{})
	if outside, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return nil, fmt.Errorf("it refers to %s, and nothing outside the file is read; move that into $defs",
			quote(strings.TrimPrefix(outside.URL, "hank:///")))
	}
	if top, ok := errors.AsType[failure](err); ok {
		return nil, errors.New(reasons(top)[0])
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

package jsonfile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// maxFindings keeps a file of the wrong sort from flooding the terminal.
const maxFindings = 200

type failure = *jsonschema.ValidationError

// Check validates the file against an embedded schema, and drops from it each
// value that is unknown or wrong, so that the rest can be decoded and checked.
//
// An unknown key is an error in an object with "additionalProperties": false,
// and a warning in one that lists properties and is silent about the rest.
func (f *File) Check(schemaName string) Findings {
	s, err := loadSchema(schemaName)
	if err != nil {
		return Findings{f.Errorf("", "cannot check the file: %v", err)}
	}
	return f.check(s)
}

func (f *File) check(s *schema) Findings {
	top, failed := errors.AsType[failure](s.compiled.Validate(f.root.value()))
	if !failed {
		return nil
	}
	var findings Findings
	for _, leaf := range s.leaves(top) {
		findings = append(findings, f.explain(leaf, s.part(leaf.SchemaURL))...)
	}
	findings.Sort()
	findings = slices.Compact(findings)
	if len(findings) <= maxFindings {
		return findings
	}
	rest := findings[maxFindings:]
	more := rest[0]
	if errs := rest.Errors(); len(errs) > 0 {
		more = errs[0]
	}
	more.Message += fmt.Sprintf(" (%d more findings are not shown)", len(rest)-1)
	return append(findings[:maxFindings], more)
}

// leaves returns the failures that are worth telling, without the wrappers
// around them and the alternatives that the writer did not mean.
func (s *schema) leaves(e failure) []failure {
	switch e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		var leaves []failure
		for _, cause := range e.Causes {
			leaves = append(leaves, s.leaves(cause)...)
		}
		return leaves
	case *kind.AnyOf, *kind.OneOf:
		if len(e.Causes) > 0 && s.part(e.SchemaURL).message == "" {
			return s.likeliest(e)
		}
	}
	return []failure{e}
}

// likeliest returns the failures of the alternative that the value is closest to.
func (s *schema) likeliest(e failure) []failure {
	var best []failure
	var types []string
	for _, branch := range e.Causes {
		leaves := s.leaves(branch)
		if wrong, ok := leaves[0].ErrorKind.(*kind.Type); ok && len(leaves[0].InstanceLocation) == len(e.InstanceLocation) {
			types = append(types, wrong.Want...)
		} else if best == nil || s.distance(leaves) < s.distance(best) {
			best = leaves
		}
	}
	if best == nil {
		return []failure{{SchemaURL: e.SchemaURL, InstanceLocation: e.InstanceLocation, ErrorKind: &kind.Type{Want: types}}}
	}
	return best
}

func (s *schema) distance(leaves []failure) int {
	distance := 0
	for _, leaf := range leaves {
		switch leaf.ErrorKind.(type) {
		case *kind.Const: // the tag of another alternative
			distance += 100
		case *kind.AdditionalProperties:
			if !s.part(leaf.SchemaURL).lenient {
				distance++
			}
		default:
			distance++
		}
	}
	return distance
}

// explain words one failure, and drops the value that it condemns.
func (f *File) explain(e failure, p part) Findings {
	tokens := slices.Clip(e.InstanceLocation)
	n, _ := f.find(tokens)
	var findings Findings
	switch k := e.ErrorKind.(type) {
	case *kind.AdditionalProperties:
		for _, key := range k.Properties {
			member := n.members[key]
			member.dropped = true
			finding := f.errorAt(member.at, append(tokens, key), "")
			if p.lenient {
				finding.Severity = Warning
				finding.Message = fmt.Sprintf("the key %s is ignored here; %s", quote(key), p.advise(key))
			} else {
				finding.Message = fmt.Sprintf("unknown key %s; %s", quote(key), p.advise(key))
			}
			findings = append(findings, finding)
		}
	case *kind.Required:
		for _, key := range k.Missing {
			message := "the key " + quote(key) + " is required; add it"
			if choices := p.choices[key]; len(choices) > 0 {
				message += ", as " + either(show(choices...))
			}
			findings = append(findings, f.errorAt(n.at, append(tokens, key), message))
		}
	case *kind.AnyOf, *kind.OneOf:
		findings = Findings{f.errorAt(n.at, tokens, describe(e.ErrorKind, p, n))}
	default:
		findings = Findings{f.errorAt(n.at, tokens, describe(e.ErrorKind, p, n))}
		n.dropped = true
	}
	return findings
}

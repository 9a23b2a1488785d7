package shape

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/hankloom/hankloom/internal/hank/validator"
)

// conform does to a value what Zod's parse does, besides checking it: objects
// lose their undeclared keys and gain their defaults.
func conform(s *jsonschema.Schema, value json.RawMessage) json.RawMessage {
	if s == nil {
		return value
	}
	for _, choice := range s.AnyOf {
		if fitted := conform(choice, value); validator.Validate(choice, fitted) == nil {
			return fitted
		}
	}
	if members, ok := readObject(value); ok && (s.Properties != nil || s.AdditionalProperties != nil) {
		return encode(conformObject(s, members))
	}
	var items []json.RawMessage
	if json.Unmarshal(value, &items) != nil || len(items) == 0 {
		return value
	}
	for i, item := range items {
		if i < len(s.PrefixItems) {
			items[i] = conform(s.PrefixItems[i], item)
		} else {
			items[i] = conform(s.Items2020, item)
		}
	}
	return encode(items)
}

func conformObject(s *jsonschema.Schema, members object) (kept object) {
	for _, m := range members {
		if declared, ok := s.Properties[m.key]; ok {
			kept = append(kept, member{key: m.key, value: conform(declared, m.value)})
		} else if s.AdditionalProperties != nil { // a record, or strict, or passthrough
			others, _ := s.AdditionalProperties.(*jsonschema.Schema)
			kept = append(kept, member{key: m.key, value: conform(others, m.value)})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.Properties)) {
		if declared := s.Properties[key]; declared.Default != nil && kept.get(key) == nil {
			kept.set(key, conform(declared, encode(*declared.Default)))
		}
	}
	return kept
}

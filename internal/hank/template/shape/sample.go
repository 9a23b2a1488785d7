package shape

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/hankloom/hankloom/internal/hank/validator"
)

// Sample is a placeholder of the shape. It can miss what cannot be worked
// backwards, such as a pattern.
func (s *Shape) Sample() json.RawMessage {
	left := sampler(2000)
	value := left.sample(s.compiled, 0)
	if s.list {
		return encode([]json.RawMessage{value})
	}
	return value
}

// sampler counts down the values that a sample may still have.
type sampler int

// sparseDepth is where optional parts stop, so that a schema that refers to itself ends.
const sparseDepth = 4

var formatSamples = map[string]string{
	"email": "name@example.com", "uri": "https://example.com/", "uuid": "00000000-0000-4000-8000-000000000000",
	"date-time": "2000-01-01T00:00:00Z", "date": "2000-01-01", "time": "00:00:00Z", "ipv4": "192.0.2.1",
}

func (left *sampler) sample(s *jsonschema.Schema, depth int) json.RawMessage {
	*left--
	if s == nil || *left < 0 {
		return encode(nil)
	}
	choices := slices.Concat(s.AnyOf, s.OneOf, s.AllOf)
	switch {
	case s.Const != nil:
		return encode(*s.Const)
	case s.Enum != nil && len(s.Enum.Values) > 0:
		return encode(s.Enum.Values[0])
	case s.Default != nil:
		return encode(*s.Default)
	case len(s.Examples) > 0:
		return encode(s.Examples[0])
	case s.Ref != nil:
		return left.sample(s.Ref, depth+1)
	case len(choices) > 0 && s.Properties == nil:
		return left.sample(choices[0], depth+1)
	}
	is := func(kind string) bool { return s.Types != nil && slices.Contains(s.Types.ToStrings(), kind) }
	switch {
	case is("object") || s.Properties != nil:
		var members object
		for _, key := range slices.Concat(s.Required, slices.Sorted(maps.Keys(s.Properties))) {
			if members.get(key) == nil && (depth < sparseDepth || slices.Contains(s.Required, key)) {
				members.set(key, left.sample(s.Properties[key], depth+1))
			}
		}
		return encode(members)
	case is("array"):
		return left.list(s, depth)
	case is("integer"), is("number"):
		return encode(sampleNumber(s, is("integer")))
	case is("boolean"):
		return encode(false)
	case is("null") && !is("string"):
		return encode(nil)
	case s.Format != nil && formatSamples[s.Format.Name] != "":
		return encode(formatSamples[s.Format.Name])
	}
	const word = "rehearsal"
	n := clamp(len(word), s.MinLength, s.MaxLength)
	return encode(strings.Repeat(word, n/len(word)+1)[:n])
}

func (left *sampler) list(s *jsonschema.Schema, depth int) json.RawMessage {
	older, _ := s.Items.(*jsonschema.Schema) // before draft 2020
	items := []json.RawMessage{}
	wanted := len(s.PrefixItems)
	if depth < sparseDepth {
		wanted = max(wanted, 1)
	}
	for i := range clamp(wanted, s.MinItems, s.MaxItems) {
		of := cmp.Or(s.Items2020, older)
		if i < len(s.PrefixItems) {
			of = s.PrefixItems[i]
		}
		items = append(items, left.sample(of, depth+1))
		if *left < 0 {
			break
		}
	}
	return encode(items)
}

func clamp(n int, least, most *int) int {
	if least != nil {
		n = max(n, min(*least, 10_000))
	}
	if most != nil {
		n = min(n, *most)
	}
	return max(n, 0)
}

func sampleNumber(s *jsonschema.Schema, whole bool) float64 {
	value := func(r *big.Rat, otherwise float64) float64 {
		if r == nil {
			return otherwise
		}
		f, _ := r.Float64()
		return f
	}
	low := value(cmp.Or(s.ExclusiveMinimum, s.Minimum), 0)
	high := value(cmp.Or(s.ExclusiveMaximum, s.Maximum), 0)
	step := value(s.MultipleOf, 1)
	tries := []float64{1, 0, low, (math.Floor(low/step) + 1) * step, high, (math.Ceil(high/step) - 1) * step}
	if !whole {
		tries = append(tries, (low+high)/2)
	}
	for _, n := range tries {
		if validator.Validate(s, encode(n)) == nil {
			return n
		}
	}
	return 0
}

package shape

import (
	"regexp"
	"slices"

	"github.com/dop251/goja/ast"
)

// build reads z.name(...).
func (r *reader) build(c call) node {
	switch c.name {
	case "string", "number", "boolean", "null":
		return typed(c.name)
	case "any", "unknown":
		return node{optional: true}
	case "object":
		return r.extend(typed("object"), r.arg(c, 0))
	case "strictObject":
		return r.extend(typed("object"), r.arg(c, 0)).with("additionalProperties", false)
	case "array", "optional", "nullable":
		return r.method(r.schema(r.arg(c, 0)), call{at: c.at, name: c.name})
	case "enum":
		words := as[[]string](r, r.arg(c, 0), "a list of strings")
		if len(words) == 0 {
			r.fail(c.at, "z.enum() needs at least one value")
		}
		return typed("string").with("enum", distinct(words))
	case "literal":
		return node{}.with("const", r.literal(r.arg(c, 0)))
	case "union":
		return union(r.schemas(r.arg(c, 0))...)
	case "discriminatedUnion":
		return union(r.schemas(r.arg(c, 1))...)
	case "tuple":
		items := r.schemas(r.arg(c, 0))
		return typed("array").with("prefixItems", items).with("minItems", len(items)).with("maxItems", len(items))
	case "record":
		n := typed("object")
		n.kind = "record"
		if len(c.args) < 2 {
			return n.with("additionalProperties", r.schema(r.arg(c, 0)))
		}
		if keys := r.schema(c.args[0]); keys.kind != "string" || len(keys.keywords) > 1 {
			n = n.with("propertyNames", keys)
		}
		return n.with("additionalProperties", r.schema(c.args[1]))
	}
	r.fail(c.at, "Hankloom does not read z.%s(); %s", c.name, useJSONSchema)
	return node{}
}

func union(choices ...node) node {
	return node{optional: slices.ContainsFunc(choices, func(n node) bool { return n.optional })}.with("anyOf", choices)
}

func (r *reader) extend(n node, written ast.Expression) node {
	r.members(written, func(key string, value ast.Expression) {
		n.fields = slices.DeleteFunc(n.fields, func(f field) bool { return f.name == key })
		n.fields = append(n.fields, field{name: key, node: r.schema(value)})
	})
	return n
}

// bounds are the keywords that a method sets to its argument, by kind and name.
var bounds = map[string][]string{
	"string.min": {"minLength"}, "string.max": {"maxLength"}, "string.length": {"minLength", "maxLength"},
	"array.min": {"minItems"}, "array.max": {"maxItems"}, "array.length": {"minItems", "maxItems"},
	"number.min": {"minimum"}, "number.gte": {"minimum"}, "number.gt": {"exclusiveMinimum"},
	"number.max": {"maximum"}, "number.lte": {"maximum"}, "number.lt": {"exclusiveMaximum"},
	"number.multipleOf": {"multipleOf"}, "number.step": {"multipleOf"},
}

// settings are the methods that set a keyword to a fixed value.
var settings = map[string]member{
	"number.int":         {"type", encode("integer")},
	"number.finite":      {},
	"number.positive":    {"exclusiveMinimum", encode(0)},
	"number.nonnegative": {"minimum", encode(0)},
	"number.negative":    {"exclusiveMaximum", encode(0)},
	"number.nonpositive": {"maximum", encode(0)},
	"string.nonempty":    {"minLength", encode(1)},
	"string.email":       {"format", encode("email")},
	"string.url":         {"format", encode("uri")},
	"string.uuid":        {"format", encode("uuid")},
	"string.datetime":    {"format", encode("date-time")},
	"string.date":        {"format", encode("date")},
	"array.nonempty":     {"minItems", encode(1)},
	"object.strict":      {"additionalProperties", encode(false)},
	"object.passthrough": {"additionalProperties", encode(true)},
}

// method reads n.name(...).
func (r *reader) method(n node, c call) node {
	switch c.name {
	case "optional":
		n.optional = true
		return n
	case "nullable":
		return nullable(n)
	case "nullish":
		n.optional = true
		return nullable(n)
	case "default":
		n.optional = true
		return n.with("default", r.literal(r.arg(c, 0)))
	case "describe":
		return n.with("description", as[string](r, r.arg(c, 0), "a string"))
	case "array":
		return typed("array").with("items", n)
	case "or":
		return union(n, r.schema(r.arg(c, 0)))
	}
	name := n.kind + "." + c.name
	if keywords, ok := bounds[name]; ok {
		for _, keyword := range keywords {
			n = n.with(keyword, as[float64](r, r.arg(c, 0), "a number"))
		}
		return n
	}
	if setting, ok := settings[name]; ok {
		if setting.key == "" {
			return n
		}
		return n.with(setting.key, setting.value)
	}
	switch name {
	case "string.regex":
		if written, ok := r.arg(c, 0).(*ast.RegExpLiteral); ok && written.Flags == "" {
			return matching(n, written.Pattern)
		}
		r.fail(c.at, "regex() takes a /pattern/ with no flags")
	case "string.startsWith":
		return matching(n, "^"+regexp.QuoteMeta(as[string](r, r.arg(c, 0), "a string")))
	case "string.endsWith":
		return matching(n, regexp.QuoteMeta(as[string](r, r.arg(c, 0), "a string"))+"$")
	case "object.extend":
		return r.extend(n, r.arg(c, 0))
	case "object.partial":
		if len(c.args) > 0 {
			r.fail(c.at, "partial() is read only with no argument; mark the fields optional()")
		}
		for i := range n.fields {
			n.fields[i].optional = true
		}
	default:
		r.fail(c.at, "Hankloom does not read .%s() here; %s", c.name, useJSONSchema)
	}
	return n
}

// nullable keeps a default where the object around it looks for one.
func nullable(n node) node {
	either := union(n, typed("null"))
	if value := n.keywords.get("default"); value != nil {
		return either.with("default", value)
	}
	return either
}

// matching adds a pattern to any that n has.
func matching(n node, pattern string) node {
	if n.keywords.get("pattern") == nil {
		return n.with("pattern", pattern)
	}
	return n.with("allOf", []node{n}).with("pattern", pattern)
}

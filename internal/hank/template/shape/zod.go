package shape

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
	"github.com/dop251/goja/token"
)

const useJSONSchema = "use a simpler form, or write the schema as JSON Schema"

// node is a Zod schema.
type node struct {
	kind     string // JSON Schema's type, where there is one
	keywords object
	fields   []field // of an object
	optional bool
}

type field struct {
	name string
	node
}

func typed(kind string) node { return node{kind: kind, keywords: object{{"type", encode(kind)}}} }

func (n node) with(keyword string, value any) node {
	n.keywords = slices.Clone(n.keywords)
	n.keywords.set(keyword, value)
	return n
}

// MarshalJSON writes the node as JSON Schema.
func (n node) MarshalJSON() ([]byte, error) {
	if n.kind != "object" {
		return n.keywords.MarshalJSON()
	}
	var properties object
	required := []string{}
	for _, f := range n.fields {
		properties.set(f.name, f.node)
		if !f.optional {
			required = append(required, f.name)
		}
	}
	return n.with("properties", properties).with("required", required).keywords.MarshalJSON()
}

// reader walks the syntax of a Zod expression. It keeps the first error and
// goes on with empty values, which nobody then uses.
type reader struct {
	text string
	err  error
}

func fromZod(text string) (json.RawMessage, error) {
	const one = "the schema must be JSON Schema, or one Zod expression such as z.object({...}), with no imports, exports or types"
	program, err := parser.ParseFile(nil, "", text, 0, parser.WithDisableSourceMaps)
	if list, ok := errors.AsType[parser.ErrorList](err); ok && len(list) > 0 {
		return nil, fmt.Errorf("line %d: %s; %s", list[0].File.Position(list[0].Offset).Line, list[0].Message, one)
	}
	if err != nil || len(program.Body) != 1 {
		return nil, errors.New(one)
	}
	statement, ok := program.Body[0].(*ast.ExpressionStatement)
	if !ok {
		return nil, errors.New(one)
	}
	r := &reader{text: text}
	n := r.schema(statement.Expression)
	return encode(n), r.err
}

func (r *reader) fail(at ast.Node, format string, args ...any) {
	if r.err == nil {
		before := r.text[:min(max(int(at.Idx0())-1, 0), len(r.text))]
		r.err = fmt.Errorf("line %d: %s", 1+strings.Count(before, "\n"), fmt.Sprintf(format, args...))
	}
}

// call is z.name(args), or .name(args) on a schema.
type call struct {
	at   ast.Node
	name string
	args []ast.Expression
}

func (r *reader) arg(c call, i int) ast.Expression {
	if i < len(c.args) {
		return c.args[i]
	}
	r.fail(c.at, "%s() lacks an argument", c.name)
	return &ast.NullLiteral{}
}

func (r *reader) schema(e ast.Expression) node {
	if called, ok := e.(*ast.CallExpression); ok {
		if dot, ok := called.Callee.(*ast.DotExpression); ok {
			c := call{at: &dot.Identifier, name: dot.Identifier.Name.String(), args: called.ArgumentList}
			if owner, ok := dot.Left.(*ast.Identifier); ok && owner.Name == "z" {
				return r.build(c)
			}
			return r.method(r.schema(dot.Left), c)
		}
	}
	r.fail(e, "%s is not a Zod form that Hankloom reads; %s", r.quote(e), useJSONSchema)
	return node{}
}

func (r *reader) quote(e ast.Node) string {
	start := int(e.Idx0()) - 1
	end := int(e.Idx1()) - 1
	if start < 0 || end < start || end > len(r.text) {
		return "this"
	}
	return fmt.Sprintf("%.40q", r.text[start:end])
}

func (r *reader) items(e ast.Expression) []ast.Expression {
	list, ok := e.(*ast.ArrayLiteral)
	if !ok || slices.Contains(list.Value, nil) {
		r.fail(e, "%s must be a list, written out", r.quote(e))
		return nil
	}
	return list.Value
}

func (r *reader) schemas(e ast.Expression) []node {
	var nodes []node
	for _, item := range r.items(e) {
		nodes = append(nodes, r.schema(item))
	}
	return nodes
}

func (r *reader) members(e ast.Expression, each func(key string, value ast.Expression)) {
	written, ok := e.(*ast.ObjectLiteral)
	if !ok {
		r.fail(e, "%s must be an object, written out", r.quote(e))
		return
	}
	for _, p := range written.Value {
		if keyed, ok := p.(*ast.PropertyKeyed); ok && !keyed.Computed {
			if key, ok := keyed.Key.(*ast.StringLiteral); ok {
				each(key.Value.String(), keyed.Value)
				continue
			}
		}
		r.fail(p, "%s must be a plain key with a value", r.quote(p))
	}
}

// literal reads a value that is written out.
func (r *reader) literal(e ast.Expression) json.RawMessage {
	switch e := e.(type) {
	case *ast.NullLiteral:
		return encode(nil)
	case *ast.BooleanLiteral:
		return encode(e.Value)
	case *ast.StringLiteral:
		return encode(e.Value.String())
	case *ast.NumberLiteral:
		if f, ok := e.Value.(float64); !ok || !math.IsInf(f, 0) {
			return encode(e.Value)
		}
	case *ast.TemplateLiteral:
		if e.Tag == nil && len(e.Elements) == 1 {
			return encode(e.Elements[0].Parsed.String())
		}
	case *ast.UnaryExpression:
		if e.Operator == token.MINUS {
			return encode(-as[float64](r, e.Operand, "a number"))
		}
	case *ast.BinaryExpression:
		if e.Operator == token.PLUS {
			return encode(as[string](r, e.Left, "a string") + as[string](r, e.Right, "a string"))
		}
	case *ast.ArrayLiteral:
		items := []json.RawMessage{}
		for _, item := range r.items(e) {
			items = append(items, r.literal(item))
		}
		return encode(items)
	case *ast.ObjectLiteral:
		var o object
		r.members(e, func(key string, value ast.Expression) { o.set(key, r.literal(value)) })
		return encode(o)
	}
	r.fail(e, "%s must be a plain value, since the schema is read and not run", r.quote(e))
	return encode(nil)
}

func as[T any](r *reader, e ast.Expression, what string) (value T) {
	if text := r.literal(e); string(text) == "null" || json.Unmarshal(text, &value) != nil {
		r.fail(e, "%s must be %s", r.quote(e), what)
	}
	return value
}

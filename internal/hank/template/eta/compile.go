// Package eta renders templates in the syntax of Eta 3.5, with HTML escaping off.
package eta

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
)

const (
	// maxCode keeps the parser, which recurses, within a goroutine's stack.
	maxCode    = 128 << 10
	scriptName = "template"
)

// Template is a template as a JavaScript function.
type Template struct {
	Script string
	Texts  []string // what stands between the tags
	Lines  []int    // for each line of Script, the template's
	Tags   int
}

// Error is a fault in a template.
type Error struct {
	Line    int // from 1; 0 is unknown
	Message string
	// Runaway is set when the template was stopped for its time or memory.
	Runaway bool
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Message)
}

var (
	opening = regexp.MustCompile(`^<%([-_]?)\s*([=~]?)`)
	// Strings and block comments are passed over whole, so a %> in one closes nothing.
	closing = regexp.MustCompile(`(?s)'(?:\\.|[^\n'\\])*'|"(?:\\.|[^\n"\\])*"|` + "`(?:\\\\.|[^`\\\\])*`" + `|/\*.*?\*/|([-_]?)%>`)
)

// A source map would be read from any file that the code names.
var noSourceMaps parser.Option = parser.WithDisableSourceMaps

// Compile checks a template and runs none of it. Its error is an *Error.
func Compile(text string) (*Template, error) {
	c := compiler{line: 1}
	c.emit("(function (it, __text) { const __eta = {res: ''};")
	trim := "none" // the mark that ended the last tag; there has been none
	for {
		start := strings.Index(text, "<%")
		if start < 0 {
			c.literal(text, trim, "")
			break
		}
		open := opening.FindStringSubmatch(text[start:])
		c.literal(text[:start], trim, open[1])
		body := text[start+len(open[0]):]
		code, mark, ok := cutTag(body)
		if !ok {
			return nil, &Error{Line: c.line, Message: "this <% is never closed; add %>"}
		}
		c.Tags++
		c.line += strings.Count(open[0], "\n")
		c.size += len(code) + len(open[0])
		if c.size > maxCode {
			return nil, &Error{Line: c.line, Message: "the template has more than 128 KiB of JavaScript; shorten it"}
		}
		if open[2] == "" {
			c.emit(code)
		} else {
			c.emit("__eta.res += " + code)
			c.emit(";")
		}
		text = body[len(code)+len(mark)+len("%>"):]
		trim = mark
	}
	c.emit("return __eta.res })")
	c.Script = c.script.String()
	if _, err := c.program(); err != nil {
		return nil, err
	}
	return &c.Template, nil
}

// cutTag returns a tag's code, and the - or _ before its %>.
func cutTag(body string) (code, mark string, ok bool) {
	at := 0
	for {
		found := closing.FindStringSubmatchIndex(body[at:])
		if found == nil {
			return "", "", false
		}
		if found[2] >= 0 {
			return body[:at+found[0]], body[at+found[2] : at+found[3]], true
		}
		at += found[1]
	}
}

type compiler struct {
	Template
	script     strings.Builder
	line, size int
}

func (c *compiler) emit(code string) {
	c.script.WriteString(code + "\n")
	for range strings.Count(code, "\n") {
		c.Lines = append(c.Lines, c.line)
		c.line++
	}
	c.Lines = append(c.Lines, c.line)
}

// literal adds text, trimmed as the marks of the tags on its two sides ask.
func (c *compiler) literal(text, before, after string) {
	lines := strings.Count(text, "\n")
	switch before {
	case "_":
		text = strings.TrimLeftFunc(text, unicode.IsSpace)
	case "", "-":
		text = strings.TrimPrefix(strings.TrimPrefix(text, "\r"), "\n")
	}
	switch after {
	case "_":
		text = strings.TrimRightFunc(text, unicode.IsSpace)
	case "-":
		text = strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r")
	}
	if text != "" { // a statement here would part a "}" from its "else"
		c.emit(fmt.Sprintf("__eta.res += __text[%d];", len(c.Texts)))
		c.Texts = append(c.Texts, text)
	}
	c.line += lines
}

func (t *Template) program() (*goja.Program, *Error) {
	tree, err := parser.ParseFile(nil, scriptName, t.Script, 0, noSourceMaps)
	if list, ok := errors.AsType[parser.ErrorList](err); ok && len(list) > 0 {
		return nil, t.syntaxError(list[0].File.Position(list[0].Offset).Line, list[0].Message)
	}
	if err != nil {
		return nil, t.syntaxError(0, err.Error())
	}
	if _, ok := tree.Body[0].(*ast.ExpressionStatement); !ok || len(tree.Body) > 1 {
		return nil, &Error{Message: "the template closes a bracket that it never opened; remove it"}
	}
	program, err := goja.CompileAST(tree, false)
	if fault, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok && fault.File != nil {
		return nil, t.syntaxError(fault.File.Position(fault.Offset).Line, fault.Message)
	}
	if err != nil {
		return nil, t.syntaxError(0, err.Error())
	}
	return program, nil
}

func (t *Template) syntaxError(scriptLine int, message string) *Error {
	if scriptLine >= len(t.Lines) {
		return &Error{Message: "the template's brackets do not pair up; look for a missing or extra <% } %>"}
	}
	return &Error{Line: t.lineOf(scriptLine), Message: "this is not valid JavaScript: " + message}
}

func (t *Template) lineOf(scriptLine int) int {
	if scriptLine < 1 || scriptLine > len(t.Lines) {
		return 0
	}
	return t.Lines[scriptLine-1]
}

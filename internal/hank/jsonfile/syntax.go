package jsonfile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tailscale/hujson"
)

const (
	maxDepth    = 64
	maxValues   = 500_000 // a parsed value takes a hundred times the bytes of a short one
	curlyQuotes = "“”„‟‘’‚«»"
)

type syntaxFault struct {
	offset  int
	message string
}

func parseSyntax(text string) (hujson.Value, *syntaxFault) {
	unclosed, fault := scan(text)
	if fault != nil {
		return hujson.Value{}, fault
	}
	// The parser wants a line comment to end in a newline, even the last.
	value, err := hujson.Parse([]byte(text + "\n"))
	switch {
	case err == nil:
		return value, nil
	case !errors.Is(err, io.ErrUnexpectedEOF):
		offset := min(errorOffset(text, err), len(text))
		return value, explainSyntax(text, offset, errors.Unwrap(err).Error())
	case unclosed < 0:
		return value, &syntaxFault{0, "the file is empty, or has only comments; write a JSON object in it"}
	case text[unclosed] == '"':
		return value, explainString(text, unclosed)
	case text[unclosed] == '/':
		return value, &syntaxFault{unclosed, "this comment is never closed; end it with */"}
	}
	return value, &syntaxFault{unclosed, fmt.Sprintf("the file ends before this %c is closed; is its end cut off?", text[unclosed])}
}

// scan holds the text to the limits before the parser, which recurses, sees it.
// It returns where the innermost thing that is never closed begins, or -1.
func scan(text string) (unclosed int, fault *syntaxFault) {
	open := []int{-1}
	values := 0
	for i := 0; i < len(text); i++ {
		skip := 0
		c := text[i]
		switch {
		case c == '"':
			skip = closingQuote(text[i:])
		case strings.HasPrefix(text[i:], "//"):
			line, _, _ := strings.Cut(text[i:], "\n")
			skip = len(line)
		case strings.HasPrefix(text[i:], "/*"):
			skip = strings.Index(text[i+2:], "*/")
			if skip >= 0 {
				skip += len("/**")
			}
		case c == '{' || c == '[':
			values++
			open = append(open, i)
		case (c == '}' || c == ']') && len(open) > 1:
			open = open[:len(open)-1]
		case c == ',':
			values++
		}
		switch {
		case skip < 0:
			return i, nil
		case len(open)-1 > maxDepth:
			return i, &syntaxFault{i, fmt.Sprintf("the nesting here passes the limit of %d levels", maxDepth)}
		case values > maxValues:
			return i, &syntaxFault{i, "the file passes the limit of 500,000 values here"}
		}
		i += skip
	}
	return open[len(open)-1], nil
}

func closingQuote(text string) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return -1
}

// errorOffset recovers the place that the parser gives only as words.
func errorOffset(text string, err error) int {
	var line, column, offset int
	if _, err := fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column); err != nil {
		return 0
	}
	for range line - 1 {
		offset += strings.IndexByte(text[offset:], '\n') + 1
	}
	return offset + column - 1
}

var (
	bareWord  = regexp.MustCompile(`^[\pL\pN_$+.-]+`)
	soundText = regexp.MustCompile(`^(?:[^\\"\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*`)
)

func explainSyntax(text string, offset int, reason string) *syntaxFault {
	r, _ := utf8.DecodeRuneInString(text[offset:])
	word := bareWord.FindString(text[offset:])
	var message string
	switch {
	case r == '"' && strings.HasPrefix(reason, "invalid literal"):
		return explainString(text, offset)
	case strings.ContainsRune(curlyQuotes, r):
		message = fmt.Sprintf(`%c is a curly quote, as word processors write; use straight double quotes (")`, r)
	case r == '\'':
		message = `JSON has no single quotes; use double quotes (")`
	case r == '`':
		message = `JSON has no backticks; remove any Markdown fence, and put strings in double quotes (")`
	case r == '#':
		message = "a comment starts with //, not with #"
	case !unicode.IsPrint(r):
		message = fmt.Sprintf("invisible character %U, perhaps from copying and pasting; delete it or type a plain space", r)
	case strings.Contains(reason, "after top-level"):
		message = "there is more text after the JSON ends; look for a closing bracket too many, or remove the text"
	case strings.Contains(reason, "after object name"):
		message = "a colon (:) must follow the key"
	case strings.Contains(reason, "expecting") && (r == '}' || r == ']'):
		message = fmt.Sprintf("this %c does not match the bracket that is open; one is missing before it", r)
	case strings.Contains(reason, "expecting"):
		message = `a comma is missing before this, or a quote inside a string needs a backslash (\")`
	case strings.Contains(reason, "start of object name"):
		message = `expected a key in double quotes ("); a number with a comma in it also causes this`
	case word != "" && strings.ContainsRune("0123456789+-.", r):
		message = quote(word) + " is not a JSON number; write it like 12 or 0.5, with no unit, or put it in double quotes"
	case word != "":
		message = quote(word) + " is not JSON; keys and strings go in double quotes, and true and false are in lower case"
	case r == ',' || r == '}' || r == ']':
		message = fmt.Sprintf("a value is missing before this %c, or it is one too many", r)
	default:
		message = fmt.Sprintf("%q cannot start a JSON value; strings go in double quotes", r)
	}
	return &syntaxFault{offset, message}
}

// explainString finds what is wrong with the string that opens at the offset.
func explainString(text string, offset int) *syntaxFault {
	good := soundText.FindString(text[offset+1:])
	at := offset + 1 + len(good)
	switch {
	case at < len(text) && text[at] == '\\':
		return &syntaxFault{at, `this backslash starts no JSON escape; write \\ for a backslash, and / in paths`}
	case at < len(text) && text[at] != '\n':
		return &syntaxFault{at, fmt.Sprintf(`a string cannot hold the control character %q; write \u%04x`, text[at], text[at])}
	case strings.ContainsAny(good, curlyQuotes):
		return &syntaxFault{offset, `this string is not closed on its line; ` +
			`a curly quote does not close it, so use a straight one (")`}
	}
	return &syntaxFault{offset, `this string is not closed on its line; add the closing quote, or write \n for a line break`}
}

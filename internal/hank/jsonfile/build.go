package jsonfile

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
)

// maxInteger is the last whole number that every JSON reader holds exactly.
const maxInteger = 1<<53 - 1

// builder turns a syntax tree into nodes. It counts lines as it goes, so the
// text is read once however many findings there are.
type builder struct {
	file     *File
	text     string
	offset   int
	at       position
	findings Findings
}

func (b *builder) advance(offset int) position {
	b.at = b.at.after(b.text[b.offset:offset])
	b.offset = offset
	return b.at
}

func (b *builder) fail(at position, tokens []string, message string) {
	if len(b.findings) < maxFindings {
		b.findings = append(b.findings, b.file.errorAt(at, tokens, message))
	}
}

func (b *builder) build(v hujson.Value, at position, tokens []string) *node {
	n := &node{at: at}
	switch value := v.Value.(type) {
	case *hujson.Object:
		n.members = make(map[string]*node, len(value.Members))
		for _, member := range value.Members {
			key := member.Name.Value.(hujson.Literal).String()
			keyAt := b.advance(member.Name.StartOffset)
			if first := n.members[key]; first != nil {
				b.fail(keyAt, append(tokens, key), fmt.Sprintf("duplicate key, first on line %d; keep only one", first.at.line))
			}
			n.members[key] = b.build(member.Value, keyAt, append(tokens, key))
		}
	case *hujson.Array:
		n.items = make([]*node, len(value.Elements))
		for i, item := range value.Elements {
			n.items[i] = b.build(item, b.advance(item.StartOffset), append(tokens, strconv.Itoa(i)))
		}
	case hujson.Literal:
		switch value.Kind() {
		case '"':
			n.scalar = value.String()
		case 't', 'f':
			n.scalar = value.Bool()
		case '0':
			number, ok := plainNumber(string(value))
			if !ok {
				b.fail(at, tokens, "this number is too large to hold; write a smaller one")
			}
			n.scalar = number
		}
	}
	return n
}

// plainNumber respells a number so that 3.0 and 1e3 decode into integers, and
// so that the validator's exact arithmetic never meets a huge exponent.
func plainNumber(literal string) (json.Number, bool) {
	x, err := strconv.ParseFloat(literal, 64)
	switch {
	case err != nil:
		return "1", false // a stand-in that seldom draws a second error
	case x == math.Trunc(x) && math.Abs(x) <= maxInteger:
		return json.Number(strconv.FormatInt(int64(x), 10)), true
	case !strings.ContainsAny(literal, ".eE"):
		return json.Number(literal), true
	}
	return json.Number(strconv.FormatFloat(x, 'g', -1, 64)), true
}

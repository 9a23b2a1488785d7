package tools

import (
	"fmt"
	"strings"
)

const (
	maxOutput = 50_000 // bytes in one result, give or take a note
	maxLine   = 2000   // bytes of one line of a file
)

// page is one screenful of a list that may have no end.
type page struct {
	skip, limit int
	shown       int
	more        bool
	text        strings.Builder
}

// newPage falls back to the usual limit when the model gave none.
func newPage(skip, limit, usual int) *page {
	if limit <= 0 {
		limit = usual
	}
	return &page{skip: max(skip, 0), limit: limit}
}

// add reports whether there is room for more.
func (p *page) add(line string) bool {
	if p.skip > 0 {
		p.skip--
		return true
	}
	if p.shown == p.limit || p.text.Len()+len(line) > maxOutput {
		p.more = true
		return false
	}
	p.shown++
	p.text.WriteString(line)
	p.text.WriteByte('\n')
	return true
}

// render ends a page that began at offset with the way to the next one.
func (p *page) render(offset int, whenEmpty string) string {
	switch {
	case p.more:
		return fmt.Sprintf("%s[More follows; go on with offset=%d.]", &p.text, max(offset, 0)+p.shown)
	case p.shown == 0:
		return whenEmpty
	}
	return p.text.String()
}

func clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return s[:limit] + "…"
}

func numbered(n int, line string) string { return fmt.Sprintf("%6d\t%s", n, line) }

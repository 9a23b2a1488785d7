// Package lines merges the changes that several sides made to one text, by line.
package lines

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// MaxSize is the size of the largest file that is merged by line, which takes it whole.
const MaxSize = 64 << 20

// IsText reports whether content can be merged by line. It may be in any encoding that has no zero bytes.
func IsText(content []byte) bool { return len(content) <= MaxSize && bytes.IndexByte(content, 0) < 0 }

// Clash names two sides whose changes meet. Sides are counted from 0, as they were added.
type Clash struct{ First, Second int }

// Merger gathers the sides' changes. It keeps only what each one changed.
type Merger struct {
	base  []string
	union bool
	sides int
	hunks []hunk
}

// New returns a merger for which changes to the same or neighbouring lines clash, as they do in git.
func New(base []byte) *Merger { return &Merger{base: split(base, false)} }

// NewUnion returns a merger that has no clashes: where sides disagree, it keeps
// every side's lines in turn. It ends a last line that has no end.
func NewUnion(base []byte) *Merger { return &Merger{base: split(base, true), union: true} }

// Add takes the next side's text.
func (m *Merger) Add(text []byte) {
	for _, h := range compare(m.base, split(text, m.union)) {
		h.side = m.sides
		m.hunks = append(m.hunks, h)
	}
	m.sides++
}

// Result returns the merged text, or the first clash. A change that several sides made alike counts once.
func (m *Merger) Result() ([]byte, *Clash) {
	slices.SortStableFunc(m.hunks, func(a, b hunk) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var merged bytes.Buffer
	done := 0
	for rest := m.hunks; len(rest) > 0; {
		r := m.firstRegion(rest)
		rest = rest[len(r.hunks):]
		text, clash := m.settle(r)
		if clash != nil {
			return nil, clash
		}
		merged.WriteString(m.between(done, r.start))
		merged.WriteString(text)
		done = r.end
	}
	merged.WriteString(m.between(done, len(m.base)))
	return merged.Bytes(), nil
}

// region is a run of the base's lines, with all the hunks that meet there.
type region struct {
	start, end int
	hunks      []hunk
}

func (m *Merger) firstRegion(sorted []hunk) region {
	r := region{start: sorted[0].start, end: sorted[0].end, hunks: sorted[:1]}
	for i, h := range sorted[1:] {
		bothInsert := h.start == h.end && r.start == r.end
		meets := h.start < r.end || h.start == r.end && (bothInsert || !m.union)
		if !meets {
			break
		}
		r.end = max(r.end, h.end)
		r.hunks = sorted[:i+2]
	}
	return r
}

// settle returns what takes a region's place.
func (m *Merger) settle(r region) (string, *Clash) {
	hunks := slices.Clone(r.hunks)
	slices.SortStableFunc(hunks, func(a, b hunk) int { return a.side - b.side })
	var first string
	for rest := hunks; len(rest) > 0; {
		side := rest[0].side
		count := 1
		for count < len(rest) && rest[count].side == side {
			count++
		}
		text := m.rewritten(r, rest[:count])
		rest = rest[count:]
		switch {
		case side == hunks[0].side:
			first = text
		case text == first:
		case m.union:
			return allAdded(hunks), nil
		default:
			return "", &Clash{First: hunks[0].side, Second: side}
		}
	}
	return first, nil
}

// rewritten is a region as the side that made the hunks has it.
func (m *Merger) rewritten(r region, hunks []hunk) string {
	var text strings.Builder
	done := r.start
	for _, h := range hunks {
		text.WriteString(m.between(done, h.start))
		text.WriteString(h.added)
		done = h.end
	}
	text.WriteString(m.between(done, r.end))
	return text.String()
}

func allAdded(hunks []hunk) string {
	var text strings.Builder
	for _, h := range hunks {
		text.WriteString(h.added)
	}
	return text.String()
}

func (m *Merger) between(start, end int) string { return strings.Join(m.base[start:end], "") }

func split(text []byte, endLast bool) []string {
	all := slices.Collect(strings.Lines(string(text)))
	if last := len(all) - 1; endLast && last >= 0 && !strings.HasSuffix(all[last], "\n") {
		all[last] += "\n"
	}
	return all
}

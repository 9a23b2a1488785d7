package tools

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const blanks = " \t"

// match says which bytes of a text to replace, and with what.
type match struct {
	starts []int
	length int
	with   string
	loose  bool
}

func findMatch(text, old, with string, every bool) (match, error) {
	switch old {
	case "":
		return match{}, errors.New("old_string is empty; to create or replace a whole file use write")
	case with:
		return match{}, errors.New("old_string and new_string are the same, so nothing would change")
	}
	m := match{length: len(old), with: with}
	for from := 0; every || len(m.starts) < maxListed; {
		i := strings.Index(text[from:], old)
		if i < 0 {
			break
		}
		m.starts = append(m.starts, from+i)
		// Matches that overlap are ambiguous too.
		from += i + 1
		if every {
			from += len(old) - 1
		}
	}
	switch {
	case len(m.starts) == 0:
		return findLoosely(text, old, with)
	case len(m.starts) > 1 && !every:
		return match{}, ambiguous(text, m.starts, ", or set replace_all")
	}
	return m, nil
}

// maxListed is how many places an ambiguous edit is shown.
const maxListed = 10

func ambiguous(text string, starts []int, advice string) error {
	var places strings.Builder
	for _, start := range starts {
		n := strings.Count(text[:start], "\n")
		places.WriteString(snippet(text, n, n))
	}
	count := fmt.Sprint(len(starts))
	if len(starts) == maxListed {
		count += " or more"
	}
	return fmt.Errorf("old_string matches %s places; add neighbouring lines to pick one%s. They start at:\n%s", count, advice, &places)
}

// findLoosely matches whole lines, forgiving the whitespace at their ends.
func findLoosely(text, old, with string) (match, error) {
	if strings.Trim(old, blanks+"\n") == "" {
		return match{}, errors.New("old_string is not in the file")
	}
	body, endsLine := strings.CutSuffix(old, "\n")
	lines, wanted := strings.Split(text, "\n"), strings.Split(body, "\n")
	sameWords := func(a, b string) bool { return strings.Trim(a, blanks) == strings.Trim(b, blanks) }

	var starts []int
	var found []string
	for i, offset := 0, 0; i+len(wanted) <= len(lines) && len(starts) < maxListed; i++ {
		if window := lines[i : i+len(wanted)]; slices.EqualFunc(window, wanted, sameWords) {
			starts = append(starts, offset)
			found = window
		}
		offset += len(lines[i]) + 1
	}
	if len(starts) > 1 {
		return match{}, ambiguous(text, starts, ", and copy its whitespace exactly")
	}
	if len(starts) == 1 {
		if with, ok := reindent(wanted, found, with); ok {
			length := len(strings.Join(found, "\n"))
			if endsLine && starts[0]+length < len(text) {
				length++
			}
			return match{starts: starts, length: length, with: with, loose: true}, nil
		}
	}
	if i, ok := nearest(lines, wanted); ok {
		return match{}, fmt.Errorf("old_string is not in the file. The nearest text is:\n%s", snippet(text, i-1, i+len(wanted)))
	}
	return match{}, errors.New("old_string is not in the file, and nothing there is like it; read the file again")
}

// slip is one way to get the indentation of every line wrong alike.
type slip struct {
	unit, fileUnit string // one level of indentation, as written and as in the file
	extra, missing string // at the start of each line
}

func (s slip) correct(line string) (string, bool) {
	if strings.Trim(line, blanks) == "" {
		return line, true
	}
	indent := indentOf(line)
	fixed, ok := strings.CutPrefix(strings.ReplaceAll(indent, s.unit, s.fileUnit), s.extra)
	return s.missing + fixed + line[len(indent):], ok
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, blanks))] }

// reindent finds the slip that turns the wanted lines into the found ones, and
// corrects the new text for it. With no such slip the right indentation is a guess.
func reindent(wanted, found []string, with string) (string, bool) {
	i := slices.IndexFunc(wanted, func(line string) bool { return strings.Trim(line, blanks) != "" })
	var unshifted, shifted []slip
	for _, units := range [][2]string{{"\t", "\t"}, {"    ", "\t"}, {"  ", "\t"}, {"\t", "    "}, {"\t", "  "}} {
		s := slip{unit: units[0], fileUnit: units[1]}
		written, actual := strings.ReplaceAll(indentOf(wanted[i]), s.unit, s.fileUnit), indentOf(found[i])
		switch {
		case written == actual:
			unshifted = append(unshifted, s)
		case strings.HasSuffix(actual, written):
			s.missing = strings.TrimSuffix(actual, written)
			shifted = append(shifted, s)
		case strings.HasSuffix(written, actual):
			s.extra = strings.TrimSuffix(written, actual)
			shifted = append(shifted, s)
		}
	}
	for _, s := range append(unshifted, shifted...) {
		explains := slices.EqualFunc(wanted, found, func(w, f string) bool {
			fixed, ok := s.correct(w)
			return ok && strings.TrimRight(fixed, blanks) == strings.TrimRight(f, blanks)
		})
		if !explains {
			continue
		}
		lines := strings.Split(with, "\n")
		for i, line := range lines {
			fixed, ok := s.correct(line)
			if !ok {
				return "", false
			}
			lines[i] = fixed
		}
		return strings.Join(lines, "\n"), true
	}
	return "", false
}

// nearest finds where the file is most like the start of the wanted lines.
func nearest(lines, wanted []string) (int, bool) {
	wanted = wanted[:min(len(wanted), snippetLines)]
	best, bestScore := 0, 0
	for i := range lines {
		score := 0
		for j, line := range lines[i:min(i+len(wanted), len(lines))] {
			score += sharedEnds(strings.Trim(line, blanks), strings.Trim(wanted[j], blanks))
		}
		if score > bestScore {
			best = i
			bestScore = score
		}
	}
	const byChance = 3
	return best, bestScore > byChance
}

// sharedEnds counts the bytes that two lines start and end with alike.
func sharedEnds(a, b string) int {
	limit, head, tail := min(len(a), len(b)), 0, 0
	for head < limit && a[head] == b[head] {
		head++
	}
	for head+tail < limit && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head + tail
}

package hank

import (
	"regexp"
	"strconv"
	"strings"
)

// LogName is a run-time id as the names of its logs spell it.
func LogName(id string) string { return strings.ReplaceAll(id, "#", "-") }

// AttemptSuffix follows the LogName in the names of an attempt's logs.
func AttemptSuffix(attempt int) string {
	if attempt <= 1 {
		return ""
	}
	return "-attempt" + strconv.Itoa(attempt)
}

// logNameEnd is what follows a step's own id in a log's name: a number for each container, and the attempt.
var logNameEnd = regexp.MustCompile(`^((?:-(?:0|[1-9][0-9]*))*)(?:-attempt(?:[2-9]|[1-9][0-9]+))?$`)

// SharesLogName reports whether the logs of two steps could be named as those of an attempt at
// a run-time id are. So it is with build#0 and build-0, or with a-attempt2 and the second try of a.
func (h *Hank) SharesLogName(id string, attempt int, ignoreCase bool) bool {
	spell := LogName
	if ignoreCase {
		spell = func(id string) string { return strings.ToLower(LogName(id)) }
	}
	name := spell(id) + AttemptSuffix(attempt)
	owners := 0
	for _, s := range h.All() {
		if end, ok := strings.CutPrefix(name, spell(s.ID)); ok && h.canEndLogName(s.ID, end) {
			owners++
		}
	}
	return owners > 1
}

func (h *Hank) canEndLogName(id, end string) bool {
	match := logNameEnd.FindStringSubmatch(end)
	if match == nil {
		return false
	}
	numbers := strings.Split(match[1], "-")[1:]
	spans := h.place(id).numbers()
	if len(numbers) != len(spans) {
		return false
	}
	for i, text := range numbers {
		n, err := strconv.Atoi(text)
		if err != nil || !spans[i].overlaps(span{low: n, high: n}) {
			return false
		}
	}
	return true
}

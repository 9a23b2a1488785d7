package jsonfile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Severity says whether a finding stops the file from being used.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one thing that is wrong with a file.
type Finding struct {
	Severity Severity `json:"severity"`
	File     string   `json:"file,omitempty"`
	Line     int      `json:"line,omitempty"`   // from 1; 0 is the file as a whole
	Column   int      `json:"column,omitempty"` // in characters, from 1
	Path     string   `json:"path,omitempty"`   // such as hank[1].codons[0].model
	Message  string   `json:"message"`
}

// String is "file:line:col: path: message", less the parts that are unknown.
// It is one line, and safe to print on a terminal.
func (f Finding) String() string {
	where := f.File
	if f.Line > 0 {
		where = fmt.Sprintf("%s:%d:%d", f.File, f.Line, f.Column)
	}
	parts := slices.DeleteFunc([]string{where, f.Path, f.Message}, func(s string) bool { return s == "" })
	var line strings.Builder
	for _, r := range strings.Join(parts, ": ") {
		if unicode.IsControl(r) {
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			line.WriteRune(r)
		}
	}
	return line.String()
}

// Findings are errors and warnings together.
type Findings []Finding

// Errors returns the errors alone.
func (fs Findings) Errors() Findings { return fs.only(Error) }

// Warnings returns the warnings alone.
func (fs Findings) Warnings() Findings { return fs.only(Warning) }

func (fs Findings) only(severity Severity) Findings {
	var kept Findings
	for _, f := range fs {
		if f.Severity == severity {
			kept = append(kept, f)
		}
	}
	return kept
}

// Err lists the errors, one a line. It is nil when there is none.
func (fs Findings) Err() error {
	if fs.Errors() == nil {
		return nil
	}
	return &InvalidError{fs}
}

// InvalidError holds findings of which at least one is an error.
type InvalidError struct{ Findings Findings }

func (e *InvalidError) Error() string {
	var lines []string
	for _, f := range e.Findings.Errors() {
		lines = append(lines, f.String())
	}
	return strings.Join(lines, "\n")
}

// Sort puts the findings in reading order, file by file.
func (fs Findings) Sort() {
	slices.SortFunc(fs, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
	})
}

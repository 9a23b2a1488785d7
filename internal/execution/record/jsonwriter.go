package record

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
)

// jsonWriter writes indented JSON whose lists are encoded an item at a time,
// since encoding/json would hold several copies of the whole in memory.
type jsonWriter struct {
	out   *bufio.Writer // keeps its first error for Flush
	depth int
	err   error
}

func (w *jsonWriter) text(s string) { _, _ = w.out.WriteString(s) }

func (w *jsonWriter) indent() string { return strings.Repeat("  ", w.depth) }

func (w *jsonWriter) finish() error {
	w.text("\n")
	if w.err != nil {
		return w.err
	}
	return w.out.Flush()
}

func indented[T any](w *jsonWriter, v T) []byte {
	data, err := json.MarshalIndent(v, w.indent(), "  ")
	w.err = cmp.Or(w.err, err)
	return data
}

func writeValue[T any](w *jsonWriter, v T) { _, _ = w.out.Write(indented(w, v)) }

// writeObject writes a struct that has at least one field, with the lists that more writes as further fields.
func writeObject[T any](w *jsonWriter, v T, more func()) {
	end := "\n" + w.indent() + "}"
	_, _ = w.out.Write(bytes.TrimSuffix(indented(w, v), []byte(end)))
	w.depth++
	more()
	w.depth--
	w.text(end)
}

func writeList[T any](w *jsonWriter, name string, items []T, write func(*jsonWriter, T)) {
	w.text(",\n" + w.indent() + `"` + name + `": [`)
	w.depth++
	for i, item := range items {
		if i > 0 {
			w.text(",")
		}
		w.text("\n" + w.indent())
		write(w, item)
	}
	w.depth--
	if len(items) > 0 {
		w.text("\n" + w.indent())
	}
	w.text("]")
}

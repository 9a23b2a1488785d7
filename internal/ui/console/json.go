package console

import (
	"bytes"
	"fmt"
	"io"
)

// JSON returns a writer for a json.Encoder, which writes a whole value at a time. It escapes the
// characters that a terminal acts on and JSON allows as they are. The value stays the same.
func JSON(w io.Writer) io.Writer { return jsonWriter{to: w} }

type jsonWriter struct{ to io.Writer }

func (w jsonWriter) Write(p []byte) (int, error) {
	var out bytes.Buffer
	for _, r := range string(p) {
		if r > ' ' && actsOnTerminal(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	if _, err := out.WriteTo(w.to); err != nil {
		return 0, err
	}
	return len(p), nil
}

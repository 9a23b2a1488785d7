package proc

import (
	"bytes"
	"io"
)

// Lines returns a writer that calls fn with each line, less its "\n". Of a line
// longer than max bytes fn gets the first max, with cut set. The slice is valid
// only during the call. Close flushes a last, unterminated line.
func Lines(max int, fn func(line []byte, cut bool)) io.WriteCloser {
	return &lines{max: max, fn: fn}
}

type lines struct {
	max  int
	fn   func(line []byte, cut bool)
	line []byte
	cut  bool
}

func (l *lines) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		var part []byte
		var ended bool
		part, rest, ended = bytes.Cut(rest, []byte{'\n'})
		if room := l.max - len(l.line); len(part) > room {
			part = part[:room]
			l.cut = true
		}
		l.line = append(l.line, part...)
		if ended {
			l.flush()
		}
	}
	return len(p), nil
}

func (l *lines) Close() error {
	if len(l.line) > 0 || l.cut {
		l.flush()
	}
	return nil
}

func (l *lines) flush() {
	l.fn(l.line, l.cut)
	l.line = l.line[:0]
	l.cut = false
	// One huge line must not pin its buffer for hours.
	if cap(l.line) > 1<<20 {
		l.line = nil
	}
}

package jsonfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the most bytes that a JSON file or a prompt may have.
const MaxSize = 8 << 20

var errTooLarge = errors.New("the file is larger than the limit of 8 MiB")

// ReadText is ReadBytes and then DecodeText.
func ReadText(path string) (string, error) {
	data, err := ReadBytes(path)
	if err != nil {
		return "", err
	}
	return DecodeText(data)
}

// ReadBytes reads a regular file. Its errors do not name the file, which the
// caller knows by a better name.
func ReadBytes(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, withoutPath(err)
	case info.IsDir():
		return nil, errors.New("this is a folder, not a file")
	case !info.Mode().IsRegular():
		return nil, errors.New("this is a pipe, socket or device, not a regular file")
	case info.Size() > MaxSize:
		return nil, errTooLarge
	}
	// The path may have become a pipe since it was looked at.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	return data, withoutPath(err)
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// encodingError is a place at which a file stops being text.
type encodingError struct {
	at      position
	problem string
}

func (e *encodingError) Error() string {
	return fmt.Sprintf("line %d: %s", e.at.line, e.problem)
}

func badEncoding(before, problem string) error {
	return &encodingError{at: start.after(before), problem: problem + "; save the file as UTF-8"}
}

// DecodeText turns UTF-8, or UTF-16 that starts with a byte order mark, into a
// string with "\n" line endings. It refuses other encodings, since a wrong
// guess would change the text unseen.
func DecodeText(data []byte) (string, error) {
	if len(data) > MaxSize {
		return "", errTooLarge
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", err
	}
	text := normalize(string(decoded))
	if err := checkText(text, data); err != nil {
		return "", err
	}
	return text, nil
}

// normalize removes what an editor adds unseen. A conversation is named for the
// result, so a change here would make paid sessions start over.
func normalize(text string) string {
	text = strings.TrimLeft(text, "\ufeff")
	if !strings.Contains(text, "\n") {
		return strings.ReplaceAll(text, "\r", "\n")
	}
	return strings.ReplaceAll(text, "\r\n", "\n")
}

// checkText names the first sign that the text, decoded from data, is not what its writer saw.
func checkText(text string, data []byte) error {
	if before, _, found := strings.Cut(text, "\x00"); found {
		return badEncoding(before, "a NUL byte is not text, so the file may be UTF-16 with no byte order mark, UTF-32 or binary")
	}
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd") {
			return badEncoding(text[:i], fmt.Sprintf("byte 0x%02X is not UTF-8, so the file may be Windows-1252 or Latin-1", text[i]))
		}
	}
	// The decoder reports no error for broken UTF-16, and writes U+FFFD in its place.
	if before, _, found := strings.Cut(text, "\ufffd"); found && !holdsReplacementCharacter(data) {
		return badEncoding(before, "the UTF-16 text has a broken character, or ends in the middle of one")
	}
	return nil
}

// holdsReplacementCharacter reports whether the file itself has U+FFFD, in UTF-8 or in either order of UTF-16.
func holdsReplacementCharacter(data []byte) bool {
	return bytes.Contains(data, []byte("\ufffd")) || bytes.Contains(data, []byte{0xFD, 0xFF}) || bytes.Contains(data, []byte{0xFF, 0xFD})
}

// position is a line and a column, both from 1.
type position struct{ line, column int }

var start = position{line: 1, column: 1}

// after is the position reached by reading the text from p.
func (p position) after(text string) position {
	if i := strings.LastIndexByte(text, '\n'); i >= 0 {
		p = position{line: p.line + strings.Count(text, "\n"), column: 1}
		text = text[i+1:]
	}
	p.column += utf8.RuneCountInString(text)
	return p
}

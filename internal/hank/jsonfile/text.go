package jsonfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"unicode/utf16"
	"unicode/utf8"
)

// MaxSize is the most bytes that a JSON file or a prompt may have.
const MaxSize = 8 << 20

var errTooLarge = errors.New("the file is larger than the limit of 8 MiB")

// ReadText reads a regular file and decodes it as DecodeText does. Its errors
// do not name the file, which the caller knows by a better name.
func ReadText(path string) (string, error) {
	data, err := readRegular(path)
	if err != nil {
		return "", err
	}
	return DecodeText(data)
}

func readRegular(path string) ([]byte, error) {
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
	return &encodingError{start.after(before), problem + "; save the file as UTF-8"}
}

// DecodeText turns UTF-8 or UTF-16, with or without a byte order mark, into a
// string with "\n" line endings. It refuses other encodings, since a wrong
// guess would change the text unseen.
func DecodeText(data []byte) (string, error) {
	if len(data) > MaxSize {
		return "", errTooLarge
	}
	text := string(data)
	if order := utf16Order(data); order != nil {
		var err error
		if text, err = decodeUTF16(data, order); err != nil {
			return "", err
		}
	}
	text = strings.ReplaceAll(strings.TrimLeft(text, "\ufeff"), "\r\n", "\n")
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	for i, r := range text {
		switch {
		case r == 0:
			return "", badEncoding(text[:i], "a NUL byte is not text, so the file may be binary or UTF-32")
		case r == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd"):
			return "", badEncoding(text[:i],
				fmt.Sprintf("byte 0x%02X is not UTF-8, so the file may be Windows-1252 or Latin-1", text[i]))
		}
	}
	return text, nil
}

// utf16Order returns nil unless the data is UTF-16.
func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}):
		return binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}):
		return binary.BigEndian
	case len(data)%2 != 0 || bytes.IndexByte(data, 0) < 0:
		return nil
	}
	// One stray NUL must not turn UTF-8 into nonsense. Alphabets have high bytes
	// that no other text is full of; other scripts show by their line endings.
	isUTF8 := utf8.Valid(data)
	var best binary.ByteOrder
	most := 0
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		alphabetic, newlines := 0, 0
		for i := 0; i < len(data); i += 2 {
			unit := order.Uint16(data[i:])
			if unit < 0x0900 {
				alphabetic++
			}
			if unit == '\n' {
				newlines++
			}
		}
		if alphabetic > most && (alphabetic > len(data)/4 || newlines > 0 && !isUTF8) {
			best, most = order, alphabetic
		}
	}
	return best
}

func decodeUTF16(data []byte, order binary.ByteOrder) (string, error) {
	var text strings.Builder
	for len(data) > 0 {
		if len(data) == 1 {
			return "", badEncoding(text.String(), "the UTF-16 text ends in the middle of a character")
		}
		r := rune(order.Uint16(data))
		data = data[2:]
		if utf16.IsSurrogate(r) {
			var second rune
			if len(data) >= 2 {
				second, data = rune(order.Uint16(data)), data[2:]
			}
			if r = utf16.DecodeRune(r, second); r == utf8.RuneError {
				return "", badEncoding(text.String(), "the UTF-16 text has a broken character")
			}
		}
		text.WriteRune(r)
	}
	return text.String(), nil
}

// position is a line and a column, both from 1.
type position struct{ line, column int }

var start = position{1, 1}

// after is the position reached by reading the text from p.
func (p position) after(text string) position {
	if i := strings.LastIndexByte(text, '\n'); i >= 0 {
		p = position{p.line + strings.Count(text, "\n"), 1}
		text = text[i+1:]
	}
	p.column += utf8.RuneCountInString(text)
	return p
}

package bundle

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"unicode/utf8"
)

// A bundle holds a file's bytes as they were. The first release accepted UTF-16
// with no byte order mark, so its bundles can hold such a file. The loader
// refuses one, and only bytes that a bundle holds are read by the rule here.

// AsStored is for hank.Options. A file that has not changed since b was frozen
// is read as b reads it, and any other gets no help.
func (b *Bundle) AsStored(data []byte) []byte {
	id := fmt.Sprintf("%x", sha256.Sum256(data))
	if !slices.ContainsFunc(b.Files, func(f File) bool { return f.Object == id }) {
		return data
	}
	return withMark(data)
}

// withMark puts a byte order mark before unmarked UTF-16, and returns any other bytes as they are.
func withMark(data []byte) []byte {
	marked := bytes.HasPrefix(data, []byte{0xFF, 0xFE}) || bytes.HasPrefix(data, []byte{0xFE, 0xFF})
	if marked || len(data)%2 != 0 || !bytes.Contains(data, []byte{0}) {
		return data
	}
	little := likelihood(data, binary.LittleEndian)
	big := likelihood(data, binary.BigEndian)
	switch {
	case big > little:
		return append([]byte{0xFE, 0xFF}, data...)
	case little > 0:
		return append([]byte{0xFF, 0xFE}, data...)
	}
	return data
}

// likelihood counts the characters that belong to an alphabet when data is read
// in an order. It is 0 unless they are the majority or, for other scripts, a line ends.
func likelihood(data []byte, order binary.ByteOrder) int {
	alphabetic := 0
	endsLine := false
	for i := 0; i < len(data); i += 2 {
		unit := order.Uint16(data[i:])
		if unit < 0x0900 {
			alphabetic++
		}
		if unit == '\n' {
			endsLine = true
		}
	}
	if alphabetic > len(data)/4 || endsLine && !utf8.Valid(data) {
		return alphabetic
	}
	return 0
}

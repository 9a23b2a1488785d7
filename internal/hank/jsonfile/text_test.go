package jsonfile

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode/utf16"
)

func inUTF16(text string, order binary.AppendByteOrder) (data []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return data
}

// asSaved is the text in each form that an editor may give it.
func asSaved(text string) map[string][]byte {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return map[string][]byte{
		"plain":              []byte(text),
		"CR":                 []byte(strings.ReplaceAll(text, "\n", "\r")),
		"BOM and CRLF":       []byte("\ufeff" + crlf),
		"UTF-16 LE with BOM": inUTF16("\ufeff"+crlf, binary.LittleEndian),
		"UTF-16 BE with BOM": inUTF16("\ufeff"+text, binary.BigEndian),
	}
}

func TestDecodeText(t *testing.T) {
	for _, text := range []string{"", "Go", "Café 🙂 \ufffd\nend\n", "Привет, мир", "请阅读所有文件并写一份摘要。\n"} {
		for form, data := range asSaved(text) {
			if got, err := DecodeText(data); got != text || err != nil {
				t.Errorf("%q as %s: got %q, %v", text, form, got, err)
			}
		}
	}
}

func TestDecodeTextNeverGuesses(t *testing.T) {
	for data, want := range map[string]string{
		"one\r\nit\x92s":                "line 2: byte 0x92 is not UTF-8",
		"a stray\x00 NUL.\n\n\n\n":      "line 1: a NUL byte",
		"\xff\xfe\x00\x00a\x00\x00\x00": "UTF-32",
		"\xff\xfea\x00\n\x00b":          "line 2: the UTF-16 text has a broken character, or ends in the middle",
		"G\x00o\x00":                    "UTF-16 with no byte order mark",
		"\x00\xe9\x00t":                 "UTF-16 with no byte order mark",
		"\xef\xbb\xbfit\x92s":           "line 1: byte 0x92 is not UTF-8",
		"\xff\xfe\x3d\xd8a\x00":         "broken character",
		"\xfe\xff\xd8\x3d":              "broken character",
	} {
		_, err := DecodeText([]byte(data))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasSuffix(err.Error(), "save the file as UTF-8") {
			t.Errorf("%q: got %v, want %q", data, err, want)
		}
	}
}

func TestOnlyRegularFilesAreRead(t *testing.T) {
	dir := t.TempDir()
	pipe, large := filepath.Join(dir, "pipe"), filepath.Join(dir, "large")
	if err := syscall.Mkfifo(pipe, 0o644); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(large, make([]byte, MaxSize+1), 0o644); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{dir: "folder", pipe: "not a regular file", large: "8 MiB", dir + "/gone": "no such file"} {
		if _, err := ReadText(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ReadText(%s): %v", path, err)
		}
		if file, findings := Read(path); file != nil || findings[0].File != path || !strings.Contains(findings[0].Message, want) {
			t.Errorf("Read(%s): %q", path, findings)
		}
	}
}

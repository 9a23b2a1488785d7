package record

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hankloom/hankloom/internal/sys/durable"
)

// lineLog is an append-only file of JSON lines.
type lineLog struct {
	file   *os.File // nil when it is read-only or closed
	size   int64    // of the whole lines
	damage []string
	// more reads the lines that have been added since the last time.
	more func() error
}

// open passes each whole line to read. A line that read refuses is noted and
// passed over, since one bad line must not lock a user out of a run.
func (l *lineLog) open(path string, write bool, read func(line []byte) error) error {
	number := 0
	l.more = func() (err error) {
		l.size, err = scanLines(path, l.size, func(line []byte) {
			number++
			if read(line) != nil && len(l.damage) < 5 {
				l.damage = append(l.damage, fmt.Sprintf("line %d of %s is damaged and was passed over", number, path))
			}
		})
		return err
	}
	err := l.more()
	if err != nil || !write {
		return err
	}
	if err := durable.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	l.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	if l.size == 0 {
		if err := durable.SyncDir(filepath.Dir(path)); err != nil {
			return err
		}
	}
	return l.file.Truncate(l.size)
}

// eachJSON makes a reader of lines from a reader of the values in them.
func eachJSON[T any](add func(T)) func(line []byte) error {
	return func(line []byte) error {
		var value T
		if err := json.Unmarshal(line, &value); err != nil {
			return err
		}
		add(value)
		return nil
	}
}

// scanLines reads the whole lines from offset on, and returns where they end.
func scanLines(path string, offset int64, each func(line []byte)) (int64, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return offset, nil
	}
	if err != nil {
		return offset, err
	}
	defer f.Close()
	if _, err := f.Seek(offset, io.SeekStart); err != nil {
		return offset, err
	}
	r := bufio.NewReaderSize(f, 64<<10)
	for {
		line, err := r.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return offset, nil
		}
		if err != nil {
			return offset, err
		}
		offset += int64(len(line))
		each(line)
	}
}

// append writes one line, or nothing.
func (l *lineLog) append(line []byte) error {
	if l.file == nil {
		return os.ErrClosed
	}
	if _, err := l.file.WriteAt(line, l.size); err != nil {
		return errors.Join(err, l.file.Truncate(l.size))
	}
	l.size += int64(len(line))
	return nil
}

func (l *lineLog) sync() error {
	if l.file == nil {
		return os.ErrClosed
	}
	return l.file.Sync()
}

func (l *lineLog) close() error {
	if l.file == nil {
		return nil
	}
	err := errors.Join(l.file.Sync(), l.file.Close())
	l.file = nil
	return err
}

// encode returns a line of JSON, with <, > and & left as they are.
func encode[T any](v T) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return buf.Bytes(), err
}

func appendJSON[T any](l *lineLog, v T, sync bool) error {
	line, err := encode(v)
	if err != nil {
		return err
	}
	if err := l.append(line); err != nil {
		return err
	}
	if sync {
		return l.sync()
	}
	return nil
}

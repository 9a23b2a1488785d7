package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/sys/proc"
)

const maxLine = 8 << 20

// logLine is the part of a transcript's line that is shown.
type logLine struct {
	Type      string     `json:"type"`
	Timestamp event.Time `json:"timestamp"`
	Message   struct {
		Content []logBlock `json:"content"`
	} `json:"message"`
}

type logBlock struct {
	Type     string          `json:"type"`
	Text     string          `json:"text"`
	Thinking string          `json:"thinking"`
	Name     string          `json:"name"`
	Input    json.RawMessage `json:"input"`
	Content  json.RawMessage `json:"content"`
	IsError  bool            `json:"is_error"`
}

// addTranscript adds a conversation, or as much of its start and its end as there is room for.
func (b *builder) addTranscript(a *attempt, room int) {
	startSize := 0
	end := lastItems{room: room / 2}
	keep := func(it item) {
		it.Tab = transcriptTab
		it = b.fit(it, min(maxText, room/8))
		if startSize >= room/2 {
			end.add(it)
			return
		}
		startSize += it.size()
		b.add(a, it)
	}
	err := readTranscript(b.logPath(a, "claude"), keep)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		keep(b.unreadable(err))
	}
	if end.dropped > 0 {
		cut := fmt.Sprintf(`%d entries are left out here; "hankloom logs" has them all`, end.dropped)
		b.add(a, item{Tab: transcriptTab, Kind: "cut", Cut: cut})
	}
	for _, it := range end.items {
		b.add(a, it)
	}
}

// lastItems keeps the newest items that fit in room bytes.
type lastItems struct {
	items               []item
	room, size, dropped int
}

func (l *lastItems) add(it item) {
	l.items = append(l.items, it)
	l.size += it.size()
	for l.size > l.room {
		l.size -= l.items[0].size()
		l.items = l.items[1:]
		l.dropped++
	}
}

func readTranscript(path string, each func(item)) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	lines := proc.Lines(maxLine, func(line []byte, cut bool) { readLine(line, cut, each) })
	if _, err := io.Copy(lines, f); err != nil {
		return err
	}
	return lines.Close()
}

func readLine(raw []byte, cut bool, each func(item)) {
	if cut {
		each(item{Kind: "cut", Cut: fmt.Sprintf(`An entry of over %s is left out; "hankloom logs" has it`, amount(maxLine))})
		return
	}
	var line logLine
	if err := json.Unmarshal(raw, &line); err != nil {
		return // a crash tore it, or it is still being written
	}
	for _, block := range line.Message.Content {
		it := blockItem(block, line.Type)
		it.Time = millis(line.Timestamp.Time)
		each(it)
	}
}

func blockItem(block logBlock, speaker string) item {
	switch {
	case block.Type == "thinking":
		return item{Kind: "thinking", Text: block.Thinking}
	case block.Type == "tool_use":
		return item{Kind: "call", Title: block.Name, Text: arguments(block.Input)}
	case block.Type == "tool_result":
		return item{Kind: "result", Text: plain(block.Content), Bad: block.IsError}
	case speaker == "user":
		return item{Kind: "user", Text: block.Text}
	}
	return item{Kind: "text", Text: block.Text}
}

// plain is a JSON string's own text, and any other value as it is written.
func plain(value json.RawMessage) string {
	var text string
	if err := json.Unmarshal(value, &text); err != nil {
		return string(value)
	}
	return text
}

// arguments spells out a tool's input in its own order, with code as it was written.
func arguments(input json.RawMessage) string {
	dec := json.NewDecoder(bytes.NewReader(input))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return plain(input)
	}
	var lines []string
	for dec.More() {
		name, _ := dec.Token() // the line has been parsed already
		var value json.RawMessage
		if dec.Decode(&value) != nil {
			break
		}
		text := plain(value)
		space := " "
		if strings.Contains(text, "\n") {
			space = "\n"
		}
		lines = append(lines, fmt.Sprintf("%v:%s%s", name, space, text))
	}
	return strings.Join(lines, "\n")
}

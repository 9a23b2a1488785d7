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
	f, err := os.Open(b.Dir.Log(a.run, a.step, a.Number, "claude"))
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	var end []item
	startSize, endSize, dropped := 0, 0, 0
	keep := func(it item) {
		it.Tab = transcriptTab
		if it = b.fit(it, min(maxText, room/8)); startSize < room/2 {
			startSize += it.size()
			b.add(a, it)
			return
		}
		for end, endSize = append(end, it), endSize+it.size(); endSize > room/2; dropped++ {
			end, endSize = end[1:], endSize-end[0].size()
		}
	}
	if err == nil {
		lines := proc.Lines(maxLine, func(line []byte, cut bool) { readLine(line, cut, keep) })
		_, err = io.Copy(lines, f)
		err = errors.Join(err, lines.Close(), f.Close())
	}
	if err != nil {
		keep(b.unreadable(err))
	}
	if dropped > 0 {
		b.add(a, item{Tab: transcriptTab, Kind: "cut", Cut: fmt.Sprintf(`%d entries are left out here; "hankloom logs" has them all`, dropped)})
	}
	for _, it := range end {
		b.add(a, it)
	}
}

func readLine(raw []byte, cut bool, each func(item)) {
	var line logLine
	if cut {
		each(item{Kind: "cut", Cut: fmt.Sprintf(`An entry of over %s is left out; "hankloom logs" has it`, amount(maxLine))})
		return
	} else if json.Unmarshal(raw, &line) != nil {
		return // a crash tore it, or it is still being written
	}
	for _, block := range line.Message.Content {
		it := item{Kind: "text", Text: block.Text, Time: max(0, line.Timestamp.UnixMilli())}
		switch {
		case block.Type == "thinking":
			it.Kind, it.Text = "thinking", block.Thinking
		case block.Type == "tool_use":
			it.Kind, it.Title, it.Text = "call", block.Name, arguments(block.Input)
		case block.Type == "tool_result":
			it.Kind, it.Text, it.Bad = "result", plain(block.Content), block.IsError
		case line.Type == "user":
			it.Kind = "user"
		}
		each(it)
	}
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
		text, space := plain(value), " "
		if strings.Contains(text, "\n") {
			space = "\n"
		}
		lines = append(lines, fmt.Sprintf("%v:%s%s", name, space, text))
	}
	return strings.Join(lines, "\n")
}

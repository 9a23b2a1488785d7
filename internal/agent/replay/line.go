package replay

import (
	"encoding/json"
	"errors"
	"strings"
	"time"
)

// synthetic is the model of a message that Claude Code made up, to report an error.
const synthetic = "<synthetic>"

// line is the fields that a replay uses from any line of a transcript.
type line struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	Timestamp string `json:"timestamp"`
	Message   struct {
		ID      string `json:"id"`
		Model   string `json:"model"`
		Content blocks `json:"content"`
		Usage   *usage `json:"usage"`
	} `json:"message"`
	Compaction struct {
		Trigger string `json:"trigger"`
	} `json:"compact_metadata"`

	IsError bool     `json:"is_error"`
	Result  string   `json:"result"`
	Errors  []string `json:"errors"`
	Status  int      `json:"api_error_status"`
	Usage   usage    `json:"usage"`
}

// time is zero for a line that has none.
func (l line) time() time.Time {
	t, _ := time.Parse(time.RFC3339Nano, l.Timestamp)
	return t
}

type usage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
}

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	Thinking  string          `json:"thinking"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
	Content   blocks          `json:"content"`
	IsError   bool            `json:"is_error"`
}

// blocks is content, which comes as a list or as one string.
type blocks []block

func (b *blocks) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*b = blocks{{Type: "text"}}
		return json.Unmarshal(data, &(*b)[0].Text)
	}
	decode(data, (*[]block)(b))
	return nil
}

// text has a placeholder for each image or document.
func (b blocks) text() string {
	parts := make([]string, len(b))
	for i, one := range b {
		if parts[i] = one.Text; one.Type != "text" {
			parts[i] = "[" + one.Type + "]"
		}
	}
	return strings.Join(parts, "\n")
}

// decode reports whether data is JSON. A field of an unexpected type is left
// empty, since other kinds of line reuse the names.
func decode[T any](data []byte, into *T) bool {
	err := json.Unmarshal(data, into)
	_, mismatch := errors.AsType[*json.UnmarshalTypeError](err)
	return err == nil || mismatch
}

// Package content reads the messages in Claude Code's output and transcripts.
package content

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/hankloom/hankloom/internal/agent"
)

// Synthetic is the model of a message that Claude Code made up, to report an error.
const Synthetic = "<synthetic>"

// Block is a text, a thought, a tool call or its result.
type Block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	Thinking  string          `json:"thinking"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
	Content   Blocks          `json:"content"`
	IsError   bool            `json:"is_error"`
}

// Action returns what a block of an assistant's reply does, if it is of a kind that observers know.
func (b Block) Action(callID string) (agent.Action, bool) {
	switch b.Type {
	case "text":
		return agent.Action{CallID: callID, Kind: agent.Message, Text: b.Text}, true
	case "thinking":
		return agent.Action{CallID: callID, Kind: agent.Thinking, Text: b.Thinking}, true
	case "tool_use":
		return agent.Action{CallID: callID, Kind: agent.ToolUse, ToolUseID: b.ID, ToolName: b.Name, ToolInput: b.Input}, true
	}
	return agent.Action{}, false
}

// Blocks is content, which comes as a list or as one string.
type Blocks []Block

func (b *Blocks) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*b = Blocks{{Type: "text"}}
		return json.Unmarshal(data, &(*b)[0].Text)
	}
	Decode(data, (*[]Block)(b))
	return nil
}

// Text has a placeholder for each image or document.
func (b Blocks) Text() string {
	parts := make([]string, len(b))
	for i, one := range b {
		parts[i] = one.Text
		if one.Type != "text" {
			parts[i] = "[" + one.Type + "]"
		}
	}
	return strings.Join(parts, "\n")
}

// Decode reports whether data is JSON. A field of an unexpected type is left
// empty, since other kinds of line and later versions reuse the names.
func Decode[T any](data []byte, into *T) bool {
	err := json.Unmarshal(data, into)
	_, mismatch := errors.AsType[*json.UnmarshalTypeError](err)
	return err == nil || mismatch
}

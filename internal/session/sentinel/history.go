package sentinel

import (
	"cmp"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/agent/builtin/llm"
)

const (
	userRole      = "user"
	assistantRole = "assistant"
	// maxHistoryBytes is about as much as the largest context window holds.
	maxHistoryBytes = 4 << 20
)

// turn is one message of a conversation, as the history file has it.
type turn struct {
	Message message `json:"message"`
	Tokens  int64   `json:"tokens,omitempty"`
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

func estimate(text string) int64 { return int64(utf8.RuneCountInString(text)+3) / 4 }

// recall trims the history for good, and returns it.
func (s *sentinel) recall() (messages []llm.Message) {
	if s.Conversational == nil {
		return nil
	}
	limit, history := s.Conversational.TrimmingStrategy, s.state.History
	first, tokens, size := len(history), int64(0), 0
	for ; first > 0; first-- {
		t := history[first-1]
		tokens = tokens + cmp.Or(t.Tokens, estimate(t.Message.Content))
		size = size + len(t.Message.Content)
		if size > maxHistoryBytes || limit.MaxTokens > 0 && tokens > limit.MaxTokens ||
			limit.MaxTurns > 0 && len(history)-first >= 2*limit.MaxTurns {
			break
		}
	}
	// Some providers refuse a conversation that the model opens.
	for first < len(history) && history[first].Message.Role != userRole {
		first++
	}
	history = slices.Clone(history[first:])
	s.watch.update(func() { s.state.History = history })
	for _, t := range history {
		if t.Message.Role == userRole {
			messages = append(messages, llm.Message{User: &t.Message.Content})
		} else {
			said := llm.Block{Kind: agent.Message, Text: cmp.Or(t.Message.Content, "(no answer)")}
			messages = append(messages, llm.Message{Reply: &llm.Reply{Blocks: []llm.Block{said}}})
		}
	}
	return messages
}

func (s *sentinel) historyFile() rootedFile {
	return rootedFile{root: s.watch.opts.Home, name: path.Join("history", s.ID+"-codon-"+s.codonName()+".json")}
}

// readHistory skips bad entries, and distrusts a file of which over a fifth are bad.
func (s *sentinel) readHistory() (history []turn) {
	file := s.historyFile()
	data, err := os.ReadFile(filepath.Join(file.root, file.name))
	if err != nil {
		return nil
	}
	var entries []json.RawMessage
	if err := json.Unmarshal(data, &entries); err != nil {
		return nil
	}
	for _, entry := range entries {
		var t turn
		if err := json.Unmarshal(entry, &t); err != nil {
			continue
		}
		if t.Message.Role == assistantRole || t.Message.Role == userRole && t.Message.Content != "" {
			history = append(history, t)
		}
	}
	if 5*(len(entries)-len(history)) > len(entries) {
		return nil
	}
	return history
}

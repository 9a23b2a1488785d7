package builtin

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/agent/builtin/llm"
	"github.com/hankloom/hankloom/internal/sys/durable"
)

const (
	transcriptName   = "transcript.jsonl"
	transcriptFormat = 1
)

// entry is one line of a transcript. The first has Format and the prompt. A
// reply shares its line with what we said back, so that a crash cannot part them.
type entry struct {
	Format int `json:"format,omitempty"`
	llm.Message
	// Started names a tool call that may have had effects from here on.
	Started string `json:"started,omitempty"`
	// Turn names a prompt after the first.
	Turn string `json:"turn,omitempty"`
	// Abandoned marks the result of a call that a later turn closed.
	Abandoned  bool        `json:"abandoned,omitempty"`
	Compaction *compaction `json:"compaction,omitempty"`
}

// compaction puts Opening in the place of all but the last Kept messages.
type compaction struct {
	Opening string `json:"opening"`
	Kept    int    `json:"kept"`
	Mark    string `json:"mark,omitempty"`
}

// transcript is a conversation, in an append-only file and in memory.
type transcript struct {
	file     *os.File
	messages []llm.Message
	toolIDs  map[string]bool

	turns       map[string]bool
	first, task string // the first prompt and the latest
	compacted   bool
	replies     int // since the last compaction
	mark        string

	callID  string      // of the last reply
	pending []llm.Block // its tool calls that have no result
	started bool        // whether pending[0] has been started
}

func createTranscript(dir, prompt string) (*transcript, error) {
	line, err := entry{Format: transcriptFormat, Message: llm.Message{User: &prompt}}.line()
	if err != nil {
		return nil, fmt.Errorf("create transcript: %w", err)
	}
	if err := durable.WriteFile(filepath.Join(dir, transcriptName), line, 0o600); err != nil {
		return nil, fmt.Errorf("create transcript: %w", err)
	}
	return openTranscript(dir)
}

func openTranscript(dir string) (*transcript, error) {
	path := filepath.Join(dir, transcriptName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: %s is missing", agent.ErrUnusable, path)
	}
	if err != nil {
		return nil, fmt.Errorf("read transcript: %w", err)
	}
	// Nothing was done on the strength of a line that has no end.
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	t := &transcript{toolIDs: map[string]bool{}, turns: map[string]bool{}}
	if err := t.replay(data); err != nil {
		return nil, fmt.Errorf("%w: %s: %w", agent.ErrUnusable, path, err)
	}
	if err := os.Truncate(path, int64(len(data))); err != nil {
		return nil, fmt.Errorf("repair transcript: %w", err)
	}
	t.file, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, fmt.Errorf("open transcript: %w", err)
	}
	return t, nil
}

// close has no error to give: every line was synced as it was written.
func (t *transcript) close() { _ = t.file.Close() }

func (t *transcript) replay(data []byte) error {
	n := 0
	for line := range bytes.Lines(data) {
		n++
		if err := t.replayLine(line, n == 1); err != nil {
			return fmt.Errorf("line %d: %w", n, err)
		}
	}
	if n == 0 {
		return errors.New("it has no whole line")
	}
	return nil
}

func (t *transcript) replayLine(line []byte, first bool) error {
	var e entry
	if err := json.Unmarshal(line, &e); err != nil {
		return err
	}
	if first && (e.Format != transcriptFormat || e.User == nil) {
		return fmt.Errorf("not the start of a transcript of format %d", transcriptFormat)
	}
	return t.apply(e)
}

var errOutOfOrder = errors.New("an entry is missing or out of order")

// apply refuses an entry that could not have followed those before it.
func (t *transcript) apply(e entry) error {
	if len(t.pending) > 0 {
		return t.applyToCall(e, t.pending[0].ToolID)
	}
	if e.Compaction != nil {
		return t.fold(*e.Compaction)
	}
	if e.Reply == nil && e.User == nil {
		return errOutOfOrder
	}
	if e.Reply != nil {
		t.addReply(e.Reply)
	}
	if e.User != nil {
		t.messages = append(t.messages, llm.Message{User: e.User})
		t.notePrompt(e)
	}
	return nil
}

// applyToCall takes the only entries that may follow while a tool call is open: its start and its result.
func (t *transcript) applyToCall(e entry, id string) error {
	if e.Started == id {
		t.started = true
		return nil
	}
	mayEnd := t.started || e.Abandoned
	if !mayEnd || e.Result == nil || e.Result.ToolID != id {
		return errOutOfOrder
	}
	t.messages = append(t.messages, llm.Message{Result: e.Result})
	t.pending = t.pending[1:]
	t.started = false
	return nil
}

func (t *transcript) addReply(reply *llm.Reply) {
	t.messages = append(t.messages, llm.Message{Reply: reply})
	t.mark = reply.Mark
	t.replies++
	t.callID = reply.CallID
	t.pending = reply.Only(agent.ToolUse)
	for _, call := range t.pending {
		t.toolIDs[call.ToolID] = true
	}
}

func (t *transcript) notePrompt(e entry) {
	switch {
	case e.Format != 0:
		t.first = *e.User
		t.task = *e.User
	case e.Turn != "":
		t.turns[e.Turn] = true
		t.task = *e.User
	}
}

func (t *transcript) fold(c compaction) error {
	cut := len(t.messages) - c.Kept
	if c.Kept < 0 || cut < 1 || c.Kept > 0 && t.messages[cut].Result != nil {
		return errors.New("a summary does not fit the messages before it")
	}
	t.messages = append([]llm.Message{{User: &c.Opening}}, t.messages[cut:]...)
	for _, m := range t.messages {
		if m.Reply != nil {
			m.Reply.Usage = nil // it counted what is now gone
		}
	}
	t.compacted = true
	t.replies = 0
	t.mark = c.Mark
	return nil
}

func (e entry) line() ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(e)
	return line.Bytes(), err
}

func (t *transcript) append(e entry) error {
	if err := t.write(e); err != nil {
		return fmt.Errorf("write transcript: %w", err)
	}
	return t.apply(e)
}

func (t *transcript) write(e entry) error {
	line, err := e.line()
	if err != nil {
		return err
	}
	if _, err := t.file.Write(line); err != nil {
		return err
	}
	return t.file.Sync()
}

// ended reports whether the model has said that it is done.
func (t *transcript) ended() bool {
	last := t.messages[len(t.messages)-1].Reply
	return last != nil && last.Stop == llm.Complete && len(t.pending) == 0
}

// unanswered reports whether text is already waiting for the model's next reply.
func (t *transcript) unanswered(text string) bool {
	for _, m := range slices.Backward(t.messages) {
		if m.User == nil || *m.User == text {
			return m.User != nil
		}
	}
	return false
}

// nameTools gives an id to each tool call that has none, or one that is taken.
func (t *transcript) nameTools(blocks []llm.Block) {
	for i := range blocks {
		if b := &blocks[i]; b.Kind == agent.ToolUse {
			if b.ToolID == "" || t.toolIDs[b.ToolID] {
				b.ToolID = "call_" + rand.Text()
			}
			t.toolIDs[b.ToolID] = true
		}
	}
}

package builtin

import (
	"github.com/hankloom/hankloom/internal/agent/builtin/llm"
)

// beginTurn adds a later prompt. Calls that the turn before left open are
// closed and not run: whoever stopped that turn meant it.
func (t *transcript) beginTurn(id, prompt string) error {
	for len(t.pending) > 0 {
		result := llm.Result{ToolID: t.pending[0].ToolID, Text: neverRun, IsError: true}
		if t.started {
			result.Text = interrupted
			result.Interrupted = true
		}
		if err := t.append(entry{Message: llm.Message{Result: &result}, Abandoned: true}); err != nil {
			return err
		}
	}
	return t.append(entry{Turn: id, Message: llm.Message{User: &prompt}})
}

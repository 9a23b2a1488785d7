package activities

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/hankloom/hankloom/internal/bundle"
	"github.com/hankloom/hankloom/internal/durable"
	"github.com/hankloom/hankloom/internal/execution"
)

// conversation is the folder in which a harness keeps one conversation. Its
// name says which of a codon's conversations it is and what the agent was
// given, so finding it is all that resuming takes.
type conversation struct {
	dir    string
	id     string
	resume bool
}

// findConversation returns the conversation to go on with or to start, with
// the workspace made ready for it.
func (s *session) findConversation(ctx context.Context) (*conversation, error) {
	// With a fixed workspace, so that moving the execution changes nothing.
	given, err := s.bundle.Prompt(ctx, s.Store, s.codon, "/")
	if err != nil {
		return nil, err
	}
	model := s.codon.Resolved
	which := bundle.Digest(s.Run, s.At.String(), strconv.Itoa(s.in.Conversation)) + "-"
	name := which + bundle.Digest(given.User, given.System, model.String(), model.Effort, s.bundle.Harnesses[s.codon.ID])
	c := &conversation{dir: filepath.Join(s.Dir.Sessions(), name), id: uuid.NewSHA1(uuid.NameSpaceOID, []byte(name)).String()}

	if err := os.MkdirAll(s.Dir.Sessions(), 0o700); err != nil {
		return nil, err
	}
	saved, err := os.ReadDir(s.Dir.Sessions())
	if err != nil {
		return nil, err
	}
	for _, entry := range saved {
		if entry.Name() == name {
			c.resume = true
			return c, nil
		} else if strings.HasPrefix(entry.Name(), which) {
			return c, s.startOver(ctx, c, "its prompt or model was changed")
		}
	}
	if err := s.restoreIf(ctx, s.Exact || s.Again, s.From); err != nil {
		return nil, err
	}
	return c, c.create()
}

// startOver goes back to the workspace that the codon's rig left.
func (s *session) startOver(ctx context.Context, c *conversation, why string) error {
	if _, used := s.Record.Totals(s.account()); used.Calls > 0 {
		if err := s.Record.Emit(infof("%s starts over, because %s", s.At, why)); err != nil {
			return err
		}
	}
	if err := s.restoreIf(ctx, true, s.in.Rigged); err != nil {
		return err
	}
	return c.create()
}

// create replaces the earlier conversations, which their snapshots still hold.
func (c *conversation) create() error {
	c.resume = false
	if err := execution.RemoveAll(filepath.Dir(c.dir)); err != nil {
		return err
	}
	return durable.MkdirAll(c.agentDir())
}

func (c *conversation) agentDir() string { return filepath.Join(c.dir, "agent") }

func (c *conversation) outcomePath(attempt int) string {
	return filepath.Join(c.dir, fmt.Sprintf("outcome-%d.json", attempt))
}

// keepOutcome spares a model call if the worker dies before Temporal has the result.
func (c *conversation) keepOutcome(attempt int, o Outcome) error {
	data, err := json.Marshal(o)
	if err != nil {
		return err
	}
	return os.WriteFile(c.outcomePath(attempt), data, 0o644)
}

func (c *conversation) outcome(attempt int) (Outcome, bool) {
	var o Outcome
	data, err := os.ReadFile(c.outcomePath(attempt))
	return o, err == nil && json.Unmarshal(data, &o) == nil
}

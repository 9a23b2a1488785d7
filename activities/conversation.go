package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/sys/durable"
)

const (
	conversationPrefix = "conversation-"
	// previousFolder is the last codon's conversation as that left it, for each attempt to start from.
	previousFolder = conversationPrefix + "previous"
	factsFile      = "facts.json"
)

// conversation is the folder in which a harness keeps one conversation. Its
// name says which of a codon's conversations it is and what the agent was
// given, so finding it is all that resuming takes.
type conversation struct {
	dir    string
	resume bool
	facts
}

// facts are what Hankloom itself has to remember of a conversation.
type facts struct {
	ID    string `json:"id"`
	Codon string `json:"codon"`
	// Continues is set when it began as a copy of the previous codon's, and
	// Orphan when it should have, but there was none.
	Continues  bool `json:"continues,omitempty"`
	Orphan     bool `json:"orphan,omitempty"`
	Extensions int  `json:"extensions,omitempty"`
	Replied    bool `json:"replied,omitempty"`
	Failed     bool `json:"failed,omitempty"`
	// Full is set once it has been compacted.
	Full bool `json:"full,omitempty"`
}

// findConversation returns the conversation to go on with or to start, with
// the workspace made ready for it.
func (s *session) findConversation(ctx context.Context) (*conversation, error) {
	// With a fixed workspace, so that moving the execution changes nothing.
	values := s.values
	values.Workspace = "/"
	given, err := s.bundle.Prompt(ctx, s.Objects, s.codon, values)
	if err != nil {
		return nil, err
	}
	model, sessions := s.codon.Resolved, s.WorkDir().Sessions()
	which := conversationPrefix + bundle.Digest(s.Run, s.At.String(), strconv.Itoa(s.in.Conversation)) + "-"
	name := which + bundle.Digest(given.User, given.System, model.String(), model.Effort, s.bundle.Harnesses[s.codon.ID], s.codon.ContinuationMode)
	c := &conversation{dir: filepath.Join(sessions, name)}

	saved, _ := os.ReadDir(sessions) // there is none before the first codon
	for _, entry := range saved {
		if !strings.HasPrefix(entry.Name(), which) {
			continue
		} else if entry.Name() != name {
			return c, s.startOver(ctx, c, "its prompt or model was changed")
		} else if c.facts, c.resume = readFacts(c.dir); c.resume {
			return c, nil
		}
		return c, s.startOver(ctx, c, "its saved conversation cannot be continued")
	}
	if err := s.restoreIf(ctx, s.Restore || s.WasInterrupted, s.From); err != nil {
		return nil, err
	}
	return c, s.create(c)
}

// startOver goes back to the workspace that the conversation began with.
func (s *session) startOver(ctx context.Context, c *conversation, why string) error {
	if _, used := s.Record.Totals(s.account()); used.Calls > 0 {
		if err := s.Record.Emit(infof("%s starts over, because %s", s.At, why)); err != nil {
			return err
		}
	}
	if err := s.restoreIf(ctx, true, s.in.Rigged); err != nil {
		return err
	}
	return s.create(c)
}

// create replaces the earlier conversations, which their snapshots still hold.
// The facts come last, and tell a folder that is whole.
func (s *session) create(c *conversation) error {
	c.resume, c.facts = false, facts{ID: uuid.NewSHA1(uuid.NameSpaceOID, []byte(filepath.Base(c.dir))).String(), Codon: s.At.String()}
	continues := s.codon.ContinuationMode == hank.ContinuePrevious
	if err := s.keepOnlyPrevious(continues); err != nil {
		return err
	}
	if err := durable.MkdirAll(c.agentDir()); err != nil {
		return err
	}
	previous := conversation{dir: filepath.Join(s.WorkDir().Sessions(), previousFolder)}
	if before, ok := readFacts(previous.dir); ok && before.Replied && !before.Failed {
		c.ID, c.Continues, c.Replied = before.ID, true, true
		if err := os.CopyFS(c.agentDir(), os.DirFS(previous.agentDir())); err != nil {
			return err
		}
	} else {
		c.Orphan = continues
	}
	return c.keepFacts()
}

func (s *session) keepOnlyPrevious(wanted bool) error {
	sessions, keep := s.WorkDir().Sessions(), ""
	saved, _ := os.ReadDir(sessions)
	for _, entry := range saved {
		dir := filepath.Join(sessions, entry.Name())
		if !strings.HasPrefix(entry.Name(), conversationPrefix) {
			continue
		} else if known, ok := readFacts(dir); wanted && ok && known.Codon == s.in.Previous && keep == "" {
			keep = dir
		} else if err := execution.RemoveAll(dir); err != nil {
			return err
		}
	}
	if target := filepath.Join(sessions, previousFolder); keep != "" && keep != target {
		return os.Rename(keep, target)
	}
	return nil
}

// mendConversation lets the next codon continue one that had failed until it was repaired.
func (t *task) mendConversation(repaired bool) (err error) {
	if !repaired {
		return nil
	}
	saved, _ := os.ReadDir(t.WorkDir().Sessions())
	for _, entry := range saved {
		c := conversation{dir: filepath.Join(t.WorkDir().Sessions(), entry.Name())}
		if c.facts, _ = readFacts(c.dir); c.Codon == t.At.String() {
			c.Failed = false
			err = errors.Join(err, c.keepFacts())
		}
	}
	return err
}

func readFacts(dir string) (f facts, ok bool) {
	data, err := os.ReadFile(filepath.Join(dir, factsFile))
	return f, err == nil && json.Unmarshal(data, &f) == nil
}

func (c *conversation) keepFacts() error { return writeJSON(filepath.Join(c.dir, factsFile), c.facts) }

func writeJSON[T any](path string, value T) error {
	data, err := json.Marshal(value)
	return errors.Join(err, durable.WriteFile(path, data, 0o644))
}

// turn names the newest prompt, unless that is the conversation's first.
func (c *conversation) turn() string {
	if !c.Continues && c.Extensions == 0 {
		return ""
	}
	return uuid.NewSHA1(uuid.NameSpaceOID, fmt.Append(nil, filepath.Base(c.dir), " ", c.Extensions)).String()
}

func (c *conversation) agentDir() string { return filepath.Join(c.dir, "agent") }

func (c *conversation) outcomePath(attempt int) string {
	return filepath.Join(c.dir, fmt.Sprintf("outcome-%d.json", attempt))
}

// keepOutcome spares a model call if the worker dies before Temporal has the result.
func (c *conversation) keepOutcome(attempt int, o protocol.Outcome) error {
	if failed := o.Failure != nil; failed != c.Failed {
		c.Failed = failed
		if err := c.keepFacts(); err != nil {
			return err
		}
	}
	data, err := json.Marshal(o)
	if err != nil {
		return err
	}
	return os.WriteFile(c.outcomePath(attempt), data, 0o644)
}

func (c *conversation) outcome(attempt int) (protocol.Outcome, bool) {
	var o protocol.Outcome
	data, err := os.ReadFile(c.outcomePath(attempt))
	return o, err == nil && json.Unmarshal(data, &o) == nil
}

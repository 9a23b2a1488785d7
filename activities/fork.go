package activities

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/hank/steptype"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
	"github.com/hankloom/hankloom/internal/sys/proc"
)

const (
	maxItems = 10_000
	// maxItem keeps an item well within what an environment variable can hold.
	maxItem = 32 << 10
)

// StartBranches fixes a step's branches, and the snapshot that they start from.
func (a *Activities) StartBranches(ctx context.Context, in protocol.StartBranchesInput) (protocol.Branches, error) {
	return perform(ctx, a, in.StepRef, func(ctx context.Context, t *task) (f protocol.Branches, err error) {
		if err := cmp.Or(t.beginAt(ctx), t.Remote.Gather(ctx)); err != nil {
			return f, err
		}
		if f.Files = t.From; !in.Resumes {
			if f.Files, err = t.fork(ctx); err != nil {
				return f, err
			}
		}
		items, err := t.items(f.Files.Snapshot)
		if err != nil {
			return f, err
		} else if t.codon.Type == steptype.Parallel && !slices.Equal(items, childIDs(t.codon)) {
			return f, t.failRun("", fmt.Sprintf("The branches of %s have been edited since they started; put them back, or roll back to the step before it", t.At))
		}
		f.Count, f.Done = len(items), make([]byte, (len(items)+7)/8)
		for n := range items {
			if branch, _ := t.Record.Branch(f.Files.Snapshot, n); branch.Done {
				f.Done[n/8] |= 1 << (n % 8)
			}
		}
		if err := t.Record.Once(t.key("fork"), event.BranchesStarted{StepID: t.At.String(), Count: f.Count}); err != nil {
			return f, err
		}
		in.Next.Files = f.Files
		return f, t.advance(in.Next)
	})
}

func childIDs(container *hank.Step) []string {
	ids := make([]string, len(container.Codons))
	for i, child := range container.Codons {
		ids[i] = child.ID
	}
	return ids
}

func (t *task) fork(ctx context.Context) (_ plan.Point, err error) {
	items := t.codon.Items
	if t.codon.Type == steptype.Parallel {
		items = childIDs(t.codon)
	} else if t.codon.ItemsFrom != "" {
		if items, err = t.listItems(ctx); err != nil {
			return plan.Point{}, err
		}
	}
	state, err := json.Marshal(execution.Fork{Run: t.Run, Step: t.At.String(), Items: items, Edits: t.editsTaken()})
	if err != nil {
		return plan.Point{}, err
	}
	s, err := t.Repo.Snapshot(ctx, "fork", state)
	if err != nil {
		return plan.Point{}, fmt.Errorf("snapshot the workspace: %w", err)
	} else if len(s.Omitted) > 0 {
		return plan.Point{}, t.failRun("snapshot", fmt.Sprintf("The branches of %s would lack %s, which is unreadable, or git-ignored and over --snapshot-limit. "+
			"Remove it, or resume with a higher limit", t.At, excerpt.Line(strings.Join(s.Omitted, ", "), 500)))
	}
	return plan.Point{Snapshot: s.ID, Checkpoint: t.From.Checkpoint}, nil
}

// listItems runs itemsFrom. Each line that is not blank is an item.
func (t *task) listItems(ctx context.Context) ([]string, error) {
	log, err := t.openLog("command")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	var items []string
	problem := ""
	lines := proc.Lines(maxItem, func(line []byte, cut bool) {
		switch line = bytes.TrimSuffix(line, []byte("\r")); {
		case problem != "" || len(bytes.TrimSpace(line)) == 0:
		case len(items) == maxItems:
			problem = "printed more than 10,000 items; put several on a line, or split the work"
		case cut:
			problem = fmt.Sprintf("printed an item of more than 32 KiB, its number %d; put it in a file, and print that file's name", len(items)+1)
		case !utf8.Valid(line) || slices.Contains(line, 0):
			problem = fmt.Sprintf("printed an item that is not UTF-8 text, its number %d; print one item to a line", len(items)+1)
		default:
			items = append(items, string(line))
		}
	})
	m, err := t.runCommand(ctx, testCommand(t.codon.ItemsFrom), t.WorkDir().Workspace(), log, lines, io.Discard)
	if err = errors.Join(err, lines.Close()); err != nil {
		return nil, err
	} else if m != nil {
		problem = m.what
	}
	if problem != "" {
		return nil, protocol.Outcome{Failure: &event.Failure{Type: event.UnknownFailure, Message: t.conceal("Its itemsFrom " + problem)}}.Err()
	}
	return items, nil
}

// items returns those of a fork.
func (s *Site) items(fork string) ([]string, error) {
	state, err := s.Fork(fork)
	return state.Items, err
}

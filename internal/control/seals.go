package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
	"github.com/hankloom/hankloom/internal/sys/paths"
)

// Seal is a checkpoint, and whether it is on the present timeline.
type Seal struct {
	checkpoint.Checkpoint
	Current bool `json:"current"`
}

// seals are all of an execution's checkpoints, oldest first.
type seals []Seal

func readSeals(repo *checkpoint.Repo, t record.Current) (seals, error) {
	checkpoints, err := repo.Checkpoints()
	if err != nil {
		return nil, fmt.Errorf("read the checkpoints: %w", err)
	}
	all := make(seals, len(checkpoints))
	wanted := t.Head.State.Files.Checkpoint
	// A branch's seals stand with the seal that merges them. Of work that was redone, the newest does.
	merged, seen := t.Head.State.Stage == plan.Forked, map[string]bool{}
	for i, c := range slices.Backward(checkpoints) {
		// The failed attempts after the head count too, until a rollback leaves them.
		all[i] = Seal{c, c.ID == wanted || (c.Run == t.Run && t.Rewind == nil)}
		if key := c.Type + " " + c.Codon; c.Aside {
			all[i].Current, seen[key] = all[i].Current || (merged && !seen[key]), true
		} else if merged = c.ID == wanted; merged {
			wanted, seen = c.Parent, map[string]bool{}
		}
	}
	return all, nil
}

// find resolves a point: a codon's id for its completed seal, ID:start for the
// seal that its agent started from, "last", or the start of a checkpoint's id.
func (s seals) find(point string) (checkpoint.Checkpoint, error) {
	codon, start := strings.CutSuffix(point, ":start")
	// The present timeline comes first, so that a codon's id means what status shows.
	for _, current := range []bool{true, false} {
		for _, seal := range slices.Backward(s) {
			switch {
			case seal.Current != current:
			case seal.Codon == point && (seal.Type == event.CompletedCheckpoint || seal.Type == event.SkippedCheckpoint):
				return seal.Checkpoint, nil
			case seal.Codon == codon && start:
				return s.startOf(seal.Checkpoint)
			}
		}
	}
	var matches []checkpoint.Checkpoint
	for _, seal := range s {
		if point == "last" && seal.Current && !seal.Aside && seal.Type == event.CompletedCheckpoint {
			matches = []checkpoint.Checkpoint{seal.Checkpoint}
		} else if len(point) >= 4 && strings.HasPrefix(seal.ID, point) {
			matches = append(matches, seal.Checkpoint)
		}
	}
	switch len(matches) {
	case 0:
		return checkpoint.Checkpoint{}, fmt.Errorf(`no checkpoint matches %q; "hankloom checkpoints" lists them, and a loop's codon is named like build#0`, point)
	case 1:
		return matches[0], nil
	}
	return checkpoint.Checkpoint{}, fmt.Errorf("%q starts the ids of %d checkpoints; give more of it", point, len(matches))
}

// startOf returns a codon's rig seal or, if it has no rig, the seal before it.
func (s seals) startOf(c checkpoint.Checkpoint) (checkpoint.Checkpoint, error) {
	codon := c.Codon
	for c.Codon == codon && c.Type != event.RigCheckpoint {
		if c = s.parent(c); c.ID == "" {
			return c, fmt.Errorf("nothing was sealed before %s; to run it again from the start, use --start-new", codon)
		}
	}
	return c, nil
}

// parent is the zero Checkpoint for the first.
func (s seals) parent(c checkpoint.Checkpoint) checkpoint.Checkpoint {
	if i := slices.IndexFunc(s, func(seal Seal) bool { return seal.ID == c.Parent }); i >= 0 {
		return s[i].Checkpoint
	}
	return checkpoint.Checkpoint{}
}

// codonsAfter lists the codons that going back to a checkpoint undoes, newest first.
func (s seals) codonsAfter(to checkpoint.Checkpoint) []string {
	codons := []string{}
	for _, seal := range slices.Backward(s) {
		if seal.ID == to.ID {
			break
		} else if seal.Current {
			codons = append(codons, seal.Codon)
		}
	}
	return slices.Compact(codons)
}

// shadow is an execution's checkpoints, open for reading beside any run.
type shadow struct {
	repo     *checkpoint.Repo
	timeline record.Current
	seals    seals
}

func (c *Control) readShadow(ctx context.Context, found execution.Found) (*shadow, error) {
	if err := c.pull(ctx, found, mirror.Record|mirror.Checkpoints); err != nil {
		return nil, err
	} else if !paths.Exists(found.Dir.Shadow().Git) {
		return nil, fmt.Errorf("the execution %s has not started yet", found.Meta.ID)
	}
	t, err := record.ReadCurrent(found.Dir.State())
	if err != nil {
		return nil, err
	}
	repo, err := checkpoint.OpenReadOnly(found.Dir.Shadow().Git)
	if err != nil {
		return nil, fmt.Errorf("open the checkpoints: %w", err)
	}
	all, err := readSeals(repo, t)
	if err != nil {
		return nil, errors.Join(err, repo.Close())
	}
	return &shadow{repo, t, all}, nil
}

// Checkpoints lists the checkpoints of all an execution's timelines, oldest first.
func (c *Control) Checkpoints(ctx context.Context, found execution.Found) ([]Seal, error) {
	s, err := c.readShadow(ctx, found)
	if err != nil {
		return nil, err
	}
	return s.seals, s.repo.Close()
}

// Diff returns how the whole workspace changed from one point to another, and
// writes the patch if there is somewhere to write it. With no second point it
// shows what led to the first: its codon's work since the seal before.
func (c *Control) Diff(ctx context.Context, found execution.Found, first, second string, patch io.Writer) ([]checkpoint.Change, error) {
	s, err := c.readShadow(ctx, found)
	if err != nil {
		return nil, err
	}
	defer s.repo.Close()
	from, err := s.seals.find(first)
	if err != nil {
		return nil, err
	}
	to := from
	if second != "" {
		if to, err = s.seals.find(second); err != nil {
			return nil, err
		}
	} else if to.Type == event.RigCheckpoint {
		from = s.seals.parent(to)
	} else {
		from, _ = s.seals.startOf(to) // before the first seal there is the origin
	}
	before := cmp.Or(from.Snapshot, s.timeline.Origin.Snapshot)
	if patch != nil {
		if err := s.repo.Patch(ctx, patch, before, to.Snapshot); err != nil {
			return nil, err
		}
	}
	return s.repo.Changes(before, to.Snapshot)
}

package step

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/edits"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
)

// Effect returns what is known of a "once" step's effect on the outside world. In a forEach it
// goes by the item, since a list that is made again may have another order. Records hold the digest.
func (t *Task) Effect() (record.Effect, error) {
	var place []string
	inBranch := false
	for _, frame := range t.Ref.At {
		if frame.Fork == "" {
			place = append(place, frame.ID, strconv.Itoa(frame.Iteration))
			continue
		}
		fork, err := t.Handle.Fork(frame.Fork)
		if err != nil {
			return record.Effect{}, err
		}
		item := fork.Items[frame.Iteration]
		repeats := 0
		for _, earlier := range fork.Items[:frame.Iteration] {
			if earlier == item {
				repeats++
			}
		}
		place = append(place, frame.ID, item, strconv.Itoa(repeats))
		inBranch = true
	}
	effect := record.Effect{Step: t.ID()}
	if inBranch {
		effect.Items = bundle.Digest(place...)
	}
	return t.Record.KnownEffect(effect), nil
}

// SetEffect records the state of an effect, and returns once no other worker could miss it.
func (t *Task) SetEffect(effect record.Effect, state string) error {
	effect.Step = t.ID()
	effect.State = state
	if err := t.Record.AddEffect(effect); err != nil {
		return err
	}
	return t.SaveWork()
}

// BeginEffect returns the effect as one that starts from the workspace as it lies. It records nothing.
func (t *Task) BeginEffect(ctx context.Context, effect record.Effect) (record.Effect, error) {
	before, err := t.Snapshot(ctx, "before an effect")
	if err != nil {
		return record.Effect{}, err
	}
	effect.Run = t.Ref.Run
	effect.Branch = t.Handle.BranchDir
	effect.Before = before.Snapshot
	effect.After = ""
	return effect, nil
}

// EndEffect is SetEffect for an effect whose files the workspace has. The state is recorded even if they cannot be.
func (t *Task) EndEffect(effect record.Effect, state string) error {
	after, snapshotErr := t.Snapshot(t.SaveCtx, "after an effect")
	effect.Run = t.Ref.Run
	effect.Before = cmp.Or(effect.Before, t.Ref.From.Snapshot)
	effect.After = after.Snapshot
	if err := t.SetEffect(effect, state); err != nil {
		return err
	}
	return snapshotErr
}

// HasEvidence reports whether the workspace is as an earlier try at an unfinished effect left it.
func (t *Task) HasEvidence(effect record.Effect) bool {
	start := t.Record.Current().Start
	switch {
	case effect.State != record.Started:
		return false
	case effect.After != "" && t.Handle.Meta.Pooled(): // a branch that is resumed gets a new workspace
		return false
	case effect.Run == t.Ref.Run:
		return true
	}
	return start.Reason != "rollback" && (effect.Run == "" || effect.Run == start.Source.RunID)
}

// RedoEffectFiles makes the changes to the workspace that an effect made on another timeline.
// If they conflict with it, and force is not set, it changes nothing and says why.
func (t *Task) RedoEffectFiles(ctx context.Context, effect record.Effect, force bool) (obstacle string, err error) {
	found := []record.Effect{effect}
	if err := edits.FindEffectFiles(t.Handle.Repo, t.Record, found); err != nil {
		return "", err
	}
	change := checkpoint.Edit{From: found[0].Before, To: found[0].After}
	if change.To == "" {
		message := fmt.Sprintf("No snapshot has what %s wrote in the workspace when it ran, so later steps may lack that", t.ID())
		return "", t.Once("effect files", event.Error{Severity: event.Warning, Message: message})
	}
	conflicts, err := t.Handle.Repo.Redo(ctx, change, force)
	if err != nil {
		return "", fmt.Errorf("put back the files of %s: %w", t.ID(), err)
	}
	if len(conflicts) == 0 {
		return "", nil
	}
	var paths []string
	for _, conflict := range conflicts {
		paths = append(paths, conflict.Path)
	}
	return fmt.Sprintf("it has run before, and what it wrote in %s conflicts with the workspace. "+
		"Its versions are in the shadow repository, in the tree %.10s. "+
		"Resolved as completed, it gets its other files back and leaves those as they lie", ShortList(paths), change.To), nil
}

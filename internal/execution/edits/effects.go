package edits

import (
	"context"
	"fmt"
	"slices"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
	"github.com/hankloom/hankloom/internal/sys/paths"
)

// KeepCutEffects comes before a rollback. It records a workspace as what an
// effect has written, if the process died before it could do so itself.
func KeepCutEffects(ctx context.Context, h *execution.Handle) error {
	for _, effect := range h.Record.Effects() {
		if !liesInWorkspace(effect, h) {
			continue
		}
		after, err := snapshotCutEffect(ctx, effect, h, h)
		if err != nil {
			return err
		}
		effect.After = after
		if err := h.Record.AddEffect(effect); err != nil {
			return err
		}
	}
	return nil
}

// liesInWorkspace reports whether what an unfinished effect wrote is in a folder of the execution, and in no snapshot.
func liesInWorkspace(effect record.Effect, h *execution.Handle) bool {
	if effect.State != record.Started || effect.After != "" || effect.Run != h.Record.Current().Run {
		return false
	}
	inUnknownBranch := effect.Items != "" && effect.Branch == ""
	return !h.Meta.Pooled() && !inUnknownBranch && paths.IsDir(h.Dir.BranchDir(effect.Branch).Workspace())
}

// snapshotCutEffect saves the workspace in which an effect of from was at work, in the repository of to.
func snapshotCutEffect(ctx context.Context, effect record.Effect, from, to *execution.Handle) (id string, err error) {
	repo := to.Repo
	if from != to || effect.Branch != "" {
		repo, err = repo.At(from.Dir.BranchShadow(effect.Branch))
		if err != nil {
			return "", err
		}
	}
	now, err := repo.Snapshot(ctx, "after an effect", nil)
	if err != nil {
		return "", fmt.Errorf("save what %s wrote: %w", effect.Step, err)
	}
	return now.ID, nil
}

// InheritEffects gives a fork the effects of its original, and the files that they wrote.
func InheritEffects(ctx context.Context, fork, original *execution.Handle) error {
	effects := original.Record.Effects()
	if err := FindEffectFiles(original.Repo, original.Record, effects); err != nil {
		return err
	}
	var snapshots []string
	for i, effect := range effects {
		switch {
		case effect.After != "":
			snapshots = append(snapshots, effect.Before, effect.After)
		case liesInWorkspace(effect, original):
			after, err := snapshotCutEffect(ctx, effect, original, fork)
			if err != nil {
				return err
			}
			effects[i].After = after
			snapshots = append(snapshots, effect.Before)
		}
	}
	if err := fork.Repo.ImportSnapshots(ctx, original.Repo, snapshots); err != nil {
		return err
	}
	for _, effect := range effects {
		if err := fork.Record.AddEffect(effect); err != nil {
			return err
		}
	}
	return nil
}

// FindEffectFiles fills in the snapshots of finished effects that name none, as
// those of the first release do. They are those of the step's seal, and of the seal before it.
func FindEffectFiles(repo *checkpoint.Repo, r *record.Record, effects []record.Effect) error {
	lacksFiles := func(e record.Effect) bool { return e.State == event.Completed && e.After == "" }
	if !slices.ContainsFunc(effects, lacksFiles) {
		return nil
	}
	all, err := repo.Checkpoints()
	if err != nil {
		return err
	}
	for i, effect := range effects {
		if !lacksFiles(effect) {
			continue
		}
		seal, ok := sealOf(effect, all)
		if !ok {
			continue
		}
		effects[i].Before = r.Current().Origin.Snapshot
		effects[i].After = seal.Snapshot
		if seal.Parent == "" {
			continue
		}
		parent, err := repo.Checkpoint(seal.Parent)
		if err != nil {
			return err
		}
		effects[i].Before = parent.Snapshot
	}
	return nil
}

// sealOf picks the nearest in time, since in the step's other seals it was only passed.
func sealOf(effect record.Effect, all []checkpoint.Checkpoint) (seal checkpoint.Checkpoint, found bool) {
	for _, c := range all {
		if c.Codon != effect.Step || c.Type != event.CompletedCheckpoint {
			continue
		}
		if !found || c.Time.Sub(effect.Time.Time).Abs() < seal.Time.Sub(effect.Time.Time).Abs() {
			seal = c
			found = true
		}
	}
	return seal, found
}

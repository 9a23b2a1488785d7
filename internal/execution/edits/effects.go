package edits

import (
	"context"
	"fmt"
	"slices"

	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
)

// KeepCutEffects comes before a rollback. It records the workspace as what an
// effect has written, if the process died before it could do so itself.
func KeepCutEffects(ctx context.Context, repo *checkpoint.Repo, r *record.Record) error {
	for _, effect := range r.Effects() {
		inBranch := effect.Items != ""
		if effect.State != record.Started || effect.After != "" || inBranch || effect.Run != r.Current().Run {
			continue
		}
		now, err := repo.Snapshot(ctx, "after an effect", nil)
		if err != nil {
			return fmt.Errorf("snapshot the workspace: %w", err)
		}
		effect.After = now.ID
		if err := r.AddEffect(effect); err != nil {
			return err
		}
	}
	return nil
}

// InheritEffects gives a fork the effects of its original, and the files that they wrote.
func InheritEffects(ctx context.Context, repo *checkpoint.Repo, r *record.Record, fromRepo *checkpoint.Repo, from *record.Record) error {
	effects := from.Effects()
	if err := FindEffectFiles(fromRepo, from, effects); err != nil {
		return err
	}
	var snapshots []string
	for _, effect := range effects {
		if effect.After != "" {
			snapshots = append(snapshots, effect.Before, effect.After)
		}
	}
	if err := repo.ImportSnapshots(ctx, fromRepo, snapshots); err != nil {
		return err
	}
	for _, effect := range effects {
		if err := r.AddEffect(effect); err != nil {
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

package control

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/agent/replay"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/budget"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
	"github.com/hankloom/hankloom/internal/sys/paths"
)

// amend makes the hank as it is now, with the request's settings, the bundle in
// force, and reports whether that replaced another. Checked is nil when the
// execution is being resumed. Every refusal comes before any change.
func (h *held) amend(ctx context.Context, t *target, checked *Checked) (bool, error) {
	lastID := h.record.Current().Bundle
	var last *bundle.Bundle
	var err error
	if lastID != "" {
		if last, err = bundle.Load(ctx, h.store, lastID); err != nil {
			return false, err
		}
	}
	relink := false
	if checked == nil {
		if checked, err = h.runnable(t, last); err != nil {
			return false, err
		}
		if relink, err = h.checkData(ctx, t, checked); err != nil {
			return false, err
		}
	}
	b := checked.Bundle
	if last != nil {
		if err := h.checkEdit(t, last, b); err != nil {
			return false, err
		}
	}

	if !checked.Stored {
		if b.Files, err = bundle.Freeze(ctx, h.store, b.Hank); err != nil {
			return false, err
		}
		t.meta.HankHash = b.Hank.Digest
	} else if !h.Meta.Pooled() {
		h.noticef("%s is gone, so the run goes on with the copy that the execution keeps", t.meta.HankPath)
	}
	if dir := t.meta.Options.Replay; dir != "" {
		if b.Replay, err = replay.Collect(ctx, dir, h.store); err != nil {
			return false, err
		}
	}
	id, err := h.saveBundle(ctx, b)
	if err != nil {
		return false, err
	}
	if err := h.saveMeta(t, relink); err != nil {
		return false, err
	}
	h.record.KeepStateFile(b.Hank)
	if !h.Meta.Pooled() {
		if err := h.catchUp(ctx, b.Settings.Output, b.Settings.OverwriteOutput); err != nil {
			return false, err
		}
	}
	if id == lastID {
		return false, nil
	}
	if last != nil {
		for _, change := range changes(last, b) {
			h.Notice(change)
		}
		h.noticeIf(h.rigChange(last, b))
	}
	return last != nil, h.record.Update(func(timeline *record.Current) { timeline.Bundle = id })
}

// checkData reports whether the workspace needs the data anew.
func (h *held) checkData(ctx context.Context, t *target, checked *Checked) (bool, error) {
	if t.keepsCopy() || h.Meta.Pooled() {
		return false, nil
	}
	t.meta.Unhashed = t.unhashed(t.old.Unhashed, h.ownFiles(t, checked)...)
	hash, err := t.hash(ctx, t.meta.Unhashed)
	if err != nil {
		return false, err
	}
	same := hash == t.old.DataHash
	if !same && !slices.Equal(t.meta.Unhashed, t.old.Unhashed) {
		// What is left out now may have been counted then.
		asBefore, err := t.hash(ctx, t.old.Unhashed)
		if err != nil {
			return false, err
		}
		same = asBefore == t.old.DataHash
	}
	if !same && !t.Force && !t.IgnoreDataMismatch {
		return false, errors.New("the data is not what this execution started on; pass --force to go on with it as it is now, or start another execution")
	}
	t.meta.DataHash = hash
	return !same || t.meta.LinkType != t.old.LinkType || (t.meta.DataPath != t.old.DataPath && t.meta.LinkType == execution.Linked), nil
}

// rigChange says what an edit to its rig means for a codon that is under way.
func (h *held) rigChange(last, b *bundle.Bundle) string {
	t, was, now := h.record.Current(), last.Plan(), b.Plan()
	at, underWay := t.Head.State.At, t.Ended == "" && t.Rewind == nil && t.Run != ""
	if was.Path(at) == nil && len(at) > 0 {
		return ""
	} else if len(at) == 0 || t.Head.State.Stage == plan.Done {
		at = was.Following(at)
	}
	switch {
	case at == nil || now.Path(at) == nil || was.At(at).Rig == now.At(at).Rig:
	case underWay && was.At(at).Rig == "" && !t.Head.State.Owes():
		return fmt.Sprintf("%s starts over, because it now has a rig", at)
	case t.Head.State.Owes() || (underWay && t.Head.State.Stage == plan.Rigged):
		return fmt.Sprintf("The rig of %s has run already, so its edit does not reach that codon. Edit the workspace's copy too, or roll back to the codon before", at)
	}
	return ""
}

// saveMeta puts the data in the workspace, and then the metadata that says so.
func (h *held) saveMeta(t *target, relink bool) (err error) {
	if h.Meta.Pooled() {
		h.Meta, err = h.Dir.SaveMeta(t.meta)
		return err
	}
	home, homeErr := h.home()
	if t.Text != nil {
		if err = homeErr; err == nil {
			t.meta.DataPath, err = home.SaveInput(t.TextKind, t.Text)
		}
		if err != nil {
			return err
		}
	}
	if relink || t.old == nil || !h.Dir.HasInput() {
		if err := h.Dir.PlaceInput(t.meta.DataPath, t.meta.LinkType); err != nil {
			return err
		}
	}
	t.meta.ResolvedDataPath = paths.Resolved(t.meta.DataPath)
	if h.Meta, err = h.Dir.SaveMeta(t.meta); err == nil && homeErr == nil {
		home.Remember(h.Meta.ID, h.Dir)
	}
	return err
}

// changes describes an amendment.
func changes(last, b *bundle.Bundle) []string {
	var notes, files, models []string
	if b.Hank.Digest != last.Hank.Digest {
		notes = append(notes, "Using the edited hank for the steps that are not yet sealed")
	}
	for _, file := range b.Files {
		if old := last.Tree(file.Path); file.Object != "" && (len(old) == 0 || old[0] != file) {
			files = append(files, file.Path)
		}
	}
	if files != nil {
		notes = append(notes, "Using the edited "+excerpt.Line(strings.Join(files, ", "), 300))
	}
	for _, codon := range b.Hank.Codons() {
		old, now := last.Hank.Step(codon.ID), fmt.Sprintf("%s on %s", codon.Resolved, b.Harnesses[codon.ID])
		if old != nil && fmt.Sprintf("%s on %s", old.Resolved, last.Harnesses[codon.ID]) != now && !slices.Contains(models, now) {
			models = append(models, now)
		}
	}
	if models != nil {
		notes = append(notes, "Steps that are not yet sealed now use "+strings.Join(models, " and "))
	}
	if !maps.Equal(last.Settings.Params, b.Settings.Params) {
		notes = append(notes, "Using the new params for the steps that are not yet sealed")
	}
	if was, now := last.Settings.MaxDollars, b.Settings.MaxDollars; now == 0 && was != 0 {
		notes = append(notes, "The dollar cap has been removed")
	} else if now != was {
		notes = append(notes, "The dollar cap is now "+budget.Dollars(now))
	}
	if was, now := last.Settings.MaxTimeSeconds, b.Settings.MaxTimeSeconds; now == 0 && was != 0 {
		notes = append(notes, "The time cap has been removed")
	} else if now != was {
		notes = append(notes, fmt.Sprintf("The time cap is now %g s", now))
	}
	return notes
}

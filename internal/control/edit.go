package control

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/hank/steptype"
	"github.com/hankloom/hankloom/internal/plan"
)

// checkEdit refuses an edited hank under which a step would be passed by, or run again.
func (h *held) checkEdit(t *target, last, b *bundle.Bundle) error {
	if b.Hank.Digest == last.Hank.Digest {
		return nil
	}
	for _, place := range h.places() {
		if err := checkPlace(place, last, b); err != nil {
			return fmt.Errorf("%w, or start another execution", err)
		}
	}
	if t.Yes || t.Force || h.Confirm("The hank has been edited since this execution last ran. Use it for the steps that are not yet sealed?") {
		return nil
	}
	return errors.New("the hank has been edited since this execution last ran; pass -y to use it for the steps that are not yet sealed, or --start-new to start over")
}

// places lists where the execution stands: its head, those of its unfinished branches, and the steps that wait.
func (h *held) places() []plan.State {
	t := h.record.Current()
	places := []plan.State{t.Head.State}
	for i := 0; i < len(places); i++ {
		if places[i].Stage == plan.Forked {
			places = append(places, h.record.Unfinished(places[i].Files.Snapshot)...)
		}
	}
	for _, q := range t.Questions {
		places = append(places, plan.State{At: q.At})
	}
	return places
}

func checkPlace(place plan.State, last, b *bundle.Bundle) error {
	outline, at := b.Plan(), place.At
	if len(at) == 0 {
		return nil
	} else if outline.Path(at) == nil {
		return fmt.Errorf("this execution stands at the codon %s, which the hank no longer has in that place; put it back, roll back to before it", at)
	}
	for _, frame := range at {
		was, now := last.Hank.Step(frame.ID), b.Hank.Step(frame.ID)
		// A rollback can lead to a step that only an earlier hank had.
		if was != nil && was.Type != now.Type && (was.IsContainer() || now.IsContainer() || !place.Sealed()) {
			return fmt.Errorf("this execution stands in %s, which cannot become a %s step now; put it back, roll back to before it", frame.ID, now.Type)
		}
	}
	if was, now := last.Hank.Step(at.Codon()), b.Hank.Step(at.Codon()); place.Stage == plan.Forked && !sameBranches(was, now) {
		return fmt.Errorf("the branches of %s have started, and would not change with the hank; put them back, roll back to before it", at)
	}
	was, now := stepsUpTo(last, at), stepsUpTo(b, at)
	for _, step := range b.Hank.All() {
		if done := slices.Contains(was, step.ID); done && !slices.Contains(now, step.ID) {
			return fmt.Errorf("the codon %s is sealed, and would run again where the hank now has it; put it back before %s", step.ID, at.Codon())
		} else if !done && slices.Contains(now, step.ID) {
			return fmt.Errorf("the codon %s now comes before %s, where this execution stands, and would never run; move it after, roll back to before its place", step.ID, at.Codon())
		}
	}
	return nil
}

func sameBranches(was, now *hank.Step) bool {
	sameID := func(a, b hank.Step) bool { return a.ID == b.ID }
	return slices.Equal(was.Items, now.Items) && was.ItemsFrom == now.ItemsFrom && (now.Type != steptype.Parallel || slices.EqualFunc(was.Codons, now.Codons, sameID))
}

func stepsUpTo(b *bundle.Bundle, at plan.Cursor) []string {
	var ids []string
	for _, step := range b.Hank.All() {
		if ids = append(ids, step.ID); step.ID == at.Codon() {
			break
		}
	}
	return ids
}

package socket

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/control/inspect"
	"github.com/hankloom/hankloom/internal/plan/event"
)

var finalSeals = []string{event.CompletedCheckpoint, event.ErrorCheckpoint, event.SkippedCheckpoint}

// sealsMeant lists, for each checkpointType, the types of seal that it takes, the preferred first.
var sealsMeant = map[string][][]string{
	event.RigCheckpoint:       {{event.RigCheckpoint}},
	event.CompletedCheckpoint: {{event.CompletedCheckpoint}},
	event.ErrorCheckpoint:     {{event.ErrorCheckpoint}},
	event.SkippedCheckpoint:   {{event.SkippedCheckpoint}},
	"start":                   {{event.RigCheckpoint}, finalSeals},
	"end":                     {finalSeals, {event.RigCheckpoint}},
}

// rollback makes a command of a way to pick a checkpoint's id from all of them, oldest first.
func rollback(pick func([]inspect.Seal, arguments) (string, error)) func(*client, arguments) error {
	return func(c *client, a arguments) error {
		seals, err := c.run.Checkpoints(c.life)
		if err != nil {
			return err
		}
		id, err := pick(seals, a)
		if err != nil {
			return err
		}
		_, err = c.run.Rollback(c.life, control.Rollback{Point: id, GoOn: a.AutoRestart})
		return err
	}
}

// newest returns the id of the last seal of the present timeline that fits, or "".
func newest(seals []inspect.Seal, fits func(inspect.Seal) bool) string {
	for _, seal := range slices.Backward(seals) {
		if seal.Current && fits(seal) {
			return seal.ID
		}
	}
	return ""
}

func byPrefix(seals []inspect.Seal, a arguments) (string, error) {
	for _, currentOnly := range []bool{true, false} {
		matches := slices.DeleteFunc(slices.Clone(seals), func(s inspect.Seal) bool {
			return !strings.HasPrefix(s.ID, a.CheckpointSha) || (currentOnly && !s.Current)
		})
		if len(matches) == 1 {
			return matches[0].ID, nil
		}
		if len(matches) > 1 {
			return "", fmt.Errorf("%q is ambiguous: it starts %d checkpoints; give more of it", a.CheckpointSha, len(matches))
		}
	}
	return "", fmt.Errorf("no checkpoint starts with %q; checkpoint.list has them all", a.CheckpointSha)
}

func byCodon(seals []inspect.Seal, a arguments) (string, error) {
	for _, types := range sealsMeant[a.CheckpointType] {
		id := newest(seals, func(s inspect.Seal) bool { return s.Codon == a.CodonID && slices.Contains(types, s.Type) })
		if id != "" {
			return id, nil
		}
	}
	return "", fmt.Errorf("the present timeline has no %s checkpoint of %q; checkpoint.list has them all", a.CheckpointType, a.CodonID)
}

func lastSuccess(seals []inspect.Seal, _ arguments) (string, error) {
	id := cmp.Or(
		newest(seals, func(s inspect.Seal) bool { return !s.Aside && s.Type == event.CompletedCheckpoint }),
		newest(seals, func(s inspect.Seal) bool { return !s.Aside }),
	)
	if id == "" {
		return "", errors.New("there are no checkpoints yet")
	}
	return id, nil
}

var statusAt = map[string]string{
	event.CompletedCheckpoint: event.Completed,
	event.ErrorCheckpoint:     event.Failed,
	event.SkippedCheckpoint:   event.Skipped,
}

func (c *client) listCheckpoints(a arguments) error {
	run := cmp.Or(a.RunID, c.run.RunID())
	if run == "" {
		return errors.New("no run has started yet")
	}
	seals, err := c.run.Checkpoints(c.life)
	if err != nil {
		return err
	}
	list := event.CheckpointList{RunID: run, CurrentBranch: "run-" + run, Checkpoints: listed(seals, a.RunID)}
	if len(list.Checkpoints) == 0 && run != c.run.RunID() {
		if err := c.checkRun(run); err != nil {
			return err
		}
	}
	return c.run.Emit(list)
}

// listed has the checkpoints of a run, or of all for "", newest first.
func listed(seals []inspect.Seal, run string) []event.ListedCheckpoint {
	type codonOfRun struct{ run, codon string }
	// A rig's seal has the status that its codon went on to.
	reached := map[codonOfRun]string{}
	list := []event.ListedCheckpoint{}
	for _, s := range slices.Backward(seals) {
		if run != "" && s.Run != run {
			continue
		}
		codon := codonOfRun{run: s.Run, codon: s.Codon}
		reached[codon] = cmp.Or(statusAt[s.Type], reached[codon], event.Running)
		list = append(list, event.ListedCheckpoint{
			CodonID: s.Codon, CodonName: s.Name, CheckpointType: s.Type, SHA: s.ID,
			Status: reached[codon], Timestamp: event.Time{Time: s.Time},
		})
	}
	return list
}

func (c *client) checkRun(run string) error {
	known := false
	err := c.run.Journal().Next(func(e event.Event) {
		t, _ := event.As[event.StateTransition](e)
		known = known || t.RunID == run
	})
	if err != nil {
		return err
	}
	if !known {
		return fmt.Errorf("this execution has no run %q", run)
	}
	return nil
}

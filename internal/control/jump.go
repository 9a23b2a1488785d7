package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/hank/steptype"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
)

// StartCodon has the run go on from a codon, over the files as they lie.
func (d *Desk) StartCodon(ctx context.Context, id string, skipRig bool) error {
	return d.order(func(h *host) error {
		if err := h.settle(ctx); err != nil {
			return err
		}
		return h.jump(ctx, id, skipRig)
	})
}

// Redo is StartCodon for the codon that ran last.
func (d *Desk) Redo(ctx context.Context) error {
	return d.order(func(h *host) error {
		if err := h.settle(ctx); err != nil {
			return err
		}
		last := h.record.Attempts(1)
		if len(last) == 0 {
			return errors.New("no codon has run yet, so there is none to redo")
		}
		return h.jump(ctx, last[0].CodonID, false)
	})
}

func (h *host) jump(ctx context.Context, id string, skipRig bool) error {
	b, err := h.stored(ctx)
	if err != nil {
		return err
	}
	at, err := cursorOf(b.Hank, id)
	if err != nil {
		return err
	}
	outline, t := b.Plan(), h.record.Current()
	head, rig := t.Head.State, outline.At(at).Rig
	if err := checkPassage(b.Hank, t, at); err != nil {
		return err
	}
	skipRig = skipRig && rig != ""
	between := len(head.At) == 0 || (head.Stage == plan.Done && outline.Path(head.At) != nil)
	if between && resting(t) && !h.inCodon() && !skipRig {
		if head.LoopEnd == "" && slices.Equal(at, outline.Following(head.At)) {
			return h.goOn(ctx)
		}
	}

	if err := h.halt(); err != nil {
		return err
	}
	files, err := h.repo.Snapshot(h.life, "start", nil)
	if err != nil {
		return fmt.Errorf("snapshot the workspace: %w", err)
	}
	t = h.record.Current()
	state := t.Head.State.To(at, plan.Ready)
	state.Files = plan.Point{Snapshot: files.ID, Checkpoint: t.Head.State.Files.Checkpoint}
	if skipRig {
		state.Stage, state.Rig, state.BeforeRig = plan.Rigged, rig, state.Files
	}
	// A run that is left open would be taken for one that crashed.
	if run, open := h.record.LastRun(); open {
		if err := h.record.Emit(event.Transition{Type: event.RunCompleted, Data: event.Change{RunID: run}}); err != nil {
			return err
		}
	}
	codons := h.record.Codons()
	first := slices.IndexFunc(codons, func(c record.Codon) bool { return c.ID == id })
	again := first >= 0
	if again { // it must not continue its own conversation
		state.Previous = lastCodon(b.Hank, codons[:first])
	}
	err = h.record.Update(func(t *record.Current) {
		t.Head, t.Rewind, t.Owner = record.Head{State: state}, nil, ""
		t.Ended, t.Failure, t.WaitUntil, t.Stop, t.Edits = "", "", time.Time{}, "", nil
		t.Paused, t.Questions = false, nil
		if again { // which makes the next run a retry
			t.Ended, t.Failure = event.Failed, id+" is to run again"
		}
	})
	if err != nil {
		return err
	}
	return h.restart(false, "")
}

// checkPassage refuses to leave behind what only a gate or a person may settle.
func checkPassage(h *hank.Hank, t record.Current, to plan.Cursor) error {
	head := t.Head.State
	if head.Owes() && !slices.Equal(to, head.At) {
		return fmt.Errorf("%s still owes its gate or its outputs, which cannot be passed by; go on with it, redo it, or roll back", head.At)
	} else if len(t.Questions) > 0 {
		return fmt.Errorf("%s is waiting for an answer; give that, or roll back", t.Questions[0].StepID)
	}
	steps := inOrder(h.Steps)
	place := func(c plan.Cursor) int {
		return slices.IndexFunc(steps, func(s hank.Step) bool { return s.ID == c.Codon() })
	}
	from := place(head.At)
	if from < 0 || head.Sealed() {
		from++
	}
	for _, passed := range steps[from:max(from, place(to))] {
		if passed.Type == steptype.Approval {
			return fmt.Errorf("the approval %s comes first, and cannot be passed by", passed.ID)
		}
	}
	return nil
}

// inOrder lists all steps, with a container after those in it, which is when it is sealed.
func inOrder(steps []hank.Step) (all []hank.Step) {
	for _, step := range steps {
		all = append(append(all, inOrder(step.Codons)...), step)
	}
	return all
}

// lastCodon is the newest of these steps that had a conversation outside a branch, or nil.
func lastCodon(h *hank.Hank, ran []record.Codon) plan.Cursor {
	for _, c := range slices.Backward(ran) {
		if at, err := cursorOf(h, c.ID); err == nil && h.Step(at.Codon()).Type == steptype.Codon {
			return at
		}
	}
	return nil
}

// cursorOf resolves a run-time id, such as build#2.
func cursorOf(h *hank.Hank, id string) (plan.Cursor, error) {
	parts := strings.Split(id, "#")
	path, rounds := pathTo(h.Steps, parts[0]), parts[1:]
	if path == nil {
		return nil, fmt.Errorf("the hank has no codon %q", id)
	}
	loops := path[:len(path)-1]
	if i := slices.IndexFunc(loops, func(s hank.Step) bool { return s.Type != steptype.Loop }); i >= 0 {
		return nil, fmt.Errorf("%s is in the %s step %s, and a run cannot go on from one branch alone; roll back to before that step", id, loops[i].Type, loops[i].ID)
	} else if len(rounds) != len(loops) {
		return nil, fmt.Errorf("the hank has no codon %q; name it like %s", id, parts[0]+strings.Repeat("#0", len(loops)))
	}
	var at plan.Cursor
	for i, loop := range loops {
		round, err := strconv.Atoi(rounds[i])
		if limit := loop.TerminateOn.Limit; err != nil || round < 0 || (limit > 0 && round >= limit) {
			return nil, fmt.Errorf("the loop %s has no round %q; they are counted from 0", loop.ID, rounds[i])
		}
		at = append(at, plan.Frame{ID: loop.ID, Iteration: round})
	}
	return append(at, plan.Frame{ID: parts[0]}), nil
}

// pathTo returns the containers around a step that is none itself, and then that step.
func pathTo(steps []hank.Step, id string) []hank.Step {
	for _, step := range steps {
		if step.ID == id && len(step.Codons) == 0 {
			return []hank.Step{step}
		} else if inner := pathTo(step.Codons, id); inner != nil {
			return append([]hank.Step{step}, inner...)
		}
	}
	return nil
}

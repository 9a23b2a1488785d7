package step

import (
	"strconv"

	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/record"
)

// Effect names what a "once" step does to the outside world. In a forEach it goes by the
// item, since a list that is made again may have another order. Records hold the digest.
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
	return effect, nil
}

// SetEffect records the state of an effect, and returns once no other worker could miss it.
func (t *Task) SetEffect(effect record.Effect, state string) error {
	effect.State = state
	if err := t.Record.AddEffect(effect); err != nil {
		return err
	}
	return t.SaveWork()
}

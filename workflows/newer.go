package workflows

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/hank/policy"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// leaveToNewerWorker gives up on state that a newer Hankloom wrote, as happens
// while a pool is upgraded. An error would fail the run for good, and going on
// would drop what this worker does not know. A panic fails only the workflow
// task, which Temporal offers to the pool again until a worker completes it.
func leaveToNewerWorker(problem error) {
	panic(fmt.Sprintf("This run has state from a newer Hankloom (%s). It waits for a worker that understands it; upgrade this one",
		short(strings.TrimPrefix(problem.Error(), "json: "))))
}

// decodeStrictly is json.Unmarshal, to which an unknown field is an error.
func decodeStrictly(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// checkedLoad is the result of Load, with what this worker does not know in it.
type checkedLoad struct {
	loaded protocol.Loaded
	newer  error
}

// UnmarshalJSON never fails, since an error from an activity's result would fail the run.
func (c *checkedLoad) UnmarshalJSON(data []byte) error {
	c.newer = c.decode(data)
	return nil
}

func (c *checkedLoad) decode(data []byte) error {
	if err := decodeStrictly(data, &c.loaded); err != nil {
		return err
	}
	if err := checkStage(c.loaded.Head); err != nil {
		return err
	}
	return checkSteps(c.loaded.Plan.Steps)
}

func checkStage(state plan.State) error {
	atStart := state.Stage == "" && len(state.At) == 0
	if atStart || state.Stage.Known() {
		return nil
	}
	return fmt.Errorf("unknown stage %q", state.Stage)
}

func checkSteps(steps []plan.Step) error {
	for _, step := range steps {
		if step.ID == "" {
			continue // in a branch's plan, this only holds the place of another branch
		}
		if !slices.Contains(stepTypes, step.Type) {
			return fmt.Errorf("unknown step type %q", step.Type)
		}
		if !slices.Contains([]string{"", policy.Abort, policy.Retry, policy.Ignore, policy.Block}, step.OnFailure) {
			return fmt.Errorf("unknown onFailure %q", step.OnFailure)
		}
		if !slices.Contains([]string{"", policy.IterationLimit, policy.ContextExceeded, policy.CommandSucceeds}, step.Until) {
			return fmt.Errorf("unknown terminateOn %q", step.Until)
		}
		if err := checkSteps(step.Steps); err != nil {
			return err
		}
	}
	return nil
}

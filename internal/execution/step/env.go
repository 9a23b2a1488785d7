package step

import (
	"maps"
	"path/filepath"
	"strconv"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/hank/policy"
	"github.com/hankloom/hankloom/internal/hank/steptype"
)

// loadValues finds the item and the iteration of the containers around the step.
func (t *Task) loadValues() error {
	t.Values = hank.Values{Workspace: t.Workspace(), Params: t.Bundle.Settings.Params}
	at := t.Ref.At
	for _, frame := range at[:max(len(at)-1, 0)] {
		container := t.Bundle.Hank.Step(frame.ID)
		switch {
		case container == nil: // an amendment has removed it, which the workflow is about to hear
		case container.Type == steptype.Loop:
			t.Values.Iteration = &frame.Iteration
		case container.Type == steptype.ForEach && frame.Fork != "":
			fork, err := t.Handle.Fork(frame.Fork)
			if err != nil {
				return err
			}
			t.Values.Item = &fork.Items[frame.Iteration]
		}
	}
	return nil
}

// Env is the environment of the step's commands and of its agent.
func (t *Task) Env() agent.Env {
	vars := map[string]string{"HANK_STEP": t.ID(), "HANK_EXECUTION": t.Handle.Meta.ID}
	if t.Values.Item != nil {
		vars["HANK_ITEM"] = *t.Values.Item
	}
	if t.Values.Iteration != nil {
		vars["HANK_ITERATION"] = strconv.Itoa(*t.Values.Iteration)
	}
	for name, value := range t.Values.Params {
		vars[hank.ParamVariable(name)] = value
	}
	if t.ReportsProblems() {
		vars["HANK_PROBLEM_FILE"] = t.ProblemFile()
	}
	maps.Copy(vars, t.Step.Env)
	return agent.Env{Host: t.caller.Environ, Codon: vars}
}

// ReportsProblems reports whether the step's agent is given a way to say that it cannot do its job.
func (t *Task) ReportsProblems() bool {
	return t.Traits().HasAgent && (t.Step.Accept != nil || t.Step.OnFailure == policy.Block)
}

// ProblemFile is where the agent says so. It is in snapshots but not in the workspace, where it would pass for work.
func (t *Task) ProblemFile() string {
	return filepath.Join(t.Handle.WorkDir().Sessions(), "problem.md")
}

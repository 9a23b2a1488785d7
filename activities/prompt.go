package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/hank/policy"
	"github.com/hankloom/hankloom/internal/hank/steptype"
	"github.com/hankloom/hankloom/internal/plan/event"
)

const (
	problemNotice = "If you cannot do this job, because an input is missing or the task contradicts itself, do not make anything up: " +
		"write why to the file %s (the variable HANK_PROBLEM_FILE names it too), and stop. Otherwise leave that file alone."
	feedbackNotice = "An earlier attempt at this job has left its files in the workspace. %s\n\nMend that, and finish the job."
)

// loadValues finds the item and the iteration of the containers around the step.
func (t *task) loadValues() error {
	t.values = hank.Values{Workspace: t.WorkDir().Workspace(), Params: t.bundle.Settings.Params}
	for _, frame := range t.At[:max(len(t.At)-1, 0)] {
		switch container := t.bundle.Hank.Step(frame.ID); {
		case container == nil: // an amendment has removed it, which the workflow is about to hear
		case container.Type == steptype.Loop:
			t.values.Iteration = &frame.Iteration
		case container.Type == steptype.ForEach && frame.Fork != "":
			items, err := t.items(frame.Fork)
			if err != nil {
				return err
			}
			t.values.Item = &items[frame.Iteration]
		}
	}
	return nil
}

// env is the environment of the step's commands and of its agent.
func (t *task) env() agent.Env {
	vars := map[string]string{"HANK_STEP": t.At.String(), "HANK_EXECUTION": t.Meta.ID}
	if t.values.Item != nil {
		vars["HANK_ITEM"] = *t.values.Item
	}
	if t.values.Iteration != nil {
		vars["HANK_ITERATION"] = strconv.Itoa(*t.values.Iteration)
	}
	for name, value := range t.values.Params {
		vars[hank.ParamVariable(name)] = value
	}
	if t.reportsProblems() {
		vars["HANK_PROBLEM_FILE"] = t.problemFile()
	}
	maps.Copy(vars, t.codon.Env)
	return agent.Env{Host: t.Environ, Codon: vars}
}

// fullPrompt is the codon's prompt, with what Hankloom has to add.
func (t *task) fullPrompt(ctx context.Context, feedback string) (hank.Prompt, error) {
	prompt, err := t.bundle.Prompt(ctx, t.Objects, t.codon, t.values)
	if feedback != "" {
		prompt.User += "\n\n" + fmt.Sprintf(feedbackNotice, feedback)
	}
	if t.reportsProblems() {
		prompt.User += "\n\n" + fmt.Sprintf(problemNotice, t.problemFile())
	}
	return prompt, err
}

// logPrompt keeps what the attempt's agent is told, for people to read.
func (t *task) logPrompt(prompt hank.Prompt) error {
	log, err := t.openLog("prompt")
	if err != nil {
		return err
	}
	defer log.Close()
	if info, err := log.Stat(); err != nil || info.Size() > 0 {
		return err
	}
	_, err = log.WriteString(joined(prompt))
	return err
}

func joined(prompt hank.Prompt) string {
	if prompt.System == "" {
		return prompt.User + "\n"
	}
	return prompt.System + "\n\n---\n\n" + prompt.User + "\n"
}

func (t *task) reportsProblems() bool {
	return t.codon.Type == steptype.Codon && (t.codon.Accept != nil || t.codon.OnFailure == policy.Block)
}

// problemFile is in snapshots but not in the workspace, where it would pass for work.
func (t *task) problemFile() string { return filepath.Join(t.WorkDir().Sessions(), "problem.md") }

func (t *task) clearProblem() error {
	if err := os.MkdirAll(t.WorkDir().Sessions(), 0o700); err != nil {
		return err
	}
	return os.RemoveAll(t.problemFile())
}

// problem is the agent's report that it cannot do its job, if it has made one.
func (t *task) problem() *event.Failure {
	text, err := readRegular(t.problemFile(), 64<<10)
	if errors.Is(err, os.ErrNotExist) || !t.reportsProblems() {
		return nil
	}
	return &event.Failure{Type: event.UnknownFailure, Message: t.conceal("Its agent reports a problem: " + cmp.Or(strings.TrimSpace(string(text)), "(the report is empty, or no file)"))}
}

package replay

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/plan/event"
)

const statePath = ".hankweave/state.json"

// state is what a replay needs of state.json, which both programs write alike.
type state struct {
	Runs []struct { // newest first
		RunID string `json:"runId"`
		Start struct {
			Source source `json:"source"`
		} `json:"startingConditions"`
		Codons []*record `json:"codons"`
	} `json:"runs"`
}

// source is where a run went on from.
type source struct {
	RunID      string `json:"runId"`
	AfterCodon string `json:"afterCodon"`
	Checkpoint string `json:"checkpointSha"`
	// InBranches is set when it went on with the parallel branches of the run before.
	InBranches bool `json:"inBranches"`
}

type record struct {
	CodonID string         `json:"codonId"`
	Status  string         `json:"status"`
	LogPath string         `json:"claudeLogPath"`
	Failure *event.Failure `json:"failureReason"`

	Rigged    string `json:"rigSetupCheckpoint"`
	Completed string `json:"completionCheckpoint"`
	Failed    string `json:"errorCheckpoint"`
	Skipped   string `json:"skipCheckpoint"`

	run    string
	before *record // on its timeline
}

func (r *record) ended() bool { return r.Status == "completed" || r.Status == "skipped" }

// logPath is relative to the execution.
func (r *record) logPath() string {
	if filepath.IsLocal(r.LogPath) {
		return r.LogPath
	}
	return filepath.Join(".hankweave", "runs", r.run, strings.ReplaceAll(r.CodonID, "#", "-")+"-claude.log")
}

// readState falls back on the copy that Hankweave keeps.
func readState(root *os.Root) (*state, error) {
	read := func(path string) (*state, error) {
		data, err := root.ReadFile(path)
		if err != nil {
			return nil, err
		}
		var s state
		return &s, json.Unmarshal(data, &s)
	}
	s, err := read(statePath)
	if err == nil {
		return s, nil
	}
	if s, err := read(statePath + ".bak"); err == nil {
		return s, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("it has no %s; name the folder of an execution that has run", statePath)
	}
	return nil, fmt.Errorf("%s cannot be read (%w); restore it from a backup", statePath, err)
}

// tip links each record to the one before it, and returns the newest of the present timeline.
func (s *state) tip() (tip *record) {
	// The newest record that had ended, by each way of naming a place.
	ended := map[source]*record{}
	for _, run := range slices.Backward(s.Runs) {
		from := run.Start.Source
		if !from.InBranches {
			at, known := ended[source{Checkpoint: from.Checkpoint}]
			if !known {
				at = ended[source{RunID: from.RunID, AfterCodon: from.AfterCodon}]
			}
			tip = at
		}
		for _, r := range run.Codons {
			if r == nil {
				continue
			}
			r.run = run.RunID
			r.before = tip
			tip = r
			ended[source{Checkpoint: r.Rigged}] = r.before
			for _, checkpoint := range []string{r.Completed, r.Failed, r.Skipped} {
				ended[source{Checkpoint: checkpoint}] = r
			}
			ended[source{RunID: r.run, AfterCodon: r.CodonID}] = r
			delete(ended, source{})
		}
	}
	return tip
}

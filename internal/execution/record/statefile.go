package record

import (
	"bufio"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/hank/policy"
	"github.com/hankloom/hankloom/internal/hank/steptype"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/sys/durable"
)

// stateFile schedules the writing of state.json, which is for readers only.
type stateFile struct {
	hank  *hank.Hank // nil until the file is wanted
	timer *time.Timer
	// pause grows with the file, so that writing it takes a fixed share of the time.
	pause time.Duration
}

// stateHead is state.json but for its lists, "runs" and "executionPlan".
type stateHead struct {
	CurrentRunID      *string `json:"currentRunId"`
	InitialCheckpoint string  `json:"initialCheckpoint,omitempty"`
}

type planEntry struct {
	CodonID     string             `json:"codonId"`
	Codon       *plannedCodon      `json:"codon"`
	LoopContext *event.LoopContext `json:"loopContext,omitempty"`
}

// plannedCodon leaves out what may be secret or large.
type plannedCodon struct {
	ID                string         `json:"id"`
	Name              string         `json:"name"`
	Description       string         `json:"description,omitempty"`
	Model             plannedModel   `json:"model"`
	ContinuationMode  string         `json:"continuationMode"`
	CheckpointedFiles []string       `json:"checkpointedFiles,omitempty"`
	OnFailure         string         `json:"onFailure"`
	Budget            *policy.Budget `json:"budget,omitempty"`
}

type plannedModel struct {
	ProviderID string `json:"providerId"`
	ModelID    string `json:"modelId"`
}

// KeepStateFile has state.json written from now on, with the plan of this hank.
func (r *Record) KeepStateFile(h *hank.Hank) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.file.hank = h
	r.touchStateFile()
}

func (r *Record) touchStateFile() {
	if r.file.hank == nil || r.file.timer != nil {
		return
	}
	r.file.timer = time.AfterFunc(max(r.file.pause, 200*time.Millisecond), func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.file.timer = nil
		if r.file.hank != nil {
			began := time.Now()
			_ = r.writeStateFile(true) // the next transition tries again, and Close reports it
			r.file.pause = 50 * time.Since(began)
		}
	})
}

func (r *Record) closeStateFile() error {
	if r.file.hank == nil {
		return nil
	}
	if r.file.timer != nil {
		r.file.timer.Stop()
	}
	err := r.writeStateFile(false)
	r.file.hank = nil
	return err
}

func (r *Record) writeStateFile(live bool) error {
	head := stateHead{InitialCheckpoint: r.timeline.Origin.Checkpoint}
	if current := r.runs.current(); live && current != nil {
		head.CurrentRunID = &current.RunID
	}
	runs := slices.Clone(r.runs.runs)
	slices.Reverse(runs)
	err := durable.Write(filepath.Join(r.dir, "state.json"), 0o644, func(file io.Writer) error {
		w := &jsonWriter{out: bufio.NewWriterSize(file, 64<<10)}
		writeObject(w, head, func() {
			writeList(w, "runs", runs, func(w *jsonWriter, one *run) {
				writeObject(w, one, func() { writeList(w, "codons", one.Codons, writeValue) })
			})
			writeList(w, "executionPlan", r.executionPlan(), writeValue)
		})
		return w.finish()
	})
	if err != nil {
		return fmt.Errorf("write state.json: %w", err)
	}
	return nil
}

// executionPlan lists each step, with containers expanded as far as the timeline has come.
func (r *Record) executionPlan() []planEntry {
	reached := map[string]bool{}
	for a := r.runs.tip; a != nil; a = a.before {
		for i, char := range a.within {
			if char == '/' {
				reached[a.within[:i+1]] = true
			}
		}
	}
	var entries []planEntry
	codons := map[string]*plannedCodon{} // shared by a loop's iterations
	var add func(step hank.Step, outer plan.Cursor, loop *event.LoopContext)
	add = func(step hank.Step, outer plan.Cursor, loop *event.LoopContext) {
		at := append(slices.Clone(outer), plan.Frame{ID: step.ID})
		if !steptype.Of(step.Type).Contains {
			if codons[step.ID] == nil {
				codons[step.ID] = planned(step)
			}
			entries = append(entries, planEntry{CodonID: at.String(), Codon: codons[step.ID], LoopContext: loop})
			return
		}
		frame := &at[len(at)-1]
		for once := true; once || reached[append(at, plan.Frame{}).Within()]; frame.Iteration++ {
			for i, child := range step.Codons {
				switch step.Type {
				case steptype.Loop:
					loop = &event.LoopContext{LoopID: step.ID, Iteration: frame.Iteration, CodonIndexInLoop: i}
				case steptype.Parallel:
					frame.Iteration = i
				}
				add(child, at, loop)
			}
			once = false
		}
	}
	for _, step := range r.file.hank.Steps {
		add(step, nil, nil)
	}
	return entries
}

func planned(c hank.Step) *plannedCodon {
	return &plannedCodon{
		ID: c.ID, Name: c.Name, Description: c.Description, Model: plannedModel{ProviderID: c.Resolved.Provider, ModelID: c.Resolved.ID},
		ContinuationMode: c.ContinuationMode, CheckpointedFiles: c.CheckpointedFiles, OnFailure: c.OnFailure, Budget: c.Budget,
	}
}

// Package replay is the harness that plays an earlier execution's transcripts,
// Hankloom's or Hankweave's. It calls no model and runs no tool.
package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/storage/objects"
)

// Set is what the agents of an execution said.
type Set struct {
	// Codons has the attempts of each run-time id, oldest first.
	Codons map[string][]Attempt `json:"codons"`
}

// Attempt is one recorded launch of an agent.
type Attempt struct {
	Transcript string `json:"transcript,omitempty"` // a stored object; empty if the file was gone
	// Ended is set when the codon completed or was skipped. Its transcript may
	// still lack a result, as when a budget stopped the agent.
	Ended bool `json:"ended,omitempty"`
	// Failure was classified with more evidence than the transcript keeps.
	Failure *event.Failure `json:"failure,omitempty"`
}

// Collect stores the transcripts of the present timeline of the execution in
// dir: what a rollback or a resume left behind is not part of it.
func Collect(ctx context.Context, dir string, s objects.Store) (*Set, error) {
	set, err := collect(ctx, dir, s)
	if err != nil {
		return nil, fmt.Errorf("replay %s: %w", dir, err)
	}
	return set, nil
}

func collect(ctx context.Context, dir string, s objects.Store) (*Set, error) {
	// The state names the files, and may have come from anyone.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	state, err := readState(root)
	if err != nil {
		return nil, err
	}
	set := &Set{Codons: map[string][]Attempt{}}
	runOf, taken := map[string]string{}, map[string]bool{}
	for r := state.tip(); r != nil; r = r.before {
		// A codon that a later run began again counts from there. Hankweave
		// writes a retry over the attempt before it, of which nothing is left.
		path := r.logPath()
		if run, begun := runOf[r.CodonID]; begun && run != r.run || taken[path] {
			continue
		}
		object, err := put(ctx, s, root, path)
		if errors.Is(err, fs.ErrNotExist) && r.LogPath == "" {
			continue // it had no agent, or failed before that started
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("read the transcript of %s: %w", r.CodonID, err)
		}
		runOf[r.CodonID] = r.run
		taken[path] = true
		attempt := Attempt{Transcript: object, Ended: r.ended(), Failure: r.Failure}
		set.Codons[r.CodonID] = slices.Insert(set.Codons[r.CodonID], 0, attempt)
	}
	if len(set.Objects()) == 0 {
		return nil, errors.New("it has no transcripts in .hankweave/runs; name an execution in which an agent has run")
	}
	return set, nil
}

func put(ctx context.Context, s objects.Store, root *os.Root, path string) (string, error) {
	info, err := root.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a file", path)
	}
	f, err := root.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	// An agent may still be adding to it.
	return s.Put(ctx, io.NewSectionReader(f, 0, info.Size()))
}

// Objects lists, sorted, the stored objects that the set names. A nil set has none.
func (s *Set) Objects() []string {
	if s == nil {
		return nil
	}
	var objects []string
	for _, attempts := range s.Codons {
		for _, a := range attempts {
			if a.Transcript != "" {
				objects = append(objects, a.Transcript)
			}
		}
	}
	slices.Sort(objects)
	return slices.Compact(objects)
}

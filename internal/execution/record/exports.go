package record

import (
	"fmt"
)

// Export is one group of outputs that has passed its gate.
type Export struct {
	Codon string `json:"codon"`
	// Checkpoint is the codon's seal, and Snapshot holds the files.
	Checkpoint string   `json:"checkpoint"`
	Group      int      `json:"group"`
	Snapshot   string   `json:"snapshot"`
	Globs      []string `json:"globs"`
	// Dir is the output folder; empty when the outputs are only recorded.
	Dir string `json:"dir,omitempty"`
	// Host names the pool's worker that Dir is on.
	Host      string   `json:"host,omitempty"`
	Outputs   []Output `json:"outputs"`
	Unmatched []string `json:"unmatched,omitempty"`
}

// Warning is what to say of one of Unmatched.
func (e Export) Warning(glob string) string {
	return fmt.Sprintf("The output pattern %q of %s matched nothing", glob, e.Codon)
}

// Output is a file or folder of an Export.
type Output struct {
	Path string `json:"path"` // in the workspace
	// Name is its path in the output folder, fixed before the copy begins.
	Name string `json:"name"`
}

type exports struct {
	log lineLog
	// byCheckpoint holds the newest entry of each group.
	byCheckpoint map[string][]Export
}

func (x *exports) open(path string, write bool) error {
	x.byCheckpoint = map[string][]Export{}
	return x.log.open(path, write, eachJSON(x.add))
}

func (x *exports) add(e Export) {
	groups := x.byCheckpoint[e.Checkpoint]
	for i := range groups {
		if groups[i].Group == e.Group {
			groups[i] = e
			return
		}
	}
	x.byCheckpoint[e.Checkpoint] = append(groups, e)
}

// AddExport records an export, durably.
func (r *Record) AddExport(e Export) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := appendJSON(&r.exports.log, e, true); err != nil {
		return fmt.Errorf("record the outputs: %w", err)
	}
	r.exports.add(e)
	return nil
}

// Export returns what was last recorded for a group, or the zero Export.
func (r *Record) Export(checkpoint string, group int) Export {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.exports.byCheckpoint[checkpoint] {
		if e.Group == group {
			return e
		}
	}
	return Export{}
}

// Exports lists the exports that the present timeline has finished, oldest first.
func (r *Record) Exports() []Export {
	r.mu.Lock()
	defer r.mu.Unlock()
	head := r.timeline.Head.State
	var all []Export
	for _, attempt := range r.history(0) {
		for _, e := range r.exports.byCheckpoint[attempt.CompletionCheckpoint] {
			owed := head.Owes() && e.Checkpoint == head.Files.Checkpoint && e.Group >= head.Group
			if !owed {
				all = append(all, e)
			}
		}
	}
	return all
}

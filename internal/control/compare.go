package control

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
)

// Comparison sets the present timelines of two executions side by side. Its
// changes lead from A to B.
type Comparison struct {
	A      Compared        `json:"a"`
	B      Compared        `json:"b"`
	Codons []ComparedCodon `json:"codons"`
	// Files is how the workspaces differ at their last seals.
	Files []checkpoint.Change `json:"files"`
	// Outputs lists those that either has exported since they parted, also the "same" ones.
	Outputs []checkpoint.Change `json:"outputs"`
}

// Compared is one of the two executions. Its sums leave out the shared codons.
type Compared struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	State     string `json:"state"`
	Rehearsal bool   `json:"rehearsal"`
	Usage
}

// Usage is what some work took.
type Usage struct {
	Dollars     float64 `json:"costUsd"`
	CostUnknown bool    `json:"costUnknown,omitempty"`
	Seconds     float64 `json:"seconds"`
}

// ComparedCodon has nil for an execution that has not run the codon.
type ComparedCodon struct {
	ID string `json:"id"`
	// Shared is set for a codon from before a fork, which ran once for both.
	Shared bool      `json:"shared"`
	A      *CodonRun `json:"a"`
	B      *CodonRun `json:"b"`
	// Files are those that the codon changed on either side, and left different.
	Files []checkpoint.Change `json:"files"`
}

// CodonRun sums one execution's attempts at a codon.
type CodonRun struct {
	Status   string `json:"status"`
	Model    string `json:"model,omitempty"`
	Attempts int    `json:"attempts"`
	Usage
}

// SameOutput is the kind of an output that does not differ.
const SameOutput = "same"

func (u *Usage) add(more Usage) {
	*u = Usage{u.Dollars + more.Dollars, u.CostUnknown || more.CostUnknown, u.Seconds + more.Seconds}
}

// withSides opens two executions, so that a's repository reads the snapshots of both.
func (c *Control) withSides(ctx context.Context, first, second execution.Found, use func(a, b *side) error) error {
	a, err := c.readSide(ctx, first)
	if err != nil {
		return err
	}
	defer a.repo.Close()
	b, err := c.readSide(ctx, second)
	if err != nil {
		return err
	}
	defer b.repo.Close()
	if err := a.repo.Borrow(b.repo); err != nil {
		return fmt.Errorf("open the checkpoints: %w", err)
	}
	return use(a, b)
}

// Compare says what two executions took and made, codon by codon. It only reads them.
func (c *Control) Compare(ctx context.Context, first, second execution.Found) (result Comparison, err error) {
	err = c.withSides(ctx, first, second, func(a, b *side) error {
		result = Comparison{A: a.heading(), B: b.heading(), Codons: []ComparedCodon{}}
		shared := sharedCodons(a, b)
		for _, id := range interleave(a.order, b.order) {
			row := ComparedCodon{ID: id, Shared: shared[id], A: a.runs[id], B: b.runs[id], Files: []checkpoint.Change{}}
			if row.Shared {
				if row.A == nil || row.A.Attempts == 0 {
					row.A = cmp.Or(row.B, row.A)
				}
				row.B = row.A
			} else if row.Files, err = codonFiles(a, b, id); cmp.Or(err, ctx.Err()) != nil {
				return cmp.Or(err, ctx.Err())
			} else {
				result.A.add(a.share(id))
				result.B.add(b.share(id))
			}
			result.Codons = append(result.Codons, row)
		}
		if result.Outputs, err = compareOutputs(a, b, shared); err != nil || a.last() == "" || b.last() == "" {
			result.Files = []checkpoint.Change{}
			return err
		}
		files, err := a.repo.Changes(a.last(), b.last())
		result.Files = append([]checkpoint.Change{}, files...)
		return err
	})
	return result, err
}

// ComparePatch writes the patch from one execution's workspace to another's, at
// a point that both have or, with none, as they were last sealed.
func (c *Control) ComparePatch(ctx context.Context, first, second execution.Found, point string, w io.Writer) error {
	return c.withSides(ctx, first, second, func(a, b *side) error {
		var snapshots []string
		for _, s := range []*side{a, b} {
			snapshot := s.last()
			if point != "" {
				seal, err := s.seals.find(point)
				if err != nil {
					return fmt.Errorf("in %s, %w", s.status.ID, err)
				}
				snapshot = seal.Snapshot
			} else if snapshot == "" {
				return fmt.Errorf("the execution %s has not started yet", s.status.ID)
			}
			snapshots = append(snapshots, snapshot)
		}
		return a.repo.Patch(ctx, w, snapshots[0], snapshots[1])
	})
}

// share is what a codon adds to the total. A branch's time is in its container's.
func (s *side) share(codon string) Usage {
	use := cmp.Or(s.runs[codon], &CodonRun{}).Usage
	if s.ends[codon].Aside {
		use.Seconds = 0
	}
	return use
}

func (s *side) heading() Compared {
	return Compared{ID: s.status.ID, Name: s.status.Name, State: s.status.State, Rehearsal: s.status.Rehearsal}
}

// last is the snapshot that the execution would go on from.
func (s *side) last() string { return s.timeline.Head.State.Files.Snapshot }

// sharedCodons are those up to the last seal that both have. A fork does not copy the seals of branches.
func sharedCodons(a, b *side) map[string]bool {
	shared := map[string]bool{}
	for _, s := range []*side{a, b} {
		before := false
		for _, id := range slices.Backward(s.order) {
			if before = before || (a.ends[id].ID != "" && a.ends[id].ID == b.ends[id].ID); before {
				shared[id] = true
			}
		}
	}
	return shared
}

// interleave merges two orders, so that a loop's extra rounds stay in their place.
func interleave(a, b []string) []string {
	inA, before := map[string]bool{}, map[string][]string{}
	for _, id := range a {
		inA[id] = true
	}
	var all, own []string
	for _, id := range b {
		if inA[id] {
			before[id], own = own, nil
		} else {
			own = append(own, id)
		}
	}
	for _, id := range a {
		all = append(append(all, before[id]...), id)
	}
	return append(all, own...)
}

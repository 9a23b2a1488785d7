// Package plan is the outline of a hank and a cursor over it. It is all that
// the workflow knows of a hank, so it holds no prompt, command or variable.
package plan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hankloom/hankloom/internal/hank"
)

// Step is a codon, or a container of steps. The hank itself is the outermost
// container, with no id.
type Step struct {
	ID     string      `json:"id,omitempty"`
	Name   string      `json:"name,omitempty"`
	Budget hank.Budget `json:"budget,omitzero"`

	Steps      []Step `json:"steps,omitempty"`
	Iterations int    `json:"iterations,omitempty"` // 0 unless it is a loop

	// Rig is a digest of the codon's rig and its sources; empty when it has none.
	Rig string `json:"rig,omitempty"`
	// Outputs is a digest of the codon's outputs and gates.
	Outputs string `json:"outputs,omitempty"`
	// Gated has an entry for each group of outputs: whether a gate stands before it.
	Gated     []bool           `json:"gated,omitempty"`
	OnFailure string           `json:"onFailure,omitempty"`
	Retry     hank.RetryConfig `json:"retry,omitzero"`
}

// Cursor is the address of a codon: the containers around it, outermost first,
// then the codon. It goes by id, so that it keeps its meaning in an edited hank.
type Cursor []Frame

// Frame is one level of a Cursor.
type Frame struct {
	ID        string `json:"id"`
	Iteration int    `json:"iteration,omitempty"`
}

// Codon is the codon's id as the hank spells it.
func (c Cursor) Codon() string {
	if len(c) == 0 {
		return ""
	}
	return c[len(c)-1].ID
}

// Loop is the innermost loop around the codon.
func (c Cursor) Loop() (Frame, bool) {
	if len(c) < 2 {
		return Frame{}, false
	}
	return c[len(c)-2], true
}

// IDs lists the containers and the codon.
func (c Cursor) IDs() []string {
	ids := make([]string, len(c))
	for i, frame := range c {
		ids[i] = frame.ID
	}
	return ids
}

// String is the codon's run-time id, such as implement#2.
func (c Cursor) String() string {
	var id strings.Builder
	id.WriteString(c.Codon())
	for _, frame := range c[:max(len(c)-1, 0)] {
		id.WriteString("#" + strconv.Itoa(frame.Iteration))
	}
	return id.String()
}

// Index is the place of a direct child, or -1.
func (s *Step) Index(id string) int {
	return slices.IndexFunc(s.Steps, func(child Step) bool { return child.ID == id })
}

// Path returns s and then the step of each frame. It is nil if the cursor names
// no codon under s.
func (s *Step) Path(c Cursor) []*Step {
	path := []*Step{s}
	for _, frame := range c {
		i := s.Index(frame.ID)
		if i < 0 {
			return nil
		}
		s = &s.Steps[i]
		path = append(path, s)
	}
	if len(s.Steps) > 0 {
		return nil
	}
	return path
}

// Codon returns the codon at a cursor that Path accepts.
func (s *Step) Codon(c Cursor) *Step { return s.Path(c)[len(c)] }

// Reasons why a loop ends.
const (
	IterationLimit = "iteration_limit"
	BudgetExceeded = "budget_exceeded"
)

// Round is an iteration that has ended.
type Round struct {
	Loop Frame `json:"loop"`
	// Final is why the loop ends with this iteration; empty if it goes on.
	Final string `json:"final,omitempty"`
}

// Next returns the codon after c (the first for an empty cursor, none after the
// last) and the iterations that end on the way. With overBudget the loop around
// c ends at once. Loops expand one step at a time, so their length costs nothing.
func (s *Step) Next(c Cursor, overBudget bool) (Cursor, []Round) {
	if len(c) == 0 {
		return s.Steps[0].enter(nil, 0), nil
	}
	var ended []Round
	path := s.Path(c)
	for depth := len(c) - 1; ; depth-- {
		parent := path[depth]
		cutShort := overBudget && depth > 0 && depth == len(c)-1
		if i := parent.Index(c[depth].ID) + 1; i < len(parent.Steps) && !cutShort {
			return parent.Steps[i].enter(c[:depth], 0), ended
		}
		if depth == 0 {
			return nil, ended
		}
		round := Round{Loop: c[depth-1]}
		switch {
		case cutShort:
			round.Final = BudgetExceeded
		case round.Loop.Iteration+1 >= parent.Iterations:
			round.Final = IterationLimit
		default:
			return parent.enter(c[:depth-1], round.Loop.Iteration+1), append(ended, round)
		}
		ended = append(ended, round)
	}
}

// enter returns the cursor of the first codon in s.
func (s *Step) enter(outer Cursor, iteration int) Cursor {
	c := append(slices.Clone(outer), Frame{s.ID, iteration})
	if len(s.Steps) == 0 {
		return c
	}
	return s.Steps[0].enter(c, 0)
}

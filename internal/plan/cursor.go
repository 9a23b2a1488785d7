package plan

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Cursor is the address of a step: the containers around it, outermost first,
// then the step. It goes by id, so that it keeps its meaning in an edited hank.
type Cursor []Frame

// Frame is one level of a Cursor.
type Frame struct {
	ID string `json:"id"`
	// Iteration is that of a loop, or the number of a branch.
	Iteration int `json:"iteration,omitempty"`
	// Fork is the snapshot that a parallel or forEach step's branches start from. It holds their items.
	Fork string `json:"fork,omitempty"`
}

// Codon is the step's id as the hank spells it.
func (c Cursor) Codon() string {
	if len(c) == 0 {
		return ""
	}
	return c[len(c)-1].ID
}

// Container is the address of the container around the step; empty at the top.
func (c Cursor) Container() Cursor {
	if len(c) < 2 {
		return nil
	}
	// The container's own address names none of its iterations.
	container := len(c) - 2
	return append(slices.Clone(c[:container]), Frame{ID: c[container].ID})
}

// containers are the frames around the step.
func (c Cursor) containers() []Frame { return c[:max(len(c)-1, 0)] }

// Iteration is the number of the iteration or branch that the step is in.
func (c Cursor) Iteration() int {
	if len(c) < 2 {
		return 0
	}
	return c[len(c)-2].Iteration
}

// Within names the iterations and branches around the step. For a step that is
// deeper in the same ones, it is longer and starts the same.
func (c Cursor) Within() string {
	var path strings.Builder
	for _, frame := range c.containers() {
		path.WriteString(frame.ID + "#" + strconv.Itoa(frame.Iteration) + "/")
	}
	return path.String()
}

// withinFrame is one container in a Within. An id may itself have a # or a / in it.
var withinFrame = regexp.MustCompile(`(?s)(.+?)#(\d+)/`)

// ParseCursor is the address of a step, from its Within and its run-time id. It has no forks.
func ParseCursor(within, id string) Cursor {
	var c Cursor
	numbers := ""
	for _, match := range withinFrame.FindAllStringSubmatch(within, -1) {
		iteration, _ := strconv.Atoi(match[2]) // Within has written it
		c = append(c, Frame{ID: match[1], Iteration: iteration})
		numbers += "#" + match[2]
	}
	return append(c, Frame{ID: strings.TrimSuffix(id, numbers)})
}

// Branch returns the innermost branch around the step, and its name, such as
// analyses#1. The name is empty outside all branches.
func (c Cursor) Branch() (Frame, string) {
	for i, frame := range slices.Backward(c) {
		if frame.Fork != "" {
			return frame, c[:i+1].String() + "#" + strconv.Itoa(frame.Iteration)
		}
	}
	return Frame{}, ""
}

// Accounts lists what the step's spending counts against: each step by its id,
// and a container inside another by its run-time id too, which its budget goes by.
func (c Cursor) Accounts() []string {
	var ids []string
	for i, frame := range c {
		ids = append(ids, frame.ID)
		isInnerContainer := i > 0 && i < len(c)-1
		if isInnerContainer {
			ids = append(ids, c[:i+1].String())
		}
	}
	return ids
}

// String is the step's run-time id, such as implement#2.
func (c Cursor) String() string {
	var id strings.Builder
	id.WriteString(c.Codon())
	for _, frame := range c.containers() {
		id.WriteString("#" + strconv.Itoa(frame.Iteration))
	}
	return id.String()
}

package progress

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/hank/steptype"
)

// maxTurn keeps a damaged id from taking all memory.
const maxTurn = 10_000_000

// stepPaths says where each step of a hank lies: its index in each container, outermost first.
type stepPaths map[string][]int

func (p stepPaths) add(steps []hank.Step, outer []int) {
	for i, step := range steps {
		p[step.ID] = append(slices.Clone(outer), i)
		p.add(step.Codons, p[step.ID])
	}
}

// split parts a run-time id into its step's path and its turn of each container
// around it. The path is nil if the hank has no such step.
func (p stepPaths) split(id string) (path, turns []int) {
	// A step's own id may have a #, so numbers come off only until the rest fits.
	for len(p[id]) != len(turns)+1 {
		cut := strings.LastIndexByte(id, '#')
		turn, err := strconv.Atoi(id[cut+1:])
		if cut < 0 || err != nil || turn < 0 || turn > maxTurn {
			return nil, nil
		}
		id = id[:cut]
		turns = slices.Insert(turns, 0, turn)
	}
	return p[id], turns
}

// find returns the node of a run-time id, or nil if the hank has no such step.
func (t *tree) find(id string) *Node {
	path, turns := t.paths.split(id)
	if path == nil {
		return nil
	}
	n := t.root.keepKid(path[0])
	for depth, turn := range turns {
		index := path[depth+1]
		if n.Step.Type == steptype.Parallel && turn != index {
			return nil // an amendment has moved it to another branch
		}
		n = n.keepKid(turn).keepKid(index)
	}
	return n
}

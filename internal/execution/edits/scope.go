package edits

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
	"github.com/hankloom/hankloom/internal/sys/glob"
)

// CheckRepair says why a block cannot be released with the workspace at a
// snapshot. The refusal is empty if it can.
func CheckRepair(repo *checkpoint.Repo, q event.Question, now string, force bool) (refusal string, err error) {
	if force {
		return "", nil
	}
	if q.StopOnly {
		return fmt.Sprintf("%s has used up its repairs, so this block is stop-only; "+
			"to try it again all the same, add --force", q.StepID), nil
	}
	if q.Scope == nil {
		return "", nil
	}
	scope, err := glob.NewSet(q.Scope)
	if err != nil {
		return "", err
	}
	changes, err := repo.Changes(q.Snapshot, now)
	if err != nil {
		return "", err
	}
	changes = slices.DeleteFunc(changes, func(c checkpoint.Change) bool { return picks(scope.Root(), c.Path) })
	if len(changes) == 0 {
		return "", nil
	}
	return fmt.Sprintf("the repair changes %s, outside the scope of %s (%s); undo that, or add --force",
		names(changes), q.StepID, strings.Join(q.Scope, ", ")), nil
}

func picks(scope glob.Scope, path string) bool {
	for i, char := range path {
		if char == '/' {
			var reached bool
			scope, reached = scope.Enter(path[:i])
			if !reached {
				return false
			}
		}
	}
	return scope.Picks(path)
}

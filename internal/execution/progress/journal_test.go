package progress

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/hank/steptype"
	"github.com/hankloom/hankloom/internal/plan/event"
)

// journal feeds a Progress, with a clock that moves only when told.
type journal struct {
	*Progress
	now    time.Time
	branch string
}

func follow(steps ...hank.Step) *journal {
	j := &journal{Progress: New(&hank.Hank{Steps: steps}), now: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)}
	j.change(event.RunStarted, event.Change{RunID: "first"})
	return j
}

func codon(id string) hank.Step { return hank.Step{Type: steptype.Codon, ID: id} }

func container(kind, id string, steps ...hank.Step) hank.Step {
	return hank.Step{Type: kind, ID: id, Codons: steps}
}

func (j *journal) wait(seconds int) { j.now = j.now.Add(time.Duration(seconds) * time.Second) }

func (j *journal) emit(d event.Data) *Node {
	data, _ := json.Marshal(d)
	return j.Add(event.Event{Timestamp: event.Time{Time: j.now}, Type: d.EventType(), Data: data, Branch: j.branch})
}

func (j *journal) change(kind string, c event.Change) *Node {
	return j.emit(event.StateTransition{Transition: event.Transition{Type: kind, Data: c}})
}

func (j *journal) open(id string) *Node {
	return j.change(event.CodonOpened, event.Change{CodonID: id})
}

// end seals an attempt, with a checkpoint that is named like its step.
func (j *journal) end(id, status string, ending event.Ending) *Node {
	j.change(event.CheckpointCreated, event.Change{CodonID: id, SHA: id, CheckpointType: event.CompletedCheckpoint})
	metadata := event.Metadata{CheckpointSha: id, Ending: &ending}
	return j.change(event.CodonTransitioned, event.Change{CodonID: id, To: status, Metadata: metadata})
}

// run is an attempt that takes two seconds and a dollar.
func (j *journal) run(id, status string) *Node {
	j.open(id)
	j.change(event.CostsIncremented, event.Change{CodonID: id, CostDelta: new(0.25)})
	j.change(event.FinalCostSet, event.Change{CodonID: id, FinalCost: new(1.0)})
	return j.end(id, status, event.Ending{RunningSeconds: 2})
}

func (j *journal) rollBackTo(checkpoint, run string) {
	from := event.StartingConditions{Reason: "rollback", Source: event.Source{CheckpointSha: checkpoint}}
	j.change(event.RunStarted, event.Change{RunID: run, StartingConditions: from})
}

var stateNames = [States]string{"pending", "running", "asking", "done", "skipped", "flawed", "failed", "halted"}

// kids sums up each kid of a node.
func kids(n *Node) []string {
	var lines []string
	for i := range n.Kids {
		kid := n.Kid(i)
		lines = append(lines, fmt.Sprintf("%s %s $%g %v", kid.ID, stateNames[kid.Shows(false)], kid.Dollars, kid.Time))
	}
	return lines
}

func names(attempts []*Attempt) []string {
	var all []string
	for _, a := range attempts {
		all = append(all, fmt.Sprintf("%s/%s/%d", a.RunID, a.Step, a.Number))
	}
	return all
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

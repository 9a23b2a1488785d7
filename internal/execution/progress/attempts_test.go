package progress

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
)

func TestAttemptsOutlastARollback(t *testing.T) {
	j := follow(codon("a"), codon("b"))
	j.run("a", event.Completed)
	j.run("b", event.Failed)
	j.open("b")
	j.change(event.RunCrashed, event.Change{})
	equal(t, "why the last one ended", j.Newest("b").CutShort, event.Crashed)
	equal(t, "with a rollback pending", names(j.Timeline(&event.RollbackStarted{ToCheckpoint: "a"})), []string{"first/a/1"})

	j.rollBackTo("a", "second")
	j.open("b")
	equal(t, "all", names(j.Attempts()), []string{"first/a/1", "first/b/1", "first/b/2", "second/b/1"})
	equal(t, "the timeline", names(j.Timeline(nil)), []string{"first/a/1", "second/b/1"})
	equal(t, "the first run's at b", names(j.AttemptsAt("first", "b")), []string{"first/b/1", "first/b/2"})
	equal(t, "runs", j.Run().Number, 2)
}

func TestAttemptKnowsItsBranch(t *testing.T) {
	j := follow()
	forked := j.now
	j.emit(event.BranchesStarted{StepID: "each", Count: 1})
	j.branch = "each#0"
	started := event.BranchStarted{StepID: "each", Item: "red"}
	j.emit(started)
	j.run("a#0", event.Completed)
	j.branch = ""
	j.wait(1)
	j.open("each")
	equal(t, "the branch", j.NewestIn("each#0").Branch, Branch{Name: "each#0", Number: 1, Started: started})
	equal(t, "the merge's fork", j.NewestIn("").Forked, forked)
}

// The record keeps a timeline of its own, from which it writes the journal and
// answers status. What people are shown must never differ from that.
func TestTimelineAgreesWithTheRecord(t *testing.T) {
	for seed := range uint64(10) {
		dir := t.TempDir()
		rec, err := record.Open(dir)
		if err != nil {
			t.Fatal(err)
		}
		if err := rec.Emit(randomRuns(rand.New(rand.NewPCG(seed, 0)))...); err != nil {
			t.Fatal(err)
		}
		p := New(nil)
		if err := record.NewTail(dir).Next(func(e event.Event) { p.Add(e) }); err != nil {
			t.Fatal(err)
		}
		var got, want []string
		for _, a := range p.Timeline(nil) {
			got = append(got, fmt.Sprint(a.Step, " ", a.Status, " ", a.Dollars, " ", a.FinalSeal()))
		}
		for _, a := range rec.Attempts(0) {
			want = append(want, fmt.Sprint(a.CodonID, " ", a.Status, " ", a.CurrentCost, " ", a.CompletionCheckpoint))
		}
		equal(t, fmt.Sprint("seed ", seed), got, want)
		if err := rec.Close(); err != nil {
			t.Fatal(err)
		}
	}
}

// randomRuns go on from any earlier checkpoint, and leave some attempts open.
func randomRuns(r *rand.Rand) []event.Data {
	var events []event.Data
	add := func(kind string, c event.Change) { events = append(events, event.Transition{Type: kind, Data: c}) }
	checkpoints := []string{""}
	seal := func(id, kind string) {
		sha := fmt.Sprint("seal-", len(checkpoints))
		checkpoints = append(checkpoints, sha)
		add(event.CheckpointCreated, event.Change{CodonID: id, SHA: sha, CheckpointType: kind})
	}
	for run := range 5 {
		source := event.Source{CheckpointSha: checkpoints[r.IntN(len(checkpoints))], InBranches: r.IntN(3) == 0}
		add(event.RunStarted, event.Change{RunID: fmt.Sprint(run), StartingConditions: event.StartingConditions{Source: source}})
		for range 6 {
			id := fmt.Sprint("step-", r.IntN(4))
			add(event.CodonOpened, event.Change{CodonID: id})
			seal(id, event.RigCheckpoint)
			add(event.CodonTransitioned, event.Change{CodonID: id, To: event.Running})
			add(event.CostsIncremented, event.Change{CodonID: id, CostDelta: new(r.Float64())})
			if r.IntN(4) > 0 {
				seal(id, event.CompletedCheckpoint)
				add(event.CodonTransitioned, event.Change{CodonID: id, To: event.Completed, Metadata: event.Metadata{Ending: &event.Ending{}}})
			}
		}
		if run < 4 {
			add([]string{event.RunCrashed, event.RunFailed}[r.IntN(2)], event.Change{})
		}
	}
	return events
}

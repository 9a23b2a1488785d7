package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/testing/fakeapi"
)

func inFixture(fixture, name string) string {
	path, _ := filepath.Abs(filepath.Join("../fixtures", fixture, name))
	return path
}

// fixtureLine runs a fixture on its own data, in exec and with its outputs in out.
func fixtureLine(fixture string, more ...string) []string {
	return append([]string{inFixture(fixture, "hank.json"), inFixture(fixture, "data"), "-e", "exec", "-o", "out"}, more...)
}

// promptedAs returns which of a fixture's codons a call is for, by the start of its prompt.
func (w *world) promptedAs(fixture string, codons []string, r fakeapi.Request) string {
	for _, id := range codons {
		if strings.Contains(r.Prompt, w.read(inFixture(fixture, "prompts/"+id+".md"))[:20]) {
			return id
		}
	}
	return ""
}

func TestInitWritesAProjectThatRehearses(t *testing.T) {
	w := newWorld(t)
	says(t, w.run(1, "--init"), "not empty", "hankloom init")
	says(t, w.run(0, "init", "new"), "hank.json")
	w.dir = w.path("new")
	says(t, w.run(0, "validate", "hank.json", "--rehearse"), "GOOD TO RUN!", "0 warnings")
	w.run(0, "hank.json", "data", "--rehearse", "-o", "out")
	equal(t, "outputs", w.files("out"), w.files("rehearsal"))

	w.write("data/late.txt", "A message that the scripted digest does not know.\n")
	says(t, w.run(1, "hank.json", "data", "--rehearse"), "digest.md does not cite late.txt")
}

func TestReviewFixtureRehearses(t *testing.T) {
	const fixture = "plan-review-update"
	w := newWorld(t)
	says(t, w.run(0, "validate", inFixture(fixture, "hank.json"), "--rehearse"), "0 warnings")
	w.run(0, fixtureLine(fixture, "--rehearse")...)
	j := w.journal("exec")
	equal(t, "completed codons", j.completed(), words("plan review#0 update#0 review#1 update#1 review#2 update#2"))
	var rounds []string
	for _, round := range all[event.IterationCompleted](j) {
		rounds = append(rounds, fmt.Sprint(round.Iteration, round.IsFinal, " ", round.TerminationReason))
	}
	equal(t, "iterations", rounds, []string{"0 false ", "1 false ", "2 true iteration_limit"})
	equal(t, "outputs", len(w.files("out")), 6)
	equal(t, "the last plan", w.read("out/notes/plan-3.md"), w.read(inFixture(fixture, "rehearsal/plan-3.md")))
	says(t, w.read("out/notes/review-2.md"), "warehouse")
}

func TestReviewersNeverSeeThePlannersConversation(t *testing.T) {
	const fixture = "plan-review-update"
	codons := words("plan review update")
	onBothHarnesses(t, func(t *testing.T, w *world) {
		api := w.serve(func(r fakeapi.Request) fakeapi.Reply {
			id := w.promptedAs(fixture, codons, r)
			file := map[string]string{"plan": "plan.md", "review": "review.md", "update": "plan.md"}[id]
			reply := doing(r, "echo work >> "+file)
			reply.Text = "private-to-" + id
			return reply
		})
		w.run(0, fixtureLine(fixture)...)
		calls := map[string]int{}
		for _, served := range api.Served() {
			r := served.Request
			id := w.promptedAs(fixture, codons, r)
			calls[id]++
			for _, other := range codons {
				equal(t, fmt.Sprintf("call %d of %s holds the words of %s", r.Turns, id, other),
					strings.Contains(string(r.Body), "private-to-"+other), other == id && r.Turns > 0)
			}
			equal(t, id+" has the shared system prompt", strings.Contains(r.System, "only source of requirements"), id != "plan")
		}
		equal(t, "calls", calls, map[string]int{"plan": 2, "review": 6, "update": 6})
	})
}

func TestReconcileFixtureWaitsAndPublishesOnce(t *testing.T) {
	const fixture = "reconcile-publish"
	w := newWorld(t)
	says(t, w.run(0, "validate", inFixture(fixture, "hank.json"), "--rehearse"), "├─ books", "waits for a person", "0 warnings")
	out := w.run(3, fixtureLine(fixture, "--rehearse", "--param", "outbox="+w.path("out box"), "--param", "period=Q1 $(x)")...)
	says(t, out, "May the reconciliation be published?", "hankloom approve")
	equal(t, "the outbox is there before the approval", w.exists("out box"), false)
	equal(t, "analyses", len(w.files("exec/agentRoot/analysis")), 2)

	says(t, w.run(0, "approve", "exec", "sign-off"), "hankloom resume")
	w.run(0, "resume", "exec")
	equal(t, "outputs", w.files("out"), w.files(inFixture(fixture, "rehearsal")))
	equal(t, "the published report", w.read("out box/report.md"), w.read("out/report.md"))
	sent := w.read("out box/sent.log")
	equal(t, "entries in the outbox's log", []int{strings.Count(sent, "\n"), strings.Count(sent, " Q1 $(x)\n")}, []int{1, 1})

	w.run(3, "rollback", "exec", "--to", "reconcile")
	w.run(0, "approve", "exec", "sign-off")
	w.run(0, "resume", "exec")
	equal(t, "the log after a rollback", w.read("out box/sent.log"), sent)
}

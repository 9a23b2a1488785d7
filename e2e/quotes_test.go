package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hankloom/hankloom/internal/hank/model/usage"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/testing/fakeapi"
)

const quoteFixture = "quote-unification"

var quoteCodons = words("survey extract match terms unify award brief")

// quoteModel has each codon write what its rehearsal would. Any other call is the sentinel's.
func (w *world) quoteModel(r fakeapi.Request) fakeapi.Reply {
	file := map[string]string{
		"survey": "work/survey.md", "extract": "work/offers.csv", "match": "work/matches.csv", "terms": "work/terms.csv",
		"unify": "comparison.csv", "award": "award.csv", "brief": "brief.md",
	}[w.promptedAs(quoteFixture, quoteCodons, r)]
	reply := fakeapi.Reply{Text: "The brief is done."}
	if file != "" {
		reply = doing(r, fmt.Sprintf("cp '%s' %s", inFixture(quoteFixture, "rehearsal/"+filepath.Base(file)), file))
	}
	reply.Usage = usage.Tokens{Input: 1000, Output: 100}
	return reply
}

// quoteCalls lists the codons that did their work after an API's first calls, and their models.
func (w *world) quoteCalls(api *fakeapi.Server, after int) (codons []string, models map[string]bool) {
	models = map[string]bool{}
	for _, served := range api.Served()[after:] {
		if id := w.promptedAs(quoteFixture, quoteCodons, served.Request); id != "" {
			models[served.Request.Model] = true
			if served.Request.Turns == 1 {
				codons = append(codons, id)
			}
		}
	}
	return codons, models
}

// checkQuotes runs the fixture's own checker on the folder out.
func (w *world) checkQuotes(status int) string {
	w.t.Helper()
	if !w.exists("checker") {
		w.startProgram("go", "build", "-o", "checker", inFixture(quoteFixture, "_check/main.go")).wait(0)
	}
	return w.startProgram(w.path("checker"), "out").wait(status)
}

func TestQuoteFixtureResumesAndRollsBack(t *testing.T) {
	w := newWorld(t)
	trap := newTrap()
	api := w.serve(trap.holding(func(r fakeapi.Request) bool { return w.promptedAs(quoteFixture, quoteCodons, r) == "award" }, w.quoteModel))
	p := w.start(fixtureLine(quoteFixture)...)
	p.await("the sixth codon", trap.isSprung)
	p.signal(syscall.SIGINT)
	p.wait(130)
	codons, models := w.quoteCalls(api, 0)
	equal(t, "codons before the interruption", codons, quoteCodons[:5])
	equal(t, "models, of two providers", len(models), 3)

	before := len(api.Served())
	w.run(0, fixtureLine(quoteFixture)...)
	codons, _ = w.quoteCalls(api, before)
	equal(t, "codons after it", codons, quoteCodons[5:])
	notes := all[event.SentinelOutput](w.journal("exec"))
	if len(notes) != 1 || string(notes[0].Content) != `"The brief is done."` {
		t.Errorf("the sentinel's outputs are %+v", notes)
	}
	outputs := w.files("out")
	equal(t, "outputs", len(outputs), 3)

	before = len(api.Served())
	w.run(0, "rollback", "exec", "--to", "unify", "--no-continue")
	for name := range outputs {
		equal(t, name+" is in the workspace", w.exists("exec/agentRoot/"+name), name == "comparison.csv")
	}
	must(t, os.Remove(w.path("out/award.csv")))
	must(t, os.Remove(w.path("out/brief.md")))
	w.run(0, "resume", "exec")
	codons, _ = w.quoteCalls(api, before)
	equal(t, "codons after the rollback", codons, quoteCodons[5:])
	equal(t, "outputs made again", w.files("out"), outputs)
}

func TestQuoteFixtureOnOneModel(t *testing.T) {
	w := newWorld(t)
	api := w.serve(w.quoteModel)
	w.run(0, fixtureLine(quoteFixture, "--model", "openai/gpt-5.5")...)
	codons, models := w.quoteCalls(api, 0)
	equal(t, "codons", codons, quoteCodons)
	equal(t, "models", models, map[string]bool{"gpt-5.5": true})
}

func TestQuoteFixtureRehearsesAndCatchesCorruption(t *testing.T) {
	w := newWorld(t)
	says(t, w.run(0, fixtureLine(quoteFixture, "--rehearse")...), "Finished.")
	says(t, w.checkQuotes(0), "are right")
	for _, c := range []struct{ file, right, wrong string }{
		{"comparison.csv", "18.40,1,60,1104.00", "8.40,1,60,504.00"},
		{"comparison.csv", "corvane,freight,120.00,1,1,120.00,corvane:9\n", ""},
		{"award.csv", "1,alderbeck", "1,corvane"},
		{"brief.md", "EUR 85.00", "EUR 58.00"},
		{"brief.md", "371.50 [corvane:7]", "371.50"},
		{"brief.md", "371.50 [corvane:7]", "371.50 [corvane:6]"},
		{"brief.md", "Award: alderbeck", "Award: brunnholt"},
	} {
		text := w.read("out/" + c.file)
		write := func(text string) {
			w.write("out/"+c.file, text)
			w.write("exec/agentRoot/"+c.file, text)
		}
		gate := func(status int) {
			w.startProgram("/bin/sh", "-c", "cd exec/agentRoot && sh tools/gate-brief.sh").wait(status)
		}
		gate(0)
		write(strings.Replace(text, c.right, c.wrong, 1))
		says(t, w.checkQuotes(1), c.file+": ")
		gate(1)
		write(text)
	}
}

package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
)

// completions are the words that a shell is offered for the last argument.
func (w *world) completions(args ...string) []string {
	p := w.start(append([]string{"__completeNoDesc"}, args...)...)
	p.wait(0)
	lines := strings.Split(strings.TrimSpace(p.stdout.String()), "\n")
	return lines[:len(lines)-1]
}

func TestEveryVerbHasHelpWithExamples(t *testing.T) {
	w := newWorld(t)
	overview, verbs := w.run(0, "--help"), w.completions("")
	omits(t, overview, "Additional Commands")
	for _, verb := range words("init run report compare doctor completion help") {
		equal(t, verb+" is a verb", slices.Contains(verbs, verb), true)
	}
	for _, verb := range verbs {
		says(t, overview, "\n  "+verb+" ")
		_, help, _ := strings.Cut(w.run(0, "help", verb), "Examples:\n")
		examples, flags, _ := strings.Cut(help, "\n\n")
		if !strings.Contains(examples, "hankloom "+verb) && verb != "run" || examples == "" {
			t.Errorf("%s has no example", verb)
		}
		for _, flag := range regexp.MustCompile(` --?[a-z][a-z-]*`).FindAllString(examples, -1) {
			if !regexp.MustCompile(flag + `[ ,]`).MatchString(flags) {
				t.Errorf("an example of %s has%s, which it does not take", verb, flag)
			}
		}
	}
	says(t, w.run(0, "completion", "bash"), "__start_hankloom")
}

func TestWaitingStepsAreCompletedForTheirOwnVerb(t *testing.T) {
	w := newWorld(t)
	dir := execution.Dir(w.path("exec"))
	_, err := dir.SaveMeta(execution.Meta{Own: execution.Own{ID: "asks"}})
	must(t, err)
	r, err := record.Open(dir.State())
	must(t, err)
	for _, kind := range []string{event.Approval, event.Blocked, event.Uncertain, event.Job} {
		must(t, r.OpenQuestion(record.Question{Question: event.Question{StepID: "the-" + kind, Kind: kind, Message: "Two\nlines"}}))
	}
	must(t, r.Close())
	for line, want := range map[string]string{
		"reject exec": "the-approval", "release exec": "the-blocked", "resolve exec": "the-uncertain",
		"resolve exec the-uncertain": "completed absent", "step exec --completed": "the-job", "approve nowhere": "",
	} {
		equal(t, line, w.completions(append(words(line), "")...), words(want))
	}
}

package tui

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/control/inspect"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/hank/policy"
	"github.com/hankloom/hankloom/internal/hank/steptype"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
)

// fakeExecution notes its orders. The tests hand the screen its events and status themselves.
type fakeExecution struct {
	control.Execution
	hank    hank.Hank
	seals   []inspect.Seal
	orders  []string
	refusal error
}

func (d *fakeExecution) note(order string) error {
	d.orders = append(d.orders, order)
	return d.refusal
}

func (d *fakeExecution) Info() control.Info                                  { return control.Info{Hosted: true} }
func (d *fakeExecution) Checkpoints(context.Context) ([]inspect.Seal, error) { return d.seals, nil }
func (d *fakeExecution) Pause(context.Context) error                         { return d.note("pause") }
func (d *fakeExecution) Resume(context.Context, control.Request) error       { return d.note("resume") }
func (d *fakeExecution) Next(context.Context) error                          { return d.note("next") }
func (d *fakeExecution) Skip(context.Context) (string, error)                { return "", d.note("skip") }
func (d *fakeExecution) Cancel(context.Context) error                        { return d.note("stop") }
func (d *fakeExecution) Redo(context.Context) error                          { return d.note("redo") }
func (d *fakeExecution) Rollback(_ context.Context, to control.Rollback) (checkpoint.Checkpoint, error) {
	return checkpoint.Checkpoint{}, d.note(fmt.Sprint("rollback ", to.Point, " ", to.GoOn))
}
func (d *fakeExecution) Answer(_ context.Context, a api.Answer) (bool, error) {
	return true, d.note(strings.Join(strings.Fields(fmt.Sprintln(a.Verb, a.ID, a.Outcome, a.Note, a.Force)), " "))
}

// watcher is a screen with a person and a clock.
type watcher struct {
	*screen
	t      testing.TB
	fake   *fakeExecution
	time   time.Time
	branch string
}

func watch(t testing.TB, steps ...hank.Step) *watcher {
	w := &watcher{t: t, fake: &fakeExecution{hank: hank.Hank{Steps: steps}}, time: time.Date(2026, 1, 2, 3, 4, 5, 0, time.Local)}
	w.screen = newScreen(t.Context(), w.fake, Options{Handle: "1798"})
	w.now = func() time.Time { return w.time }
	w.Update(tea.WindowSizeMsg{Width: 80, Height: 24})
	w.is(event.Running)
	return w
}

func codon(id string) hank.Step { return hank.Step{Type: steptype.Codon, ID: id, Model: "haiku"} }

func container(kind, id string, limit int, steps ...hank.Step) hank.Step {
	return hank.Step{Type: kind, ID: id, Codons: steps, TerminateOn: hank.TerminateOn{Type: policy.IterationLimit, Limit: limit}}
}

func (w *watcher) is(state string, questions ...event.Question) {
	w.Update(report{
		Status: control.Status{Summary: control.Summary{Name: "A hank", State: state, Questions: questions}},
		hank:   &w.fake.hank,
		limits: policy.Budget{MaxDollars: 5, MaxTimeSeconds: 1800},
	})
}

func (w *watcher) emit(all ...event.Data) {
	for _, d := range all {
		data, _ := json.Marshal(d)
		w.Update(batch{{Timestamp: event.Time{Time: w.time}, Type: d.EventType(), Data: data, Branch: w.branch}})
	}
}

func (w *watcher) change(kind string, c event.Change) {
	w.emit(event.StateTransition{TransitionType: kind, CodonID: c.CodonID, Transition: event.Transition{Type: kind, Data: c}})
}

func (w *watcher) open(id string) { w.change(event.CodonOpened, event.Change{CodonID: id}) }

// run is an attempt that takes two seconds and ten cents. Its checkpoint is named like the codon.
func (w *watcher) run(id, status string) {
	w.open(id)
	w.change(event.CostsIncremented, event.Change{CodonID: id, CostDelta: new(0.04)})
	w.change(event.FinalCostSet, event.Change{CodonID: id, FinalCost: new(0.1)})
	w.change(event.CheckpointCreated, event.Change{CodonID: id, SHA: id})
	w.change(event.CodonTransitioned, event.Change{CodonID: id, To: status, Metadata: event.Metadata{CheckpointSha: id, Ending: &event.Ending{RunningSeconds: 2}}})
}

var namedKeys = map[string]rune{
	"enter": tea.KeyEnter, "esc": tea.KeyEscape, "tab": tea.KeyTab, "backspace": tea.KeyBackspace,
	"up": tea.KeyUp, "down": tea.KeyDown, "pgup": tea.KeyPgUp, "home": tea.KeyHome, "end": tea.KeyEnd,
}

// keys presses each of the words, and waits for what it sets off.
func (w *watcher) keys(words string) {
	for key := range strings.FieldsSeq(words) {
		msg := tea.KeyPressMsg{Code: namedKeys[key]}
		if msg.Code == 0 {
			msg = tea.KeyPressMsg{Code: rune(key[0]), Text: key}
		}
		w.lines()
		if cmd := w.press(msg); cmd != nil {
			w.Update(cmd())
		}
	}
}

// text is the screen with single spaces.
func (w *watcher) text() string {
	lines := w.lines()
	for i, line := range lines {
		lines[i] = strings.Join(strings.Fields(ansi.Strip(line)), " ")
	}
	return strings.Join(lines, "\n")
}

// sees checks for texts, or for the absence of those that start with ^.
func (w *watcher) sees(texts ...string) {
	w.t.Helper()
	screen := w.text()
	for _, text := range texts {
		if text, absent := strings.CutPrefix(text, "^"); strings.Contains(screen, text) == absent {
			w.t.Errorf("%q: absent should be %v in\n%s", text, absent, screen)
		}
	}
}

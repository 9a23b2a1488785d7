package session

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/execution/step"
	"github.com/hankloom/hankloom/internal/plan/budget"
	"github.com/hankloom/hankloom/internal/plan/event"
)

// An attempt's sentinels live through three activities. The session loads and feeds them,
// the seal notes how the attempt ended, and EndSentinels lets them act on that.

// watchNote is what the end of an attempt needs to find its sentinels again. It
// is in the attempt's seal, from which another run or execution may go on.
type watchNote struct {
	Key    string        `json:"key"`
	Codon  string        `json:"codon"`
	Run    string        `json:"run"`
	Limits budget.Limits `json:"limits"`
	// Completed is the attempt's last event.
	Completed *event.CodonCompleted `json:"completed,omitempty"`
}

func newWatchNote(t *step.Task, limits budget.Limits) watchNote {
	return watchNote{Key: t.Key("sentinels"), Codon: t.ID(), Run: t.Ref.Run, Limits: limits}
}

func watchNotePath(t *step.Task) string {
	return filepath.Join(t.Handle.WorkDir().Sessions(), "watch.json")
}

// readWatchNote returns the note of the present codon, if its sentinels have been loaded.
func readWatchNote(t *step.Task) (watchNote, bool) {
	note, ok := readJSON[watchNote](watchNotePath(t))
	return note, ok && note.Codon == t.ID()
}

// underSentinels runs an agent under the codon's sentinels, and flushes them when
// it has ended. It returns how the agent ended, unless something else went wrong.
func (s *session) underSentinels(ctx context.Context, runAgent func() error) error {
	t := s.task
	if len(t.Step.Sentinels) == 0 || t.Replaying() {
		return runAgent()
	}
	note := newWatchNote(t, s.in.Limits)
	f, err := loadSentinels(ctx, t, note)
	if err != nil {
		return err
	}
	if err := f.announce(note); err != nil {
		return errors.Join(err, f.sentinels.Suspend())
	}

	stop := f.follow()
	ended := runAgent()
	stop()
	if ctx.Err() == nil && isVerdict(ended) {
		if err := f.complete(ctx); err != nil {
			return errors.Join(err, f.sentinels.Suspend())
		}
	}
	if err := f.sentinels.Suspend(); err != nil {
		return err
	}
	return ended
}

func (f *feed) announce(note watchNote) error {
	if err := writeJSON(watchNotePath(f.task), note); err != nil {
		return err
	}
	return f.journalStates("loaded")
}

// complete has the sentinels finish their work on what the agent did.
func (f *feed) complete(ctx context.Context) error {
	t := f.task
	var ids []string
	for _, state := range f.sentinels.States() {
		ids = append(ids, state.ID)
	}
	err := t.Once(event.CompletingSentinels,
		step.Infof("Completing work for %d sentinel(s) of %s", len(ids), t.ID()),
		t.Status(event.CompletingSentinels, event.Metadata{SentinelCount: len(ids), SentinelIDs: ids}))
	if err != nil {
		return err
	}
	f.catchUp()
	return f.flush(ctx, "flushed")
}

// NoteEnd leaves for the seal what the attempt's sentinels have yet to hear. For a codon
// that a person's repair has completed, and so had no session, repaired is its limits.
func NoteEnd(t *step.Task, completed event.CodonCompleted, repaired *budget.Limits) error {
	if len(t.Step.Sentinels) == 0 {
		return nil
	}
	note, ok := readWatchNote(t)
	switch {
	case repaired != nil:
		note = newWatchNote(t, *repaired)
	case !ok || note.Key != t.Key("sentinels"): // this attempt did not load them
		return nil
	}
	note.Completed = &completed
	return writeJSON(watchNotePath(t), note)
}

// EndSentinels lets an attempt's sentinels act on its end, and unloads them. A second call does nothing.
func EndSentinels(ctx context.Context, t *step.Task) error {
	note, ok := readWatchNote(t)
	if !ok || note.Completed == nil {
		return nil
	}
	if err := unloadSentinels(ctx, t, note); err != nil {
		return err
	}
	return os.Remove(watchNotePath(t))
}

func unloadSentinels(ctx context.Context, t *step.Task, note watchNote) error {
	f, err := loadSentinels(ctx, t, note)
	if err != nil && isVerdict(err) { // this worker lacks a key; the codon's work stands
		return t.Record.Emit(event.Error{Severity: event.Warning, Codon: t.ID(), Message: err.Error()})
	}
	if err != nil {
		return err
	}
	if note.Run == t.Ref.Run {
		f.catchUp()
	} else { // after a rollback or a fork, what followed in the journal is not this timeline's
		f.deliverEnd(*note.Completed)
	}
	if err := f.flush(ctx, "ended"); err != nil {
		return errors.Join(err, f.sentinels.Suspend())
	}
	return f.sentinels.Unload()
}

func (f *feed) deliverEnd(completed event.CodonCompleted) {
	data, _ := json.Marshal(completed) // plain data cannot fail
	f.sentinels.Deliver(event.Event{
		ID:        record.NewID(8),
		Timestamp: event.Now(),
		Type:      completed.EventType(),
		Data:      data,
		Seq:       f.sentinels.Seq() + 1,
	})
}

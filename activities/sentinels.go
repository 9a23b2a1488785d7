package activities

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/hank/model"
	"github.com/hankloom/hankloom/internal/hank/model/usage"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/budget"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/session/sentinel"
)

const (
	feedEvery  = 25 * time.Millisecond
	flushLimit = time.Minute
)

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

// watch is an attempt's sentinels, fed from the journal so that they never hold up the agent.
type watch struct {
	*sentinel.Watch
	task *task
	tail *record.Tail
}

func (t *task) watchNotePath() string { return filepath.Join(t.WorkDir().Sessions(), "watch.json") }

func (t *task) writeWatchNote(note watchNote) error {
	return writeJSON(t.watchNotePath(), note)
}

// watchNote returns the note of the present codon, if its sentinels have been loaded.
func (t *task) watchNote() (note watchNote, ok bool) {
	data, err := os.ReadFile(t.watchNotePath())
	return note, err == nil && json.Unmarshal(data, &note) == nil && note.Codon == t.At.String()
}

func (t *task) loadSentinels(ctx context.Context, note watchNote) (*watch, error) {
	account := t.account()
	account.Attempt = 0 // their spend is the hank's and the loop's, not the codon's
	options := sentinel.Options{
		Sentinels: t.codon.Sentinels, Codon: sentinel.Codon{ID: t.At.String(), Name: t.codon.Name, Description: t.codon.Description},
		Key: note.Key, Since: t.Record.StartedAt(t.At.String()), Persist: !t.bundle.Settings.ForgetfulSentinels,
		StateDir: filepath.Join(t.WorkDir().Sessions(), "sentinels"), Workspace: t.WorkDir().Workspace(), Home: t.Dir.Sentinels(), Env: t.env(),
		Read: func(ref string) ([]byte, error) { return t.bundle.Read(ctx, t.Objects, ref) },
		Emit: func(key string, e event.Data) error {
			if key == "" {
				return t.Record.Emit(e)
			}
			return t.Record.Once(t.Run+" "+key, e)
		},
		Allowed: func() bool {
			if t.Branch != nil {
				_ = t.Remote.Refresh(ctx) // the charge that follows waits for the store
			}
			left := budget.Limits{Pools: note.Limits.Pools}.Allowance(budget.Usage{Spent: t.Record.SpentBy(account)})
			return left.Dollars == nil || *left.Dollars > 0
		},
		Charge: func(id string, m model.Spec, tokens usage.Tokens) error {
			entry := record.Entry{ID: record.NewID(8), Account: account, Sentinel: id, Model: m.String(), Tokens: tokens}
			if m.Price != nil {
				entry.Dollars = new(m.Price.Cost(tokens))
			}
			if err := t.Record.Charge(entry); err != nil || !t.Meta.Pooled() {
				return err
			}
			if err := t.Remote.Charged(t.lasting, entry); err != nil {
				return err
			}
			return t.counted(ctx, note.Limits, entry)
		},
		Wrote: func(path string) {
			if t.Meta.Pooled() {
				t.Remote.Follow(path)
			}
		},
	}
	if script := t.bundle.Rehearsal; script != nil {
		options.Rehearse = script.SentinelReply
	}
	w, err := sentinel.Load(ctx, options)
	if err != nil {
		return nil, err
	}
	return &watch{w, t, t.Record.TailAfter(w.Seq())}, nil
}

// feed delivers what is new of the codon's own branch.
func (w *watch) feed() {
	// The journal's writer reports what is wrong with it.
	_ = w.tail.Next(func(e event.Event) {
		if e.Branch == w.task.Branch.Name() {
			w.Deliver(e)
		}
	})
}

// follow feeds the sentinels until the function that it returns is called.
func (w *watch) follow() (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stopping:
				return
			case <-time.After(feedEvery):
				w.feed()
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

// flush waits for the sentinels' work, but not for ever.
func (w *watch) flush(ctx context.Context, which string) error {
	limited, cancel := context.WithTimeout(ctx, flushLimit)
	defer cancel()
	if w.Flush(limited); ctx.Err() != nil {
		return ctx.Err()
	}
	return w.journalStates(which)
}

func (w *watch) journalStates(which string) error {
	change := event.Change{SentinelStates: w.States(), TotalCost: new(0.0)}
	for _, state := range change.SentinelStates {
		*change.TotalCost += state.TotalCost
	}
	return w.task.Record.Once(w.task.key("sentinels "+which), w.task.transition(event.SentinelsUpdated, change))
}

// watched runs an agent under the codon's sentinels, and flushes them when it has ended.
func (s *session) watched(ctx context.Context, run func() error) error {
	if len(s.codon.Sentinels) == 0 || s.bundle.Replay != nil {
		return run()
	}
	note := watchNote{Key: s.key("sentinels"), Codon: s.At.String(), Run: s.Run, Limits: s.in.Limits}
	w, err := s.loadSentinels(ctx, note)
	if err != nil {
		return err
	}
	if err := errors.Join(s.writeWatchNote(note), w.journalStates("loaded")); err != nil {
		return errors.Join(err, w.Suspend())
	}
	stop := w.follow()
	ended := run()
	stop()
	if ctx.Err() == nil && isVerdict(ended) {
		var ids []string
		for _, state := range w.States() {
			ids = append(ids, state.ID)
		}
		err = s.Record.Once(s.key(event.CompletingSentinels), infof("Completing work for %d sentinel(s) of %s", len(ids), s.At),
			s.status(event.CompletingSentinels, event.Metadata{SentinelCount: len(ids), SentinelIDs: ids}))
		w.feed()
		err = errors.Join(err, w.flush(ctx, "flushed"))
	}
	if err = errors.Join(err, w.Suspend()); err != nil {
		return err
	}
	return ended
}

// Sentinels lets an attempt's sentinels act on its end, and unloads them.
func (a *Activities) Sentinels(ctx context.Context, in protocol.StepInput) (plan.Point, error) {
	return perform(ctx, a, in.StepRef, func(ctx context.Context, t *task) (plan.Point, error) {
		t.touched = true
		if err := t.restoreIf(ctx, t.Restore, t.From); err != nil {
			return plan.Point{}, err
		}
		if note, ok := t.watchNote(); ok && note.Completed != nil {
			if err := t.unloadSentinels(ctx, note); err != nil {
				return plan.Point{}, err
			}
		}
		if in.Next.At == nil { // the attempt did not complete, so nothing goes on from here
			return t.From, nil
		}
		return t.advanceFromHere(ctx, "sentinels", in.Next)
	})
}

func (t *task) unloadSentinels(ctx context.Context, note watchNote) error {
	w, err := t.loadSentinels(ctx, note)
	if isVerdict(err) && err != nil { // this worker lacks a key; the codon's work stands
		return errors.Join(t.Record.Emit(event.Error{Severity: event.Warning, Codon: t.At.String(), Message: err.Error()}), os.Remove(t.watchNotePath()))
	} else if err != nil {
		return err
	}
	if note.Run == t.Run {
		w.feed()
	} else { // after a rollback or a fork, what followed in the journal is not this timeline's
		data, _ := json.Marshal(note.Completed) // plain data cannot fail
		w.Deliver(event.Event{ID: record.NewID(8), Timestamp: event.Now(), Type: note.Completed.EventType(), Data: data, Seq: w.Seq() + 1})
	}
	if err := w.flush(ctx, "ended"); err != nil {
		return errors.Join(err, w.Suspend())
	}
	if err := w.Unload(); err != nil {
		return err
	}
	return os.Remove(t.watchNotePath())
}

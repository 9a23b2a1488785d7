package record

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hankloom/hankloom/internal/plan/event"
)

// Gathered is how much of a branch's own record is in the execution's.
type Gathered struct {
	// Offsets are into its logs, by their names.
	Offsets map[string]int64 `json:"offsets,omitempty"`
	// Checkpoints is a mark of checkpoint.Repo.Adopt.
	Checkpoints string `json:"checkpoints,omitempty"`
}

// Gather adds what is new in the record of a branch that runs on a worker of its
// own. It can be repeated from an older place. It returns the branch's timeline.
func (r *Record) Gather(name, dir, checkpoints string) (Current, error) {
	theirs, err := ReadCurrent(dir)
	if err != nil {
		return theirs, err
	}
	ours := r.Current()
	before := ours.Gathered[name]
	now := Gathered{Offsets: map[string]int64{}, Checkpoints: checkpoints}
	for _, log := range []struct {
		file string
		add  func(id string, line []byte) error
	}{
		{ledgerFile, decoded(r.gatherEntry)},
		{effectsFile, decoded(func(_ string, e Effect) error { return r.AddEffect(e) })},
		{journalFile, decoded(r.gatherEvent)},
		{exportsFile, decoded(func(_ string, e Export) error { return r.AddExport(e) })},
		{branchesFile, decoded(func(_ string, b Branch) error { return r.SetBranch(b) })},
	} {
		var failed error
		offset := before.Offsets[log.file]
		now.Offsets[log.file], err = scanLines(filepath.Join(dir, log.file), offset, func(line []byte) {
			if failed == nil {
				failed = log.add(fmt.Sprint(name, " ", offset), line)
			}
			offset += int64(len(line))
		})
		if err = cmp.Or(failed, err); err != nil {
			return theirs, err
		}
	}

	asked := slices.DeleteFunc(slices.Clone(ours.Questions), func(q Question) bool { return q.BranchDir != theirs.BranchDir })
	if theirs.Run != ours.Run || ours.Ended != "" {
		theirs.Questions = nil
	}
	if sameAsked := slices.EqualFunc(asked, theirs.Questions, func(a, b Question) bool { return a.Kind == b.Kind && a.Snapshot == b.Snapshot }); sameAsked &&
		now.Checkpoints == before.Checkpoints && maps.Equal(now.Offsets, before.Offsets) {
		return theirs, nil
	}
	return theirs, r.Update(func(t *Current) {
		t.Questions = append(slices.DeleteFunc(slices.Clone(t.Questions), func(q Question) bool { return q.BranchDir == theirs.BranchDir }), theirs.Questions...)
		all := map[string]Gathered{}
		maps.Copy(all, t.Gathered)
		all[name], t.Gathered = now, all
	})
}

// Forget drops the place in a branch that has been gathered to its end.
func (r *Record) Forget(name string) error {
	return r.Update(func(t *Current) {
		t.Gathered = maps.Clone(t.Gathered)
		delete(t.Gathered, name)
	})
}

// decoded passes over a damaged line, as opening a record does.
func decoded[T any](add func(id string, value T) error) func(string, []byte) error {
	return func(id string, line []byte) error {
		var value T
		if json.Unmarshal(line, &value) == nil {
			return add(id, value)
		}
		return nil
	}
}

func (r *Record) gatherEntry(id string, e Entry) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e.ID = cmp.Or(e.ID, id); r.ledger.fromBranches[e.ID] {
		return nil
	}
	return r.charge(e)
}

// payload is the data of an event that is passed on as it is.
type payload struct {
	json.RawMessage
	kind string
}

func (p payload) EventType() string { return p.kind }

func (r *Record) gatherEvent(id string, e event.Event) error {
	var data event.Data = payload{e.Data, e.Type}
	if t, ok := event.As[event.StateTransition](e); ok {
		// The branch's own RunStarted is only there for its projection.
		if run, open := r.LastRun(); t.TransitionType == event.RunStarted || t.RunID != run || !open {
			return nil
		}
		data = t.Transition
	} else if e.Type == (event.StateSnapshot{}).EventType() {
		data = r.Snapshot()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if suffix := keySuffix(id, 0); !r.journal.keys[suffix] {
		return r.In(e.Branch).emitAt(e.Timestamp, suffix, data)
	}
	return nil
}

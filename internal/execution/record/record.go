// Package record holds what an execution must not forget when its workflow is
// rewound or lost: the journal, the ledger, the exports, the effects, the branches and the timeline.
package record

import (
	"errors"
	"path/filepath"
	"sync"
)

// The record's logs, from its folder.
const (
	journalFile  = "events/events.jsonl"
	ledgerFile   = "ledger.jsonl"
	exportsFile  = "exports.jsonl"
	effectsFile  = "effects.jsonl"
	branchesFile = "branches.jsonl"
)

// Record is safe for concurrent use. One process at a time opens it for writing.
type Record struct {
	*files
	branch string
}

type files struct {
	dir   string
	whole *Record // see Lean

	mu       sync.Mutex
	journal  journal
	ledger   ledger
	exports  exports
	effects  effects
	branches branches
	timeline Current
	runs     projection
	file     stateFile
}

// Open opens the record in dir for writing, and drops what a crash left half written.
func Open(dir string) (*Record, error) { return open(dir, true) }

// Read returns the record as it is now, and is safe beside a writer.
func Read(dir string) (*Record, error) { return open(dir, false) }

func open(dir string, write bool) (*Record, error) {
	r := &Record{files: &files{dir: dir}}
	var err error
	if r.timeline, err = ReadCurrent(dir); err != nil {
		return nil, err
	}
	err = errors.Join(
		r.journal.open(journalPath(dir), write, r.runs.apply),
		r.ledger.open(ledgerPath(dir), write),
		r.exports.open(filepath.Join(dir, exportsFile), write),
		r.effects.open(filepath.Join(dir, effectsFile), write),
		r.branches.open(filepath.Join(dir, branchesFile), write),
		r.ReadFencedCharges(),
	)
	if err != nil {
		return nil, errors.Join(err, r.closeLogs())
	}
	return r, nil
}

// Damage describes the lines that could not be read, and were passed over.
func (r *Record) Damage() []string {
	var notes []string
	for _, log := range r.logs() {
		notes = append(notes, log.damage...)
	}
	return notes
}

// Close writes state.json for the last time. The record can still be read.
func (r *Record) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return errors.Join(r.closeStateFile(), r.closeLogs())
}

func (r *Record) logs() []*lineLog {
	return []*lineLog{&r.journal.log, &r.ledger.log, &r.exports.log, &r.effects.log, &r.branches.log}
}

func (r *Record) closeLogs() error {
	var err error
	for _, log := range r.logs() {
		err = errors.Join(err, log.close())
	}
	return err
}

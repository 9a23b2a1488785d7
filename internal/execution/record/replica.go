package record

import (
	"errors"
	"path/filepath"
)

// ReadReplica opens a copy of a record that Refresh keeps up with. It has no journal.
func ReadReplica(dir string) (*Record, error) {
	r := &Record{files: &files{dir: dir}}
	err := errors.Join(
		r.ledger.open(ledgerPath(dir), false),
		r.effects.open(filepath.Join(dir, effectsFile), false),
		r.branches.open(filepath.Join(dir, branchesFile), false),
	)
	return r, errors.Join(err, r.Refresh())
}

// Refresh reads what has been added to a replica.
func (r *Record) Refresh() error {
	t, err := ReadCurrent(r.dir)
	if err != nil {
		return err
	}
	r.mu.Lock()
	r.timeline = t
	err = errors.Join(r.ledger.log.more(), r.effects.log.more(), r.branches.log.more())
	r.mu.Unlock()
	return errors.Join(err, r.ReadFencedCharges())
}

// Lean makes this the record of one branch, which takes from a replica of the
// execution's what the whole has spent, and the effects and branches that it
// has not seen itself. It comes before any other use.
func (r *Record) Lean(on *Record) { r.whole = on }

// Counted reports whether the ledger has a branch's model call.
func (r *Record) Counted(call string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ledger.fromBranches[call]
}

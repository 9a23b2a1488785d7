package record

import (
	"os"
	"path/filepath"
	"slices"
)

// ReadFencedCharges counts the late entries that have arrived: calls that a pool's
// worker made before it heard that it had been replaced.
func (r *Record) ReadFencedCharges() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return scanLate(r.dir, r.ledger.late, r.ledger.add)
}

// scanLate passes on the late entries in files not yet seen, unless the ledger has them.
func scanLate(dir string, seen map[string]bool, each func(Entry)) error {
	files, _ := os.ReadDir(filepath.Join(dir, "late")) // there is seldom such a folder
	var late []Entry
	for _, file := range files {
		if name := file.Name(); !seen[name] && filepath.Ext(name) == ".jsonl" {
			if err := scanEntries(filepath.Join(dir, "late", name), func(e Entry) { late = append(late, e) }); err != nil {
				return err
			}
			seen[name] = true
		}
	}
	if late == nil {
		return nil
	}
	err := scanEntries(ledgerPath(dir), func(known Entry) {
		late = slices.DeleteFunc(late, func(e Entry) bool { return e.ID == known.ID })
	})
	for _, e := range late {
		each(e)
	}
	return err
}

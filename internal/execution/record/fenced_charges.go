package record

import (
	"os"
	"path/filepath"
	"slices"
)

// ReadFencedCharges counts the fenced charges that have arrived: calls that a pool's
// worker made before it heard that it had been replaced.
func (r *Record) ReadFencedCharges() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return scanFencedCharges(r.dir, r.ledger.fencedFiles, r.ledger.add)
}

// scanFencedCharges passes on the entries of files that are not in seen, unless the ledger has them.
func scanFencedCharges(dir string, seen map[string]bool, each func(Entry)) error {
	folder := filepath.Join(dir, FencedChargesFolder)
	files, _ := os.ReadDir(folder) // there is seldom such a folder
	var names []string
	var charges []Entry
	for _, file := range files {
		name := file.Name()
		if seen[name] || filepath.Ext(name) != ".jsonl" {
			continue
		}
		if err := scanEntries(filepath.Join(folder, name), func(e Entry) { charges = append(charges, e) }); err != nil {
			return err
		}
		names = append(names, name)
	}
	if len(charges) == 0 {
		return nil
	}
	err := scanEntries(ledgerPath(dir), func(known Entry) {
		charges = slices.DeleteFunc(charges, func(e Entry) bool { return e.ID == known.ID })
	})
	if err != nil {
		return err
	}
	for _, name := range names {
		seen[name] = true
	}
	for _, e := range charges {
		each(e)
	}
	return nil
}

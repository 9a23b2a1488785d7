package record

// SetSaved names the snapshot that the next worker goes on from, and the paths that it leaves out.
func (r *Record) SetSaved(snapshot string, omitted []string) error {
	return r.Update(func(t *Current) {
		t.Saved = snapshot
		t.Unsaved = omitted
	})
}

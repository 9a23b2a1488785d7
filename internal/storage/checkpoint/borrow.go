package checkpoint

import "errors"

// Borrow lets a read-only repository read another's snapshots, so that the two
// can be compared. Nothing is copied.
func (r *Repo) Borrow(from *Repo) error {
	if r.dirs != (Dirs{}) {
		return errors.New("a repository that is open for writing cannot borrow")
	}
	return r.db.Borrow(from.db)
}

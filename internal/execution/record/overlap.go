package record

import (
	"slices"
	"time"
)

// overlapMemory is well over the longest stretch that one ledger entry covers.
const overlapMemory = time.Minute

type stretch struct{ from, to time.Time }

// covered is the recent time that has been counted, in order and without overlaps.
type covered []stretch

// add returns the seconds of a stretch that were not covered yet. A clock does
// not run faster because several branches are at work.
func (c *covered) add(to time.Time, seconds float64) float64 {
	s := stretch{to.Add(-time.Duration(seconds * float64(time.Second))), to}
	merged := s
	*c = slices.DeleteFunc(*c, func(old stretch) bool {
		if old.from.After(s.to) || old.to.Before(s.from) {
			return to.Sub(old.to) > overlapMemory
		}
		both := stretch{slices.MaxFunc([]time.Time{old.from, s.from}, time.Time.Compare), slices.MinFunc([]time.Time{old.to, s.to}, time.Time.Compare)}
		seconds -= both.to.Sub(both.from).Seconds()
		merged = stretch{slices.MinFunc([]time.Time{old.from, merged.from}, time.Time.Compare), slices.MaxFunc([]time.Time{old.to, merged.to}, time.Time.Compare)}
		return true
	})
	*c = append(*c, merged)
	return max(0, seconds)
}

// Sum adds up entries, and counts once the time in which several branches ran.
type Sum struct {
	Total
	busy covered
}

// Add adds an entry.
func (s *Sum) Add(e Entry) {
	if e.Branch != "" && e.Seconds > 0 {
		e.Seconds = s.busy.add(e.Time.Time, e.Seconds)
	}
	s.Total = s.With(e)
}

package record

import "time"

// overlapMemory is well over the longest stretch that one ledger entry covers.
const overlapMemory = time.Minute

type stretch struct{ from, to time.Time }

// covered is the recent time that has been counted, in order and without overlaps.
type covered []stretch

// add returns the seconds of a stretch that were not covered yet. A clock does
// not run faster because several branches are at work.
func (c *covered) add(to time.Time, seconds float64) float64 {
	s := stretch{from: to.Add(-time.Duration(seconds * float64(time.Second))), to: to}
	merged := s
	var kept covered
	for _, old := range *c {
		overlaps := !old.from.After(s.to) && !old.to.Before(s.from)
		if overlaps {
			seconds -= earlier(old.to, s.to).Sub(later(old.from, s.from)).Seconds()
			merged = stretch{from: earlier(old.from, merged.from), to: later(old.to, merged.to)}
		} else if to.Sub(old.to) <= overlapMemory {
			kept = append(kept, old)
		}
	}
	*c = append(kept, merged)
	return max(0, seconds)
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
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

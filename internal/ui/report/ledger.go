package report

import (
	"cmp"

	"github.com/hankloom/hankloom/internal/execution/record"
)

const (
	maxPoints = 2000
	maxGaps   = 1000
	// minGap is the shortest idle time that the charts may fold away, in milliseconds.
	minGap = 5000
)

// spending is the ledger, summed for the page.
type spending struct {
	Total  record.Total `json:"total"`
	Models []*modelUse  `json:"models,omitempty"`
	// Spend is the running sum of dollars, thinned.
	Spend []point `json:"spend,omitempty"`
	// Gaps are the times in which nothing ran.
	Gaps []gap `json:"gaps,omitempty"`
}

type modelUse struct {
	Name     string `json:"name"`
	Sentinel bool   `json:"sentinel,omitempty"`
	record.Total
}

type point struct {
	Time    int64   `json:"time"`
	Dollars float64 `json:"dollars"`
}

type gap struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

func (b *builder) readLedger() error {
	s := &b.index.spending
	models, stride, busyUntil := map[modelUse]*modelUse{}, int64(1), b.index.Start
	var last point
	err := record.Entries(b.Dir.State(), func(e record.Entry) {
		at := e.Time.UnixMilli()
		s.addGap(busyUntil, at-int64(e.Seconds*1000))
		s.Total, busyUntil = s.Total.With(e), max(busyUntil, at)
		b.charge(e)
		if e.Model == "" {
			return
		}
		key := modelUse{Name: e.Model, Sentinel: e.Sentinel != ""}
		if models[key] == nil {
			models[key] = &modelUse{Name: b.mask(key.Name), Sentinel: key.Sentinel}
			s.Models = append(s.Models, models[key])
		}
		models[key].Total = models[key].With(e)
		// A late entry is out of order, and is drawn when it was counted.
		if last = (point{busyUntil, s.Total.Dollars}); s.Total.Calls%stride == 0 {
			s.Spend = append(s.Spend, last)
		}
		if len(s.Spend) == maxPoints {
			s.Spend, stride = everyOther(s.Spend), stride*2
		}
	})
	if s.Total.Calls%stride != 0 {
		s.Spend = append(s.Spend, last)
	}
	s.addGap(busyUntil, b.index.End)
	b.index.End = max(b.index.End, busyUntil)
	return err
}

func (s *spending) addGap(from, to int64) {
	if from > 0 && to-from >= minGap && len(s.Gaps) < maxGaps {
		s.Gaps = append(s.Gaps, gap{from, to})
	}
}

func (b *builder) charge(e record.Entry) {
	tries := b.tries[stepOfRun{e.Run, e.Codon}]
	if e.Attempt < 1 || e.Attempt > len(tries) {
		return
	}
	a := tries[e.Attempt-1]
	a.Busy = max(a.Busy, e.Time.UnixMilli())
	if a.Used = a.Used.With(e); e.Sentinel == "" {
		a.Model = cmp.Or(a.Model, b.mask(e.Model))
	}
}

func everyOther(points []point) []point {
	for i := range len(points) / 2 {
		points[i] = points[2*i+1]
	}
	return points[:len(points)/2]
}

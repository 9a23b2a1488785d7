package control

import (
	"context"

	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/execution/verdict"
	"github.com/hankloom/hankloom/internal/plan/event"
)

// Incomplete reports whether the execution has finished with work left undone that nobody allowed.
func (s Summary) Incomplete() bool {
	return s.State == event.Completed && s.Verdict != nil && !s.Verdict.Complete
}

// addVerdict gives the summary of a finished execution its verdict.
func (v *view) addVerdict(ctx context.Context, s *Summary, current record.Current) error {
	if current.Ended != event.Completed {
		return nil
	}
	s.Verdict = current.Verdict
	if s.Verdict == nil { // the Hankloom that finished it stored none
		r, err := v.readRecord(current)
		if err != nil {
			return err
		}
		b, err := v.Bundle(ctx)
		if err != nil {
			return err
		}
		s.Verdict = new(verdict.Of(r, b.Plan()))
	}
	s.NeverStarted = s.Verdict.NeverStarted
	return nil
}

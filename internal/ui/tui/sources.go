package tui

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/hank/policy"
	"github.com/hankloom/hankloom/internal/plan/event"
)

// All that waits is a command, since bubbletea restores the terminal when one of those panics.

const (
	batchSize = 1024
	// batchEvery is how often a flood is drawn.
	batchEvery = 100 * time.Millisecond
	// lookTime is how long the screen waits for a pool before it reports that it is away.
	lookTime = 30 * time.Second
)

type (
	batch  []event.Event
	notice string
	report struct {
		control.Status
		// hank is the one in force, and limits its caps.
		hank   *hank.Hank
		limits policy.Budget
		err    error
		took   time.Duration
	}
)

// bulky events are not shown, and so are not queued.
var bulky = []string{event.FileUpdated{}.EventType(), event.FileTreeUpdated{}.EventType(), event.StateSnapshot{}.EventType()}

// follow queues the journal, and takes it up again wherever it breaks off.
func (s *screen) follow() tea.Msg {
	var seq int64
	for {
		rest := control.Span{After: seq, Until: control.UntilCancelled}
		_ = s.execution.Events(s.ctx, rest, func(e event.Event) { // the status, which reads the same record, says what is wrong
			seq = e.Seq
			if !slices.Contains(bulky, e.Type) {
				select {
				case s.events <- e:
				case <-s.ctx.Done():
				}
			}
		})
		if !s.sleep(time.Second, nil) {
			return nil
		}
	}
}

// sleep reports false if the screen has closed.
func (s *screen) sleep(d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-time.After(d):
	case <-wake:
	case <-s.ctx.Done():
	}
	return s.ctx.Err() == nil
}

// nextBatch lets events gather, unless the last batch shows that they are piling up.
func (s *screen) nextBatch(last int) tea.Cmd {
	return func() tea.Msg {
		if last > 0 && len(s.events) < batchSize/2 {
			s.sleep(batchEvery, nil)
		}
		select {
		case e := <-s.events:
			events := batch{e}
			for range len(s.events) {
				events = append(events, <-s.events)
			}
			return events
		case <-s.ctx.Done():
			return nil
		}
	}
}

// nextStatus rests, and then waits a while for a reason to ask.
func (s *screen) nextStatus(rest, while time.Duration) tea.Cmd {
	return func() tea.Msg {
		if !s.sleep(min(rest, 10*time.Second), nil) || !s.sleep(while+rest, s.stale) {
			return nil
		}
		began := time.Now()
		r := s.readReport()
		r.took = time.Since(began)
		return r
	}
}

func (s *screen) readReport() report {
	look, cancel := context.WithTimeout(s.ctx, lookTime)
	defer cancel()
	status, err := s.execution.Status(look)
	if err != nil {
		return report{err: err}
	}
	b, err := s.execution.Bundle(s.ctx)
	if err != nil {
		return report{err: err}
	}
	return report{Status: status, hank: b.Hank, limits: b.Plan().Budget}
}

func (s *screen) nextNotice() tea.Msg {
	select {
	case line := <-s.Notices:
		return notice(line)
	case <-s.ctx.Done():
		return nil
	}
}

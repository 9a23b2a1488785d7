package socket

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
)

func parseHandshake(data json.RawMessage) (handshake, error) {
	var terms handshake
	if err := decode(data, &terms); err != nil {
		return terms, err
	}
	if terms.Mode != readOnly && terms.Mode != readAndWrite {
		return terms, fmt.Errorf("data.mode must be %q or %q", readOnly, readAndWrite)
	}
	return terms, nil
}

// readWelcome reads the journal to its end, and also returns the seq of its newest event.
func readWelcome(tail *record.Tail, terms handshake) (w welcome, newest int64, err error) {
	w = welcome{Mode: terms.Mode, EventHistory: []event.Event{}}
	err = tail.Next(func(e event.Event) {
		w.TotalEvents++
		newest = e.Seq
		if !terms.SendPreviousEvents {
			return
		}
		if len(w.EventHistory) == recentEvents {
			w.EventHistory = w.EventHistory[1:]
		}
		w.EventHistory = append(w.EventHistory, e)
	})
	slices.Reverse(w.EventHistory)
	return w, newest, err
}

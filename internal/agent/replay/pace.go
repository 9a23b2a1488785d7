package replay

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const (
	maxDelayVariable = "HANKWEAVE_REPLAY_MAX_DELAY_MS"
	speedVariable    = "HANKWEAVE_REPLAY_SPEED_MS"
)

// pace spaces lines as they were recorded.
type pace struct {
	longest time.Duration // of the recorded gaps
	step    time.Duration // between lines with no time

	begun bool
	last  time.Time
}

func newPace(environ []string) (*pace, error) {
	p := &pace{longest: 5 * time.Second, step: 5 * time.Millisecond}
	settings := map[string]*time.Duration{maxDelayVariable: &p.longest, speedVariable: &p.step}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if setting := settings[name]; setting != nil && value != "" {
			ms, err := strconv.ParseUint(strings.TrimSpace(value), 10, 32)
			if err != nil {
				return nil, fmt.Errorf("%s is %q; set it to a whole number of milliseconds, such as 0", name, value)
			}
			*setting = time.Duration(ms) * time.Millisecond
		}
	}
	return p, nil
}

// wait waits until a line that was recorded at a time, which may be zero, is due.
func (p *pace) wait(ctx context.Context, at time.Time) error {
	gap := p.step
	if !p.begun {
		gap = 0
	} else if !at.IsZero() && !p.last.IsZero() {
		gap = min(at.Sub(p.last), p.longest)
	}
	p.begun = true
	if !at.IsZero() {
		p.last = at
	}
	if gap > 0 {
		select {
		case <-time.After(gap):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

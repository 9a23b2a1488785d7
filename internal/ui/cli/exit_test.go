package cli

import (
	"context"
	"errors"
	"testing"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/plan/event"
)

func TestExitStatus(t *testing.T) {
	signalled, cancel := context.WithCancelCause(t.Context())
	cancel(interrupted)
	for name, c := range map[string]struct {
		ctx     context.Context
		summary control.Summary
		want    error
	}{
		"completed":              {ctx: t.Context(), summary: control.Summary{State: event.Completed}},
		"completed just in time": {ctx: signalled, summary: control.Summary{State: event.Completed}},
		"work left undone":       {ctx: t.Context(), summary: control.Summary{State: event.Completed, Verdict: &api.Verdict{}}, want: incomplete},
		"asking":                 {ctx: t.Context(), summary: control.Summary{State: control.Asking}, want: asking},
		"failed":                 {ctx: signalled, summary: control.Summary{State: event.Failed}, want: failed},
		"stopped by a fault":     {ctx: t.Context(), summary: control.Summary{State: control.Stopped}, want: failed},
		"stopped by a signal":    {ctx: signalled, summary: control.Summary{State: control.Asking}, want: interrupted},
	} {
		if got := exitStatus(c.ctx, control.Status{Summary: c.summary}); !errors.Is(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

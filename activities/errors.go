package activities

import (
	"context"
	"sync/atomic"

	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// pulse is a running activity, as its heartbeat sees it.
type pulse struct {
	worker string
	site   atomic.Pointer[Site]
	stop   context.CancelCauseFunc
}

func (p *pulse) now() protocol.Heartbeat {
	now := protocol.Heartbeat{Worker: p.worker}
	if site := p.site.Load(); site != nil {
		now.Calls = site.Record.Total().Calls
	}
	return now
}

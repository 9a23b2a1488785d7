package sentinel

import (
	"context"
	"errors"

	"github.com/hankloom/hankloom/internal/event"
)

// Watch is the sentinels of one attempt.
type Watch struct{}

// Load starts the sentinels.
func Load(context.Context, Options) (*Watch, error) {
	return nil, errors.New("this version of Hankloom cannot run sentinels")
}

func (w *Watch) Seq() int64                    { return 0 }
func (w *Watch) Deliver(event.Event)           {}
func (w *Watch) Flush(context.Context)         {}
func (w *Watch) Suspend() error                { return nil }
func (w *Watch) Unload() error                 { return nil }
func (w *Watch) States() []event.SentinelState { return nil }

package control

import (
	"context"
	"fmt"
	"time"

	"github.com/hankloom/hankloom/internal/event"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/record"
)

const followEvery = 50 * time.Millisecond

// follow passes on new events until the function that it returns is called.
func follow(tail *record.Tail, each func(event.Event)) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for last := false; !last; {
			select {
			case <-stopping:
				last = true
			case <-time.After(followEvery):
			}
			_ = tail.Next(each) // the journal's writer reports what is wrong with it
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

// Attach shows an execution's events from the first, and follows them for as
// long as another process runs it. It changes nothing.
func (c *Control) Attach(ctx context.Context, found execution.Found, w Watcher) (Status, error) {
	holder, _ := found.Dir.Holder()
	w.Started(Start{Found: found, Page: holder.UI})
	stop := follow(record.NewTail(found.Dir.State()), w.Event)
	for live := true; live && ctx.Err() == nil; time.Sleep(followEvery) {
		holder, live = found.Dir.Holder()
		live = live && holder.Verb != uiVerb
	}
	stop()
	return c.Status(context.WithoutCancel(ctx), found)
}

const uiVerb = "ui"

// UI calls show with the execution's page in the Temporal UI. If no other
// process is serving that, UI does until ctx ends, and says so to show.
func (c *Control) UI(ctx context.Context, found execution.Found, show func(page string, serving bool)) error {
	if holder, live := found.Dir.Holder(); live && holder.UI != "" {
		show(holder.UI, false)
		return nil
	}
	h, err := c.lockAndHold(found, uiVerb)
	if err != nil {
		return err
	}
	defer h.close() //nolint:errcheck // nothing was changed
	if err := h.serve(ctx, uiVerb); err != nil {
		return err
	}
	if d, err := describe(ctx, h.client, h.Meta.ID, ""); err != nil {
		return err
	} else if d == nil {
		return fmt.Errorf("Temporal has no history of the execution %s; \"hankloom status\" shows where it stands", h.Meta.ID) //nolint:staticcheck // a name
	}
	show(h.temporal.Page(h.Meta.ID), true)
	<-ctx.Done()
	return nil
}

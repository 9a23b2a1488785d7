package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/temporal/dial"
)

const (
	followEvery     = 50 * time.Millisecond
	followPoolEvery = 500 * time.Millisecond
)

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

// Events passes on an execution's events from the first. With keepOn it follows
// them until the execution stops or ctx ends. It changes nothing.
func (c *Control) Events(ctx context.Context, found execution.Found, keepOn bool, each func(event.Event)) error {
	return c.events(ctx, found, keepOn, true, each)
}

func (c *Control) events(ctx context.Context, found execution.Found, keepOn, wait bool, each func(event.Event)) error {
	tail, pause := record.NewTail(found.Dir.State()), followEvery
	began, said := time.Now(), map[string]bool{}
	for {
		// Whether it is live is asked first, so that its last events are not missed.
		live := false
		if keepOn && found.Meta.Pooled() {
			d, _, err := c.pool.describe(ctx, found.Meta)
			live, pause = (err != nil && c.pool.client != nil) || dial.IsRunning(d), followPoolEvery
			if why := whyQueued(d); why != "" && !said[why] && time.Since(began) > 2*time.Second {
				c.Notice("Queued: " + why)
				said[why] = true
			}
			if t, err := record.ReadCurrent(found.Dir.State()); err == nil && !wait && dial.IsRunning(d) {
				live = !waitsForPerson(ctx, c.pool.client, found.Meta.ID, t)
			}
		} else if keepOn {
			holder, held := found.Dir.Holder()
			live = held && holder.Verb != uiVerb
		}
		if err := errors.Join(c.pull(ctx, found, mirror.Record), tail.Next(each)); ctx.Err() == nil && (err != nil || !live) {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

// Attach is Events for a watcher, and returns where that left the execution.
// Without wait it also leaves a pool's run that only a person can move on.
func (c *Control) Attach(ctx context.Context, found execution.Found, w Watcher, wait bool) (Status, error) {
	w.Started(Start{Found: found, Page: c.page(found)})
	if err := c.events(ctx, found, true, wait, w.Event); err != nil {
		return Status{}, err
	}
	return c.Status(context.WithoutCancel(ctx), found)
}

// Logs writes what a codon's rig, agent and gate printed, attempt by attempt.
func (c *Control) Logs(ctx context.Context, found execution.Found, codon string, w io.Writer) error {
	if err := c.pull(ctx, found, mirror.Logs); err != nil {
		return err
	}
	logs := found.Dir.Logs(codon)
	if len(logs) == 0 {
		return fmt.Errorf("there is no log of %q; \"hankloom status\" lists the codons, and a loop's is named like build#0", codon)
	}
	for _, path := range logs {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "==> %s <==\n", filepath.Join(filepath.Base(filepath.Dir(path)), filepath.Base(path)))
		_, err = io.Copy(w, f)
		if err := errors.Join(err, f.Close()); err != nil {
			return err
		}
	}
	return nil
}

const uiVerb = "ui"

// page is an execution's URL in a Temporal UI that is being served, if one is known.
func (c *Control) page(found execution.Found) string {
	if found.Meta.Pooled() {
		return c.pool.page(found.Meta.ID)
	}
	holder, _ := found.Dir.Holder()
	return holder.UI
}

// UI calls show with the execution's page in the Temporal UI. If no other
// process is serving that, UI does until ctx ends, and says so to show.
func (c *Control) UI(ctx context.Context, found execution.Found, show func(page string, serving bool)) (err error) {
	if page := c.page(found); page != "" {
		show(page, false)
		return nil
	} else if found.Meta.Pooled() {
		return fmt.Errorf("the execution is on a cluster with a UI of its own; look there for the workflow %s", found.Meta.ID)
	}
	h, err := c.lockAndHold(found, uiVerb)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.close()) }()
	if err := h.serve(ctx, uiVerb); err != nil {
		return err
	}
	if d, err := dial.Describe(ctx, h.client, h.Meta.ID, ""); err != nil {
		return err
	} else if d == nil {
		return fmt.Errorf("the execution %s has no history in Temporal; \"hankloom status\" shows where it stands", h.Meta.ID)
	}
	show(h.temporal.Page(h.Meta.ID), true)
	<-ctx.Done()
	return nil
}

package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/prepare"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/sys/durable"
	"github.com/hankloom/hankloom/internal/sys/paths"
)

// Watcher follows a run.
type Watcher interface {
	// Started comes before any event.
	Started(Start)
	Event(event.Event)
}

// Start describes a run that is about to start or go on.
type Start struct {
	execution.Found
	// Page is the run's URL in the Temporal UI.
	Page string
}

// Outcome is where Run left an execution.
type Outcome struct {
	Status
	// AlreadyFinished is set when there was nothing left to run.
	AlreadyFinished bool
}

// Run starts or resumes the execution that a request chooses, and drives it
// until it ends or ctx does. An error that comes with an Outcome has stopped an
// execution that can be resumed.
func (c *Control) Run(ctx context.Context, req Request, w Watcher) (*Outcome, error) {
	d, err := c.Host(ctx, req)
	if err != nil {
		return nil, err
	}
	return d.Attend(ctx, w)
}

// take holds the execution that a request chooses, once admit has seen which.
// The hank is checked only if that is new.
func (c *Control) take(ctx context.Context, req Request, admit func(*target) error) (h *held, t *target, checked *Checked, err error) {
	if t, err = c.locate(ctx, req); err != nil {
		return nil, nil, nil, err
	}
	if req.Dir == "" && !req.StartNew {
		// The same command given twice at once must not make two executions.
		defer execution.Choosing(t.meta.HankPath)()
	}
	if t, err = c.choose(ctx, t); err != nil {
		return nil, nil, nil, err
	}
	if err := admit(t); err != nil {
		return nil, nil, nil, err
	}
	if t.old != nil {
		h, err = c.lockAndHold(execution.Found{Dir: t.dir, Meta: t.meta}, "run")
	} else if checked, err = c.runnable(t, nil); err == nil { // nothing is created or wiped for a hank that cannot run
		h, err = c.create(ctx, t, checked)
	}
	return h, t, checked, err
}

// create makes the folder of a new execution.
func (c *Control) create(ctx context.Context, t *target, checked *Checked) (*held, error) {
	t.meta.Unhashed = t.unhashed(nil, c.ownFiles(t, checked)...)
	var err error
	if t.meta.DataHash, err = t.hash(ctx, t.meta.Unhashed); err != nil {
		return nil, err
	}
	if entries, _ := os.ReadDir(checked.Bundle.Settings.Output); len(entries) > 0 && !checked.Bundle.Settings.OverwriteOutput {
		c.noticef("Warning: the output folder %s is not empty; an output whose name is taken gets a numbered one", checked.Bundle.Settings.Output)
	}
	t.meta.Name = prepare.Name(checked.Bundle.Hank)
	lock, err := c.claim(t)
	if err != nil {
		return nil, err
	}
	return c.hold(execution.Found{Dir: t.dir, Meta: t.meta}, lock, "run")
}

// claim gives t an id and a locked folder with its metadata in it.
func (c *Control) claim(t *target) (*execution.Lock, error) {
	t.meta.ID = record.NewID(4) + "-" + t.meta.DataHash[:6]
	if t.dir == "" {
		home, err := c.home()
		if err != nil {
			return nil, err
		}
		if err := home.Prepare(); err != nil {
			return nil, fmt.Errorf("%w; set HANKLOOM_HOME to a folder that can be written to, or name one with --execution", err)
		}
		t.dir = execution.Dir(filepath.Join(home.Base, t.meta.ID))
	}
	if err := durable.MkdirAll(string(t.dir)); err != nil {
		return nil, fmt.Errorf("create the execution: %w", err)
	}
	lock, err := t.dir.Lock()
	if err != nil {
		return nil, err
	}
	if err = c.makeRoom(t); err == nil {
		t.meta, err = t.dir.SaveMeta(t.meta)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Release())
	}
	return lock, nil
}

// makeRoom deals with what is in a new execution's folder already.
func (c *Control) makeRoom(t *target) error {
	if _, err := t.dir.Meta(); errors.Is(err, execution.ErrNone) {
		entries, _ := os.ReadDir(string(t.dir))
		if t.StartNew && len(entries) > 0 && !paths.Exists(t.dir.State()) && !t.Yes && !t.Force && !c.Confirm(fmt.Sprintf("%s is not empty. Start an execution there?", t.dir)) {
			return fmt.Errorf("%s is not empty; pass -y to start an execution there all the same", t.dir)
		}
		return nil
	}
	if !t.StartNew || !t.Force {
		return fmt.Errorf("%s holds an execution already; resume it without --start-new, replace it with --start-new --force, or name another folder", t.dir)
	}
	backup, err := t.dir.SetAside(t.NoWipe)
	if err == nil {
		c.noticef("The execution that was here is kept in %s", backup)
	}
	return err
}

// ownFiles are the paths that belong to the run, wherever they lie.
func (c *Control) ownFiles(t *target, checked *Checked) []string {
	h := checked.Bundle.Hank
	own := []string{
		string(t.dir), checked.Bundle.Settings.Output, t.meta.HankPath, filepath.Join(t.meta.LaunchDir, "hankweave.json"),
		cmp.Or(t.meta.Options.RehearseScript, filepath.Join(filepath.Dir(t.meta.HankPath), "rehearsal.json")),
	}
	for _, ref := range h.Files() {
		if !checked.Stored {
			own = append(own, filepath.Join(h.Root, ref))
		}
	}
	return append(own, c.Redirects...)
}

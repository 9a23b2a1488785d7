package control

import (
	"context"
	"errors"
	"slices"

	"github.com/hankloom/hankloom/internal/agent/replay"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
)

// An amendment makes the hank as it is now, with a request's settings, the
// bundle in force. Every refusal comes before any change.

// amendment is a checked hank that is about to come into force.
type amendment struct {
	target  *target
	checked *Checked
	// last is the bundle in force; nil if the execution has none yet.
	last *bundle.Bundle
	// newData is set when the workspace needs the data anew.
	newData bool
}

// amendLocal amends a local execution, and reports whether that replaced a bundle.
func (l *locked) amendLocal(ctx context.Context, t *target) (bool, error) {
	last, err := l.lastBundle(ctx)
	if err != nil {
		return false, err
	}
	checked, err := l.control.runnable(t, last)
	if err != nil {
		return false, err
	}
	newData, err := l.control.checkData(ctx, t, checked)
	if err != nil {
		return false, err
	}
	if err := l.checkEdit(t, last, checked.Bundle); err != nil {
		return false, err
	}
	return l.applyLocal(ctx, amendment{target: t, checked: checked, last: last, newData: newData})
}

// applyLocal writes an amendment to a local execution, and reports whether it replaced a bundle.
func (l *locked) applyLocal(ctx context.Context, a amendment) (bool, error) {
	b := a.checked.Bundle
	if a.checked.Stored {
		l.control.noticef("%s is gone, so the run goes on with the copy that the execution keeps", a.target.meta.HankPath)
	}
	id, err := l.saveBundle(ctx, a)
	if err != nil {
		return false, err
	}
	if err := l.placeInput(a.target, a.newData); err != nil {
		return false, err
	}
	if err := l.SaveMeta(a.target.meta); err != nil {
		return false, err
	}
	l.control.remember(l.found())
	l.Record.KeepStateFile(b.Hank)
	if err := l.catchUpOutputs(ctx, b.Settings.Output, b.Settings.OverwriteOutput); err != nil {
		return false, err
	}
	return l.putInForce(a, id)
}

// amendPooled amends an execution of a pool, which keeps the data that it was submitted with.
func (l *locked) amendPooled(ctx context.Context, t *target) error {
	last, err := l.bundle(ctx)
	if err != nil {
		return err
	}
	checked, err := l.control.checkPooled(t, last)
	if err != nil {
		return err
	}
	if err := l.control.accept(checked.Checked); err != nil {
		return err
	}
	if err := l.checkEdit(t, last, checked.Bundle); err != nil {
		return err
	}

	a := amendment{target: t, checked: checked, last: last}
	id, err := l.saveBundle(ctx, a)
	if err != nil {
		return err
	}
	if err := l.SaveMeta(t.meta); err != nil {
		return err
	}
	l.Record.KeepStateFile(checked.Bundle.Hank)
	_, err = l.putInForce(a, id)
	return err
}

// lastBundle is nil for an execution whose creation was interrupted before it had one.
func (l *locked) lastBundle(ctx context.Context) (*bundle.Bundle, error) {
	if l.Record.Current().Bundle == "" {
		return nil, nil
	}
	return l.bundle(ctx)
}

// saveBundle freezes the hank's files, and stores the bundle. It is not yet in force.
func (l *locked) saveBundle(ctx context.Context, a amendment) (string, error) {
	b := a.checked.Bundle
	if !a.checked.Stored {
		files, err := bundle.Freeze(ctx, l.Objects, b.Hank)
		if err != nil {
			return "", err
		}
		b.Files = files
		a.target.meta.HankHash = b.Hank.Digest
	}
	if dir := a.target.meta.Options.Replay; dir != "" {
		transcripts, err := replay.Collect(ctx, dir, l.Objects)
		if err != nil {
			return "", err
		}
		b.Replay = transcripts
	}
	return l.remote.saveBundle(ctx, b, l.Objects)
}

// putInForce is an amendment's last write. It reports whether the bundle replaced another.
func (l *locked) putInForce(a amendment, id string) (bool, error) {
	current := l.Record.Current()
	if id == current.Bundle {
		return false, nil
	}
	if a.last != nil {
		for _, change := range changes(a.last, a.checked.Bundle) {
			l.control.Notice(change)
		}
		l.control.noticeIf(rigChange(current, a.last.Plan(), a.checked.Bundle.Plan()))
	}
	if err := l.Record.Amend(id); err != nil {
		return false, err
	}
	return a.last != nil, nil
}

// checkData refuses data that has changed since an execution last ran, unless
// the request allows it. It reports whether the workspace needs the data anew.
func (c *Control) checkData(ctx context.Context, t *target, checked *Checked) (bool, error) {
	if t.keepsCopy() {
		return false, nil
	}
	t.meta.Unhashed = t.unhashed(t.old.Unhashed, c.ownFiles(t, checked)...)
	hash, err := t.hash(ctx, t.meta.Unhashed)
	if err != nil {
		return false, err
	}
	same := hash == t.old.DataHash
	if !same && !slices.Equal(t.meta.Unhashed, t.old.Unhashed) {
		// What is left out now may have been counted then.
		asBefore, err := t.hash(ctx, t.old.Unhashed)
		if err != nil {
			return false, err
		}
		same = asBefore == t.old.DataHash
	}
	if !same && !t.Force && !t.IgnoreDataMismatch {
		return false, errors.New("the data is not what this execution started on; " +
			"pass --force to go on with it as it is now, or start another execution")
	}
	t.meta.DataHash = hash
	linkMoved := t.meta.LinkType == execution.Linked && t.meta.DataPath != t.old.DataPath
	return !same || linkMoved || t.meta.LinkType != t.old.LinkType, nil
}

package control

import (
	"context"
	"slices"

	"github.com/hankloom/hankloom/internal/execution"
)

// checkFinished refuses a request that a finished local execution does not answer.
// It returns the output folder that the request names, if it names one.
func (l *locked) checkFinished(ctx context.Context, t *target) (output string, err error) {
	last, err := l.bundle(ctx)
	if err != nil {
		return "", err
	}
	checked, err := l.control.checkLocal(t, last)
	if err != nil {
		return "", err
	}
	if err := checked.BadParams.Err(); err != nil {
		return "", err
	}
	if err := t.checkPlaces(checked); err != nil {
		return "", err
	}
	now, err := t.pose(ctx, checked)
	if err != nil {
		return "", err
	}
	var compared dataComparison
	if !t.keepsCopy() {
		data, err := l.control.scanData(ctx, t, checked.Bundle)
		if err != nil {
			return "", err
		}
		compared, err = t.compareData(ctx, data, t.resumed())
		if err != nil {
			return "", err
		}
	}
	if all := compareFinished(*t.old, last, now, compared); len(all) > 0 {
		return "", errOtherRequest(*t.old, all)
	}
	if err := l.rememberOwn(t, compared.now); err != nil {
		return "", err
	}

	l.control.noticeKept(t)
	if folder := checked.Bundle.Settings.Output; folder != last.Settings.Output {
		return folder, nil
	}
	return t.Options.Output, nil
}

// rememberOwn keeps a further output folder or log in the data from being taken for a change at the next request.
func (l *locked) rememberOwn(t *target, data *scanned) error {
	if data == nil || slices.Equal(data.own, t.old.Unhashed) || t.meta.DataPath != t.old.DataPath || t.old.Dir != string(l.Dir) {
		return nil
	}
	meta := *t.old
	meta.Unhashed = data.own
	_, err := l.Dir.SaveMeta(meta)
	return err
}

// noticeKept names the flags that shaped a finished execution's result, and that the request leaves out.
func (c *Control) noticeKept(t *target) {
	for _, flag := range []execution.Flag{execution.ModelFlag, execution.HarnessFlag, execution.IgnoreRigFailuresFlag} {
		if t.old.Options.Gives(flag) && !t.Options.Gives(flag) {
			c.noticef("The execution ran with --%s, which stays in force", flag)
		}
	}
	for _, name := range otherParams(t.Options.Params, t.meta.Options.Params) {
		c.noticef("The execution ran with a --param for %s, which stays in force", name)
	}
}

// checkFinished returns ErrFinished if a finished execution of a pool answers the request, and else a refusal.
func (e *pooled) checkFinished(ctx context.Context, req Request) error {
	if !req.amends() {
		return ErrFinished
	}
	last, err := e.Bundle(ctx)
	if err != nil {
		return err
	}
	meta, err := e.found.Dir.Meta() // it may have been amended since it was found
	if err != nil {
		return err
	}
	t := e.control.poolTarget(execution.Found{Dir: e.found.Dir, Meta: meta}, req)
	checked, err := e.control.checkPooled(t, last)
	if err != nil {
		return err
	}
	if err := checked.BadParams.Err(); err != nil {
		return err
	}
	now, err := t.pose(ctx, checked)
	if err != nil {
		return err
	}
	if all := compareFinished(meta, last, now, dataComparison{}); len(all) > 0 {
		return errOtherRequest(meta, all)
	}
	return ErrFinished
}

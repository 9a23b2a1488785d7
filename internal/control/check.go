package control

import (
	"context"
	"errors"

	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/prepare"
	"github.com/hankloom/hankloom/internal/hank/jsonfile"
)

// Checked is a valid hank, as this machine would run it.
type Checked struct {
	*prepare.Checked
	// Unmet is what this machine lacks. It stops a run, but leaves the hank valid.
	Unmet jsonfile.Findings
}

// Validate checks all that a run would, and creates no execution.
func (c *Control) Validate(ctx context.Context, req Request) (*Checked, error) {
	t, err := c.locate(ctx, req)
	if err != nil {
		return nil, err
	}
	return c.check(t, nil)
}

// check reads the target's hank. Last is the bundle that it is resuming from, if any.
func (c *Control) check(t *target, last *bundle.Bundle) (*Checked, error) {
	read := prepare.Reread
	if t.storedHank {
		read = prepare.Check
	}
	checked, err := read(c.Environ, t.meta, last)
	if err != nil {
		return nil, err
	}
	b, hasClaude := checked.Bundle, prepare.HasClaude(c.Environ)
	if t.meta.Key != "" {
		// This machine's programs say nothing of a pool's.
		hasClaude, b.Settings.Output = prepare.NeedsOf(last).Claude, last.Settings.Output
	}
	if err := prepare.ChooseHarnesses(b, t.meta.Options.Harness, hasClaude, last); err != nil || t.meta.Key != "" {
		return &Checked{Checked: checked}, err
	}
	checked.Warnings = append(checked.Warnings, prepare.Unwatched(c.Environ, b)...)
	return &Checked{checked, prepare.Unmet(c.Environ, b)}, nil
}

// runnable is check, and also refuses what would stop the run later on.
func (c *Control) runnable(t *target, last *bundle.Bundle) (*Checked, error) {
	checked, err := c.check(t, last)
	if err != nil {
		return nil, err
	}
	return checked, errors.Join(checked.Unmet.Err(), c.accept(checked.Checked))
}

// accept refuses wrong params, and passes on the warnings.
func (c *Control) accept(checked *prepare.Checked) error {
	if err := checked.BadParams.Err(); err != nil {
		return err
	}
	for _, warning := range checked.Warnings {
		c.noticef("Warning: %s", warning)
	}
	return nil
}

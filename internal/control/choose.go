package control

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/sys/paths"
)

// choose checks the folder of a located target or, if it has none, looks for
// the newest execution of the same hank on the same data.
func (c *Control) choose(ctx context.Context, t *target) (*target, error) {
	if t.dir != "" {
		if err := c.checkFolder(t); err != nil {
			return nil, err
		}
		return t, nil
	}
	if t.StartNew {
		return t, nil
	}
	candidates, err := c.managedRunsOf(t)
	if err != nil {
		return nil, err
	}
	match, err := c.onSameData(ctx, t, candidates)
	if err != nil {
		return nil, err
	}
	if match == "" {
		if err := c.checkChangedData(t, candidates); err != nil {
			return nil, err
		}
		return t, nil
	}

	req := t.Request
	req.Dir = string(match)
	req.Hank = t.meta.HankPath
	if req.Text == nil {
		req.Data = t.meta.DataPath
	}
	// Reading it again refuses a format that is too new.
	return c.locate(ctx, req)
}

// managedRunsOf lists the managed executions of the target's hank with its params, newest first.
func (c *Control) managedRunsOf(t *target) ([]execution.Found, error) {
	home, err := c.home()
	if err != nil {
		return nil, err
	}
	var runs []execution.Found
	for _, found := range home.List() {
		old := found.Meta
		managed := filepath.Dir(string(found.Dir)) == home.Base && old.ForkedFrom == ""
		sameOptions := old.Options.Rehearse == t.Options.Rehearse && maps.Equal(old.Options.Params, t.Options.Params)
		if managed && sameOptions && old.HankPath == t.meta.HankPath {
			runs = append(runs, found)
		}
	}
	return runs, nil
}

// onSameData returns the folder of the first candidate that ran on the target's data, or "".
func (c *Control) onSameData(ctx context.Context, t *target, candidates []execution.Found) (execution.Dir, error) {
	own := append([]string{t.Options.Output}, c.Redirects...)
	hashes := map[string]string{} // by what they leave out, since hashing reads all of the data
	for _, found := range candidates {
		skip := t.unhashed(found.Meta.Unhashed, own...)
		key := fmt.Sprintf("%q", skip)
		if hashes[key] == "" {
			hash, err := t.hash(ctx, skip)
			if err != nil {
				return "", err
			}
			hashes[key] = hash
		}
		if hashes[key] == found.Meta.DataHash {
			return found.Dir, nil
		}
	}
	return "", nil
}

// checkChangedData tells of the last execution on the same path, when the data there has changed.
// It refuses to leave an unfinished one behind: a stray file must not cost a run that is half done.
func (c *Control) checkChangedData(t *target, candidates []execution.Found) error {
	i := slices.IndexFunc(candidates, func(f execution.Found) bool { return f.Meta.DataPath == t.meta.DataPath })
	if i < 0 || t.Text != nil {
		return nil
	}
	id := candidates[i].Meta.ID
	current, err := record.ReadCurrent(candidates[i].Dir.State())
	if err == nil && current.Run != "" && current.Ended == "" {
		return fmt.Errorf("the data has changed since the execution %s, which has not ended; "+
			"go on with it with \"hankloom resume %[1]s --force\", or pass --start-new", id)
	}
	c.noticef("The data has changed since the execution %s, so this is a new one. "+
		"To go on with that one instead: hankloom resume %[1]s --force", id)
	return nil
}

// checkFolder refuses a folder that cannot take the execution.
func (c *Control) checkFolder(t *target) error {
	if t.old != nil {
		return t.checkRehearsal()
	}
	if t.Text == nil {
		if err := t.checkInputsSurvive(); err != nil {
			return err
		}
	}
	home, err := c.home()
	if err == nil && paths.Within(string(t.dir), home.Base) && !paths.Exists(t.dir.State()) {
		return fmt.Errorf("%s is among the managed executions but is not one; leave out --execution, or name a folder elsewhere", t.dir)
	}
	return nil
}

// checkRehearsal keeps scripted work and real work out of each other's executions.
func (t *target) checkRehearsal() error {
	asked, was := t.Options.Rehearse, t.old.Options.Rehearse
	if asked && !was {
		return fmt.Errorf("the execution in %s is a real one, and cannot go on as a rehearsal; give the rehearsal another folder", t.dir)
	}
	if was && !asked && t.Hank != "" {
		return fmt.Errorf("the execution in %s is a rehearsal; go on with it with --rehearse, or give the real run another folder", t.dir)
	}
	return nil
}

// checkInputsSurvive refuses a new execution that would write over its own data or hank.
func (t *target) checkInputsSurvive() error {
	if paths.Resolved(string(t.dir)) == paths.Resolved(t.meta.DataPath) {
		return fmt.Errorf("the execution folder %s is the data itself; name another with --execution", t.dir)
	}
	if !t.StartNew || t.NoWipe {
		return nil
	}
	for _, path := range []string{t.meta.DataPath, t.meta.HankPath} {
		if paths.Within(paths.Resolved(path), paths.Resolved(t.dir.Workspace())) {
			return fmt.Errorf("%s lies in the workspace that --start-new would delete; move it out, or name another execution folder", path)
		}
	}
	return nil
}

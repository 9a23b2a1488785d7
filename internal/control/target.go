package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/hank/gitsource"
	"github.com/hankloom/hankloom/internal/sys/paths"
)

// Request is a command line's choice of hank, data and execution. Paths are as typed.
type Request struct {
	Hank, Data string
	// Text, if not nil, is the data itself, and TextKind says where it came from.
	Text     []byte
	TextKind string
	Copy     bool
	// Dir is the execution's folder; empty lets Hankloom choose.
	Dir                          string
	StartNew, Force, Yes, NoWipe bool
	IgnoreDataMismatch           bool
	// Wait stays with a run that waits for a person, instead of leaving it stopped.
	Wait    bool
	Options execution.Options
}

// target is where a request will run.
type target struct {
	Request
	dir execution.Dir // empty for a managed execution that is yet to be made
	// old is the metadata of the execution to resume; nil for a new one.
	old *execution.Meta
	// meta is what the metadata is to be.
	meta execution.Meta
	// storedHank is set when the hank is to come from the execution, not from its file.
	storedHank bool
}

// locate finds the hank and the data, and the execution if the request names one.
func (c *Control) locate(ctx context.Context, req Request) (*target, error) {
	if gitsource.Is(req.Hank) {
		home, err := c.home()
		if err == nil {
			req.Hank, err = gitsource.Fetch(ctx, req.Hank, filepath.Join(home.Root, "hanks"))
		}
		if err != nil {
			return nil, err
		}
	}
	req = c.absOptions(req)
	t := &target{Request: req, dir: execution.Dir(c.abs(req.Dir))}
	t.meta.LaunchDir, t.meta.Options = c.Cwd, req.Options
	if paths.Exists(string(t.dir)) && !paths.IsDir(string(t.dir)) {
		return nil, fmt.Errorf("the execution folder %s is a file; name a folder", t.dir)
	}
	if t.dir != "" && !req.StartNew {
		if old, err := t.dir.Meta(); err == nil {
			c.adopt(t, old)
		} else if !errors.Is(err, execution.ErrNone) {
			return nil, err
		}
	}

	beside := ""
	if path := filepath.Join(c.abs(req.Data), "hank.json"); req.Data != "" && paths.Exists(path) {
		beside = path
	}
	path := cmp.Or(c.abs(req.Hank), beside, t.meta.HankPath, filepath.Join(c.Cwd, "hank.json"))
	if paths.IsDir(path) {
		path = filepath.Join(path, "hank.json")
	}
	t.meta.HankPath = filepath.Join(paths.Resolved(filepath.Dir(path)), filepath.Base(path))
	t.storedHank = t.old != nil && req.Hank == "" && !paths.Exists(path)

	t.meta.DataPath = cmp.Or(c.abs(req.Data), t.meta.DataPath, c.Cwd)
	if req.Copy || req.Text != nil {
		t.meta.LinkType = execution.Copied
	}
	t.meta.LinkType = cmp.Or(t.meta.LinkType, execution.Linked)
	if req.Text != nil || t.keepsCopy() {
		return t, nil
	}
	if info, err := os.Stat(t.meta.DataPath); errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("the data %s does not exist; name a file or folder after the hank, or with --data", t.meta.DataPath)
	} else if err != nil {
		return nil, fmt.Errorf("read the data: %w", err)
	} else if !info.IsDir() && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("the data %s is neither a file nor a folder; to read it from a pipe, give - as the data", t.meta.DataPath)
	}
	return t, nil
}

func (c *Control) absOptions(req Request) Request {
	o := &req.Options
	o.Root, o.Output, o.RehearseScript = c.abs(o.Root), c.abs(o.Output), c.abs(o.RehearseScript)
	return req
}

// keepsCopy reports whether the data is gone, but the workspace has a copy of it.
func (t *target) keepsCopy() bool {
	return t.old != nil && t.Data == "" && t.old.LinkType == execution.Copied && t.dir.HasInput() && !paths.Exists(t.meta.DataPath)
}

// adopt makes t resume an execution, whose choices hold where the request makes none.
func (c *Control) adopt(t *target, old execution.Meta) {
	t.old, t.meta = &old, old
	m := &t.meta
	// What moved along with the execution is found at its new place.
	for _, path := range []*string{&m.HankPath, &m.DataPath, &m.LaunchDir, &m.Options.Root, &m.Options.Output, &m.Options.RehearseScript} {
		rel, err := filepath.Rel(old.Dir, *path)
		moved := filepath.Join(string(t.dir), rel)
		if err == nil && !paths.Exists(*path) && (paths.Exists(moved) || filepath.IsLocal(rel)) {
			*path = moved
		} else if err == nil && !paths.Exists(filepath.Dir(*path)) && paths.Exists(filepath.Dir(moved)) {
			*path = moved
		}
	}
	m.Options = t.Options.Over(m.Options)
	if t.Hank != "" && paths.Exists(filepath.Join(c.Cwd, "hankweave.json")) {
		m.LaunchDir = c.Cwd
	}
}

// choose checks the folder of a located target or, if it has none, looks for
// the newest execution of the same hank on the same data.
func (c *Control) choose(ctx context.Context, t *target) (*target, error) {
	req := t.Request
	if t.dir != "" {
		return t, c.checkFolder(t)
	} else if req.StartNew {
		return t, nil
	}
	home, err := c.home()
	if err != nil {
		return nil, err
	}
	var nearest *execution.Found
	hashes := map[string]string{}
	for _, found := range home.List() {
		old := found.Meta
		if filepath.Dir(string(found.Dir)) != home.Base || old.ForkedFrom != "" ||
			old.HankPath != t.meta.HankPath || old.Options.Rehearse != req.Options.Rehearse || !maps.Equal(old.Options.Params, req.Options.Params) {
			continue
		}
		skip := t.unhashed(old.Unhashed, append([]string{t.Options.Output}, c.Redirects...)...)
		key := fmt.Sprintf("%q", skip)
		if hashes[key] == "" {
			if hashes[key], err = t.hash(ctx, skip); err != nil {
				return nil, err
			}
		}
		if hashes[key] == old.DataHash {
			// Reading it again refuses a format that is too new.
			req.Dir, req.Hank = string(found.Dir), t.meta.HankPath
			if req.Text == nil {
				req.Data = t.meta.DataPath
			}
			return c.locate(ctx, req)
		} else if nearest == nil && old.DataPath == t.meta.DataPath && req.Text == nil {
			nearest = &found
		}
	}
	if nearest != nil {
		// A stray file in the data must not cost a run that is half done.
		if timeline, err := record.ReadCurrent(nearest.Dir.State()); err == nil && timeline.Run != "" && timeline.Ended == "" {
			return nil, fmt.Errorf("the data has changed since the execution %s, which has not ended; go on with it with \"hankloom resume %[1]s --force\", or pass --start-new", nearest.Meta.ID)
		}
		c.noticef("The data has changed since the execution %s, so this is a new one. To go on with that one instead: hankloom resume %[1]s --force", nearest.Meta.ID)
	}
	return t, nil
}

// checkFolder refuses a folder that cannot take the execution.
func (c *Control) checkFolder(t *target) error {
	if t.old != nil {
		if t.Options.Rehearse && !t.old.Options.Rehearse {
			return fmt.Errorf("the execution in %s is a real one, and cannot go on as a rehearsal; give the rehearsal another folder", t.dir)
		} else if t.Hank != "" && !t.Options.Rehearse && t.old.Options.Rehearse {
			return fmt.Errorf("the execution in %s is a rehearsal; go on with it with --rehearse, or give the real run another folder", t.dir)
		}
		return nil
	}
	if t.Text == nil && paths.Resolved(string(t.dir)) == paths.Resolved(t.meta.DataPath) {
		return fmt.Errorf("the execution folder %s is the data itself; name another with --execution", t.dir)
	}
	for _, path := range []string{t.meta.DataPath, t.meta.HankPath} {
		if t.StartNew && !t.NoWipe && paths.Within(paths.Resolved(path), paths.Resolved(t.dir.Workspace())) && t.Text == nil {
			return fmt.Errorf("%s lies in the workspace that --start-new would delete; move it out, or name another execution folder", path)
		}
	}
	if home, err := c.home(); err == nil && paths.Within(string(t.dir), home.Base) && !paths.Exists(t.dir.State()) {
		return fmt.Errorf("%s is among the managed executions but is not one; leave out --execution, or name a folder elsewhere", t.dir)
	}
	return nil
}

// unhashed adds to old those of own that lie inside the data, as paths from
// it. They are the run's own, and would otherwise make it look changed.
func (t *target) unhashed(old []string, own ...string) []string {
	skip := slices.Clone(old)
	for _, path := range own {
		if rel, err := filepath.Rel(paths.Resolved(t.meta.DataPath), paths.Resolved(path)); path != "" && err == nil && rel != "." && filepath.IsLocal(rel) {
			skip = append(skip, rel)
		}
	}
	slices.Sort(skip)
	return slices.Compact(skip)
}

func (t *target) hash(ctx context.Context, skip []string) (string, error) {
	if t.Text != nil {
		return execution.HashText(t.Text), nil
	}
	return execution.HashData(ctx, t.meta.DataPath, skip)
}

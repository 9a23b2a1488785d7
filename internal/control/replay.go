package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hankloom/hankloom/internal/agent/replay"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/storage/objects"
	"github.com/hankloom/hankloom/internal/sys/paths"
)

// PrepareReplay makes a temporary execution that plays the transcripts of the
// one in dir, which is only read. It returns the request that runs it, and the
// function that deletes it.
func (c *Control) PrepareReplay(ctx context.Context, dir string, req Request) (Request, func() error, error) {
	switch {
	case req.Dir != "":
		return req, nil, errors.New("--replay runs in a temporary folder of its own; leave out --execution")
	case req.Options.Rehearse:
		return req, nil, errors.New("--replay and --rehearse both stand in for the models; leave out one of them")
	}
	original, err := c.findReplayed(dir)
	if err != nil {
		return req, nil, err
	}
	temp, err := os.MkdirTemp("", "hankloom-replay-")
	if err != nil {
		return req, nil, fmt.Errorf("make the replay's folder: %w", err)
	}
	copied := execution.Found{Dir: execution.Dir(c.abs(temp)), Meta: c.replayMeta(original)}
	remove := func() error {
		if home, err := c.home(); err == nil {
			home.Forget(copied.Meta.ID)
		}
		return execution.RemoveAll(temp)
	}
	if err := c.fillReplay(ctx, copied, original.Dir, req); err != nil {
		return req, nil, errors.Join(err, remove())
	}
	c.noticef("Replaying %s in a temporary copy. No model is called and nothing is spent: the costs shown are the recorded ones", original.Dir)
	req.Dir, req.StartNew, req.IgnoreDataMismatch = string(copied.Dir), false, true
	req.Options.Replay = string(original.Dir)
	return req, remove, nil
}

// findReplayed takes a folder, which Hankweave may have made, or an id.
func (c *Control) findReplayed(name string) (execution.Found, error) {
	dir := execution.Dir(c.abs(name))
	if !paths.IsDir(string(dir)) {
		return c.FindLocal(name)
	}
	meta, err := dir.Meta()
	if errors.Is(err, execution.ErrNone) {
		return execution.Found{}, fmt.Errorf("%w; give --replay the folder that has agentRoot and .hankweave in it", err)
	} else if hankweaves := meta.Format == 0 && meta.Version != ""; hankweaves {
		err = nil
	}
	return execution.Found{Dir: dir, Meta: meta}, err
}

// replayMeta keeps the original's hank, data and options. Like a fork, a replay
// must not write over the original's outputs.
func (c *Control) replayMeta(original execution.Found) execution.Meta {
	t := &target{dir: original.Dir, meta: original.Meta}
	if original.Meta.Dir != "" { // Hankweave does not record where it ran
		c.adopt(t, original.Meta)
	}
	old := t.meta
	meta := execution.Meta{HankPath: c.abs(old.HankPath), DataPath: cmp.Or(c.abs(old.DataPath), c.Cwd), LinkType: execution.Linked}
	meta.ID, meta.ForkedFrom = record.NewID(4)+"-replay", cmp.Or(old.ID, filepath.Base(string(original.Dir)))
	meta.Name, meta.LaunchDir, meta.Options = cmp.Or(old.Name, meta.ForkedFrom), cmp.Or(old.LaunchDir, c.Cwd), old.Options
	o := &meta.Options
	o.Output, o.OverwriteOutput, o.Rehearse, o.RehearseScript, o.Replay = "", false, false, "", string(original.Dir)
	return meta
}

func (c *Control) fillReplay(ctx context.Context, copied execution.Found, original execution.Dir, req Request) error {
	dir, meta := copied.Dir, copied.Meta
	objects, err := objects.OpenDir(dir.Store())
	if err != nil {
		return err
	}
	// What has nothing to replay is refused before its workspace is copied.
	if _, err := replay.Collect(ctx, string(original), objects); err != nil {
		return err
	}
	hankGiven := req.Hank != "" || req.Data != "" && paths.Exists(filepath.Join(c.abs(req.Data), "hank.json"))
	if !hankGiven && !paths.Exists(meta.HankPath) {
		if meta.HankPath, err = c.standInHank(ctx, dir, original, meta.HankPath); err != nil {
			return err
		}
	}
	if err := dir.CopyFiles(ctx, original); err != nil {
		return fmt.Errorf("copy the workspace of %s: %w", original, err)
	}
	if req.Data == "" && req.Text == nil && !paths.Exists(meta.DataPath) {
		// Nothing reads the data in a replay, so an empty copy will do.
		meta.LinkType = execution.Copied
		if err := os.Mkdir(dir.Input(), 0o755); err != nil {
			return err
		}
	}
	_, err = dir.SaveMeta(meta)
	return err
}

// standInHank gives a replay whose hank is gone the original's stored one, or
// else the one in this folder. It returns the hank's path.
func (c *Control) standInHank(ctx context.Context, dir, original execution.Dir, gone string) (string, error) {
	timeline, err := record.ReadCurrent(original.State())
	if err != nil || timeline.Bundle == "" {
		if here := filepath.Join(c.Cwd, "hank.json"); paths.Exists(here) {
			c.noticef("The hank that %s ran is gone, so the replay uses %s", original, here)
			return here, nil
		}
		return "", fmt.Errorf("the hank that %s ran is not at %q; name it: hankloom HANK --replay DIR", original, gone)
	}
	from, to := objects.Dir(original.Store()), objects.Dir(dir.Store())
	b, err := bundle.Load(ctx, from, timeline.Bundle)
	if err != nil {
		return "", err
	}
	b.Rehearsal, b.Settings.Output = nil, ""
	if err := b.CopyTo(ctx, to, from); err != nil {
		return "", err
	}
	id, err := b.Save(ctx, to)
	if err != nil {
		return "", err
	}
	r, err := record.Open(dir.State())
	if err != nil {
		return "", err
	}
	return gone, errors.Join(r.Update(func(t *record.Current) { t.Bundle = id }), r.Close())
}

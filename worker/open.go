package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.temporal.io/sdk/activity"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/prepare"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/hank/gitsource"
	"github.com/hankloom/hankloom/internal/hank/jsonfile"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/pool/upload"
	"github.com/hankloom/hankloom/internal/storage/bucket"
	"github.com/hankloom/hankloom/internal/storage/objects"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
	"github.com/hankloom/hankloom/internal/sys/paths"
)

// opening is one call of Open, with a scratch folder in the shape of an execution.
type opening struct {
	*member
	in      protocol.OpenInput
	dir     execution.Dir
	objects objects.Dir
	mirror  *mirror.Mirror
}

// Open implements activities.Pool.
func (m *member) Open(ctx context.Context, in protocol.OpenInput) (protocol.Opened, error) {
	if err := bucket.CheckName(in.Execution); err != nil {
		return protocol.Opened{}, protocol.FailRun(err.Error())
	}
	scratch, err := os.MkdirTemp(m.Dir, "opening-")
	if err != nil {
		return protocol.Opened{}, err
	}
	defer os.RemoveAll(scratch)
	o := &opening{member: m, in: in, dir: execution.Dir(scratch)}
	o.mirror = mirror.New(m.Store, in.Execution, o.dir.State())
	if o.objects, err = objects.OpenDir(o.dir.Store()); err != nil {
		return protocol.Opened{}, err
	}

	t, err := o.existing(ctx)
	if errors.Is(err, mirror.ErrNone) {
		t, err = o.create(ctx)
	}
	if errors.Is(err, bucket.ErrNotFound) || errors.Is(err, mirror.ErrNone) {
		err = protocol.FailRun("The store does not have this hank. It was cleaned up, or the worker " + m.Name + " has another --store than the one it was submitted to")
	}
	if err != nil {
		return protocol.Opened{}, err
	}
	return protocol.Opened{Name: excerpt.Line(t.Meta.Name, 100), Needs: prepare.NeedsOf(t.Bundle)}, nil
}

func (o *opening) existing(ctx context.Context) (t upload.Submission, err error) {
	if err := o.mirror.Pull(ctx, mirror.Record); err != nil {
		return t, err
	}
	if t.Meta, err = o.dir.Meta(); err != nil {
		return t, protocol.FailRun(err.Error())
	} else if t.Meta.ID != activity.GetInfo(ctx).WorkflowExecution.ID {
		// Two workflows would take the execution from each other for ever.
		return t, protocol.FailRun(fmt.Sprintf("That execution belongs to the workflow %s; use \"hankloom resume\" or \"hankloom fork\"", t.Meta.ID))
	}
	timeline, err := record.ReadCurrent(o.dir.State())
	if err == nil {
		err = upload.FetchObjects(ctx, o.Store, timeline.Bundle, o.objects)
	}
	if err == nil {
		t.Bundle, err = bundle.Load(ctx, o.objects, timeline.Bundle)
	}
	return t, err
}

func (o *opening) create(ctx context.Context) (t upload.Submission, err error) {
	switch {
	case o.in.Ticket != "":
		if t, err = upload.FetchSubmission(ctx, o.Store, o.objects, o.in.Ticket); err == nil && t.Meta.Data != "" {
			err = upload.Use(ctx, o.Store, t.Meta.Data, o.in.Execution)
		}
	case o.in.Hank != "":
		t, err = o.fromArgument(ctx)
	default:
		err = mirror.ErrNone
	}
	if err != nil {
		return t, err
	}
	// The harnesses are fixed here, so that a conversation can move between workers.
	if err := cmp.Or(prepare.ChooseHarnesses(t.Bundle, t.Meta.Options.Harness, prepare.HasClaude(o.Environ), nil), prepare.RefuseExternal(t.Bundle)); err != nil {
		return t, protocol.FailRun(err.Error())
	}
	id, err := upload.SendBundle(ctx, o.Store, o.objects, t.Bundle, o.in.Execution)
	if err != nil {
		return t, err
	}
	t.Meta.ID, t.Meta.Key, t.Meta.TaskQueue = activity.GetInfo(ctx).WorkflowExecution.ID, o.in.Execution, o.TaskQueue
	t.Meta.HankHash, t.Meta.LinkType, t.Meta.CreatedAt = t.Bundle.Hank.Digest, execution.Copied, event.Time{}
	if _, err := o.dir.SaveMeta(t.Meta); err != nil {
		return t, err
	}
	r, err := record.Open(o.dir.State())
	if err != nil {
		return t, err
	}
	if err := errors.Join(r.Update(func(timeline *record.Current) { timeline.Bundle = id }), r.Close()); err != nil {
		return t, err
	}
	if err := o.mirror.Create(ctx); !errors.Is(err, mirror.ErrExists) {
		return t, err
	}
	return o.existing(ctx)
}

// fromArgument does for a hank on this worker's disk what "hankloom submit" does for one elsewhere.
func (o *opening) fromArgument(ctx context.Context) (t upload.Submission, err error) {
	checked, err := o.checkArgument(ctx, &t.Meta)
	if err != nil {
		return t, protocol.FailRun(err.Error())
	}
	t.Bundle, t.Meta.Name = checked.Bundle, prepare.Name(checked.Bundle.Hank)
	t.Bundle.Settings.Output = t.Meta.Options.Output // never the one in this worker's hankweave.json
	if t.Bundle.Files, err = bundle.Freeze(ctx, o.objects, t.Bundle.Hank); err != nil {
		return t, err
	}
	if t.Meta.DataPath != "" {
		t.Meta.Data, err = upload.SendTree(ctx, o.Store, t.Meta.DataPath, nil, o.in.Execution)
	}
	if errors.Is(err, os.ErrPermission) {
		err = protocol.FailRun(fmt.Sprintf("The worker %s cannot read the data: %v", o.Name, err))
	}
	return t, err
}

func (o *opening) checkArgument(ctx context.Context, meta *execution.Meta) (_ *prepare.Checked, err error) {
	arg := o.in.Argument
	meta.LaunchDir = o.Cwd
	meta.Options = execution.Options{Model: arg.Model, MaxDollars: arg.MaxCost, Rehearse: arg.Rehearse, Params: arg.Params}
	if meta.HankPath, err = o.hankPath(ctx, arg.Hank); err != nil {
		return nil, err
	}
	if arg.Output != "" {
		if meta.Options.Output, err = o.allowed("output", arg.Output); err != nil {
			return nil, err
		}
	}
	if arg.Data != "" {
		if meta.DataPath, err = o.allowed("data", arg.Data); err != nil {
			return nil, err
		}
		if info, err := os.Stat(meta.DataPath); err != nil || (!info.IsDir() && !info.Mode().IsRegular()) {
			return nil, fmt.Errorf("the worker %s has no file or folder %s for the data", o.Name, meta.DataPath)
		}
	}
	checked, err := prepare.Check(o.Environ, *meta, nil)
	if invalid, ok := errors.AsType[*jsonfile.InvalidError](err); ok {
		// The refusal goes into history, and these findings can quote a secret.
		for i, f := range invalid.Findings {
			if strings.Contains(f.Path, ".env") || (f.Path == "" && f.Line > 0) {
				invalid.Findings[i].Message = `not valid; "hankloom validate" says why`
			}
		}
	}
	if err != nil {
		return nil, err
	}
	return checked, checked.BadParams.Err()
}

func (o *opening) hankPath(ctx context.Context, ref string) (string, error) {
	if !gitsource.Is(ref) {
		path, err := o.allowed("hank", ref)
		if err == nil && paths.IsDir(path) {
			return o.allowed("hank", filepath.Join(path, "hank.json"))
		}
		return path, err
	}
	if !gitsource.Allowed(ref, o.Allow) {
		return "", fmt.Errorf("the hank %s is outside what the worker %s allows; start the worker with --allow and a prefix of that URL", gitsource.Redact(ref), o.Name)
	}
	return gitsource.Fetch(ctx, ref, filepath.Join(o.Dir, "hanks"))
}

// allowed returns a path without its symlinks, if that lies under one of the worker's roots.
func (m *member) allowed(what, path string) (string, error) {
	real := paths.Resolved(paths.From(m.Cwd, path))
	if slices.ContainsFunc(m.Allow, func(root string) bool {
		return !gitsource.Is(root) && paths.Within(real, paths.Resolved(paths.From(m.Cwd, root)))
	}) {
		return real, nil
	}
	roots := make([]string, len(m.Allow))
	for i, root := range m.Allow {
		roots[i] = gitsource.Redact(root)
	}
	return "", fmt.Errorf("the %s %s is outside what the worker %s allows (%s); move it there, or start the worker with --allow", what, path, m.Name, strings.Join(roots, ", "))
}

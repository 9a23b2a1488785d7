package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/prepare"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/hank/gitsource"
	"github.com/hankloom/hankloom/internal/hank/jsonfile"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/pool/upload"
	"github.com/hankloom/hankloom/internal/sys/paths"
)

// fromArgument does for a hank on this worker's disk what "hankloom submit" does for one elsewhere.
func (o *opening) fromArgument(ctx context.Context) (upload.Submission, error) {
	meta, err := o.argumentMeta(ctx)
	if err != nil {
		return upload.Submission{}, protocol.FailRun(err.Error())
	}
	frozen, err := o.checkHank(meta)
	if err != nil {
		return upload.Submission{}, protocol.FailRun(err.Error())
	}
	meta.Name = prepare.Name(frozen.Hank)
	frozen.Settings.Output = meta.Options.Output // never the one in this worker's hankweave.json
	frozen.Files, err = bundle.Freeze(ctx, o.objects, frozen.Hank)
	if err != nil {
		return upload.Submission{}, err
	}
	meta.Data, err = o.sendData(ctx, meta.DataPath)
	if err != nil {
		return upload.Submission{}, err
	}
	return upload.Submission{Meta: meta, Bundle: frozen}, nil
}

// argumentMeta turns the workflow's argument into metadata, in which every path is one that the worker allows.
func (o *opening) argumentMeta(ctx context.Context) (meta execution.Meta, err error) {
	arg := o.in.Argument
	meta.LaunchDir = o.env.options.WorkDir
	meta.Options = execution.Options{Model: arg.Model, MaxDollars: arg.MaxCost, Rehearse: arg.Rehearse, Params: arg.Params}
	meta.HankPath, err = o.hankPath(ctx, arg.Hank)
	if err != nil {
		return meta, err
	}
	if err := hank.RefusePacked(meta.HankPath); err != nil {
		return meta, err
	}
	if arg.Output != "" {
		meta.Options.Output, err = allowedPath(o.env.options, "output", arg.Output)
		if err != nil {
			return meta, err
		}
	}
	if arg.Data != "" {
		meta.DataPath, err = o.dataPath(arg.Data)
	}
	return meta, err
}

func (o *opening) hankPath(ctx context.Context, ref string) (string, error) {
	options := o.env.options
	if gitsource.Is(ref) {
		if err := allowURL(options, ref); err != nil {
			return "", err
		}
		return gitsource.Fetch(ctx, ref, o.env.folder.hanks())
	}
	path, err := allowedPath(options, "hank", ref)
	if err != nil || !paths.IsDir(path) {
		return path, err
	}
	// The file may be a link of its own.
	return allowedPath(options, "hank", hank.In(path))
}

func (o *opening) dataPath(ref string) (string, error) {
	path, err := allowedPath(o.env.options, "data", ref)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if err != nil || (!info.IsDir() && !info.Mode().IsRegular()) {
		return "", fmt.Errorf("the worker %s has no file or folder %s for the data", o.env.options.Name, path)
	}
	return path, hank.RefusePacked(path)
}

func (o *opening) checkHank(meta execution.Meta) (*bundle.Bundle, error) {
	checked, err := prepare.Check(o.env.options.Environ, meta, nil)
	if invalid, ok := errors.AsType[*jsonfile.InvalidError](err); ok {
		hideQuotes(invalid)
	}
	if err != nil {
		return nil, err
	}
	return checked.Bundle, checked.BadParams.Err()
}

// hideQuotes rewords the findings that can quote a secret, since a refusal goes into Temporal's history.
func hideQuotes(invalid *jsonfile.InvalidError) {
	for i, finding := range invalid.Findings {
		isSyntax := finding.Path == "" && finding.Line > 0
		if isSyntax || strings.Contains(finding.Path, ".env") {
			invalid.Findings[i].Message = `not valid; "hankloom validate" says why`
		}
	}
}

// sendData returns the id of the data's upload, which is empty for no path.
func (o *opening) sendData(ctx context.Context, path string) (string, error) {
	if path == "" {
		return "", nil
	}
	id, err := upload.SendTree(ctx, o.env.store, path, nil, o.in.Execution)
	if errors.Is(err, os.ErrPermission) {
		return "", protocol.FailRun(fmt.Sprintf("The worker %s cannot read the data: %v", o.env.options.Name, err))
	}
	return id, err
}

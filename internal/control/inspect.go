package control

import (
	"context"
	"io"

	"github.com/hankloom/hankloom/internal/control/inspect"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/pool/upload"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
	"github.com/hankloom/hankloom/internal/storage/objects"
)

// shadow opens an execution's checkpoints for reading.
func (c *Control) shadow(ctx context.Context, found execution.Found) (*inspect.Shadow, error) {
	if err := c.pull(ctx, found, mirror.Record|mirror.Checkpoints); err != nil {
		return nil, err
	}
	return inspect.OpenShadow(found.Dir, found.Meta.ID)
}

// subject reads an execution's status, and brings parts of it to this machine.
func (c *Control) subject(ctx context.Context, found execution.Found, parts mirror.Parts) (inspect.Subject, error) {
	s, err := c.Status(ctx, found)
	if err != nil {
		return inspect.Subject{}, err
	}
	if err := c.pull(ctx, found, parts); err != nil {
		return inspect.Subject{}, err
	}
	return inspect.Subject{Dir: found.Dir, Heading: inspect.Heading{
		ID: s.ID, Name: s.Name, State: s.State, Failure: s.Failure, ForkedFrom: s.ForkedFrom, Rehearsal: s.Rehearsal,
		Outputs: s.Outputs, Warnings: s.Warnings,
	}}, nil
}

// Checkpoints lists the checkpoints of all an execution's timelines, oldest first.
func (c *Control) Checkpoints(ctx context.Context, found execution.Found) ([]inspect.Seal, error) {
	s, err := c.shadow(ctx, found)
	if err != nil {
		return nil, err
	}
	return s.Seals, s.Close()
}

// Diff is inspect.Shadow.Diff of an execution.
func (c *Control) Diff(ctx context.Context, found execution.Found, first, second string, patch io.Writer) ([]checkpoint.Change, error) {
	s, err := c.shadow(ctx, found)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return s.Diff(ctx, first, second, patch)
}

// Outputs is inspect.Shadow.CopyOutputs of an execution.
func (c *Control) Outputs(ctx context.Context, found execution.Found, dir string, overwrite bool) ([]string, error) {
	s, err := c.shadow(ctx, found)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return s.CopyOutputs(ctx, c.abs(dir), overwrite)
}

// Comparable brings an execution up to date for inspect.Compare.
func (c *Control) Comparable(ctx context.Context, found execution.Found) (inspect.Subject, error) {
	return c.subject(ctx, found, mirror.Record|mirror.Checkpoints)
}

// OpenReport gathers what an execution's report is made from.
func (c *Control) OpenReport(ctx context.Context, found execution.Found) (*inspect.Report, error) {
	subject, err := c.subject(ctx, found, mirror.All)
	if err != nil {
		return nil, err
	}
	if err := c.fetchBundle(ctx, found); err != nil {
		return nil, err
	}
	return inspect.OpenReport(ctx, subject, c.Environ)
}

// fetchBundle brings the bundle in force to this machine. A local execution has it.
func (c *Control) fetchBundle(ctx context.Context, found execution.Found) error {
	if !found.Meta.Pooled() {
		return nil
	}
	current, err := record.ReadCurrent(found.Dir.State())
	if err != nil || current.Bundle == "" {
		return err
	}
	store, err := objects.OpenDir(found.Dir.Store())
	if err != nil {
		return err
	}
	return upload.FetchObjects(ctx, c.pool.bucket, current.Bundle, store)
}

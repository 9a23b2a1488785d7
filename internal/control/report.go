package control

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/pool/upload"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
	"github.com/hankloom/hankloom/internal/storage/objects"
	"github.com/hankloom/hankloom/internal/sys/durable"
	"github.com/hankloom/hankloom/internal/sys/paths"
	"github.com/hankloom/hankloom/internal/ui/report"
)

// Reported is a page that has been written.
type Reported struct {
	Path string `json:"path"`
	report.Written
}

// ReportFile writes an execution's report to a file, whole or not at all.
func (c *Control) ReportFile(ctx context.Context, found execution.Found, path string) (Reported, error) {
	r := Reported{Path: c.abs(path)}
	target := paths.Resolved(r.Path)
	if info, err := os.Stat(target); err == nil && !info.Mode().IsRegular() {
		return r, fmt.Errorf("%s is not a plain file; name one, such as report.html, or give - for standard output", r.Path)
	} else if paths.Within(target, paths.Resolved(found.Dir.State())) {
		return r, fmt.Errorf("%s is among the execution's own files; name a file elsewhere", r.Path)
	}
	err := durable.MkdirAll(filepath.Dir(target))
	if err == nil {
		err = durable.Write(target, 0o644, func(w io.Writer) (err error) {
			r.Written, err = c.Report(ctx, found, w)
			return err
		})
	}
	if err != nil {
		return r, fmt.Errorf("write %s: %w", r.Path, err)
	}
	return r, nil
}

// Report writes an execution as it is now, as one HTML page. It only reads the execution.
func (c *Control) Report(ctx context.Context, found execution.Found, w io.Writer) (report.Written, error) {
	s, err := c.Status(ctx, found)
	if err == nil {
		err = c.pull(ctx, found, mirror.All)
	}
	if err != nil {
		return report.Written{}, err
	}
	src := report.Source{Dir: found.Dir, Heading: report.Heading{
		ID: s.ID, Name: s.Name, State: s.State, Failure: s.Failure, ForkedFrom: s.ForkedFrom, Rehearsal: s.Rehearsal,
		Outputs: s.Outputs, Warnings: s.Warnings,
	}}
	t, err := record.ReadCurrent(found.Dir.State())
	if err != nil {
		return report.Written{}, err
	}
	if t.Bundle != "" {
		b, secrets, err := c.readHanks(ctx, found, t.Bundle)
		if err != nil {
			return report.Written{}, err
		}
		src.Hank, src.Secrets, src.MaxDollars, src.MaxSeconds = b.Hank, secrets, b.Settings.MaxDollars, b.Settings.MaxTimeSeconds
	}
	if t.Origin.Snapshot != "" {
		if src.Repo, err = checkpoint.OpenReadOnly(found.Dir.Shadow().Git); err != nil {
			return report.Written{}, fmt.Errorf("open the checkpoints: %w", err)
		}
		defer src.Repo.Close()
	}
	return report.Write(ctx, w, src)
}

// readHanks returns the bundle in force, and the secrets of it and of those that it amended.
func (c *Control) readHanks(ctx context.Context, found execution.Found, id string) (*bundle.Bundle, []report.Secret, error) {
	objects, err := objects.OpenDir(found.Dir.Store())
	if err == nil && found.Meta.Pooled() {
		err = upload.FetchObjects(ctx, c.pool.bucket, id, objects)
	}
	if err != nil {
		return nil, nil, err
	}
	b, err := bundle.Load(ctx, objects, id)
	if err != nil {
		return nil, nil, err
	}
	secrets := append(c.hostSecrets(b.Hank), stepSecrets(b.Hank.Steps)...)
	// Nothing lists the earlier bundles, so they are told by how they start.
	err = filepath.WalkDir(found.Dir.Store(), func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || !startsWith(path, `{"hank":{`) {
			return ctx.Err()
		}
		if old, err := bundle.Load(ctx, objects, filepath.Base(filepath.Dir(path))+d.Name()); err == nil && old.Hank != nil {
			secrets = append(secrets, stepSecrets(old.Hank.Steps)...)
		}
		return nil
	})
	return b, secrets, err
}

func startsWith(path, start string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	first, _ := io.ReadAll(io.LimitReader(f, int64(len(start)))) // a short read does not match
	return string(first) == start
}

func stepSecrets(steps []hank.Step) []report.Secret {
	var secrets []report.Secret
	for _, step := range steps {
		for name, value := range step.Env {
			secrets = append(secrets, report.Secret{Name: name, Value: value})
		}
		secrets = append(secrets, stepSecrets(step.Codons)...)
	}
	return secrets
}

// hostSecrets are the variables here that a hank asks for, that are passed to
// its agents, or whose names suggest a secret.
func (c *Control) hostSecrets(h *hank.Hank) []report.Secret {
	var secrets []report.Secret
	env := agent.Env{Host: c.Environ}
	for name, value := range env.Overlay() {
		secrets = append(secrets, report.Secret{Name: name, Value: value})
	}
	for _, name := range h.Requirements.Env {
		secrets = append(secrets, report.Secret{Name: name, Value: cmp.Or(c.getenv(name), env.Get(name))})
	}
	for _, entry := range c.Environ {
		if name, value, _ := strings.Cut(entry, "="); agent.LooksSecret(name) {
			secrets = append(secrets, report.Secret{Name: name, Value: value})
		}
	}
	return secrets
}

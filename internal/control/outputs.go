package control

import (
	"context"
	"path/filepath"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/export"
	"github.com/hankloom/hankloom/internal/execution/record"
)

// Outputs copies to a folder every output that has passed its gate on the
// present timeline, and returns their paths. The execution is only read.
func (c *Control) Outputs(ctx context.Context, found execution.Found, dir string, overwrite bool) ([]string, error) {
	s, err := c.readShadow(ctx, found)
	if err != nil {
		return nil, err
	}
	defer s.repo.Close()
	r, err := record.Read(found.Dir.State())
	if err != nil {
		return nil, err
	}
	copied := []string{}
	for _, e := range r.Exports() {
		e.Dir = c.abs(dir)
		if e, err = export.Deliver(ctx, s.repo, unrecorded{r}, e, overwrite); err != nil {
			return copied, err
		}
		for _, output := range e.Outputs {
			copied = append(copied, filepath.Join(e.Dir, output.Name))
		}
	}
	return copied, nil
}

// unrecorded knows the names that a run's own export chose, and adds none.
type unrecorded struct{ *record.Record }

func (unrecorded) AddExport(record.Export) error { return nil }

package inspect

import (
	"context"
	"path/filepath"

	"github.com/hankloom/hankloom/internal/execution/export"
	"github.com/hankloom/hankloom/internal/execution/record"
)

// CopyOutputs copies to a folder every output that has passed its gate on the
// present timeline. It returns their paths, with an error those copied so far.
func (s *Shadow) CopyOutputs(ctx context.Context, dir string, overwrite bool) ([]string, error) {
	rec, err := record.Read(s.Dir.State())
	if err != nil {
		return nil, err
	}
	copied := []string{}
	for _, group := range rec.Exports() {
		group.Dir = dir
		delivered, err := export.Deliver(ctx, s.Repo, readOnlyExports{Record: rec}, group, overwrite)
		if err != nil {
			return copied, err
		}
		for _, output := range delivered.Outputs {
			copied = append(copied, filepath.Join(dir, output.Name))
		}
	}
	return copied, nil
}

// readOnlyExports knows the names that a run's own export chose, and adds none.
type readOnlyExports struct{ *record.Record }

func (readOnlyExports) AddExport(record.Export) error { return nil }

// Package export copies outputs from a snapshot to the user's output folder.
package export

import (
	"context"
	"fmt"

	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
)

// item is a matched file, or a matched folder with all that is in it.
type item struct {
	record.Output
	entries []checkpoint.Entry
}

// Log is where exports are recorded.
type Log interface {
	// Export returns the latest record of a checkpoint's group of outputs, or the zero Export.
	Export(checkpoint string, group int) record.Export
	// AddExport records an export durably. It may be repeated, and the latest counts.
	// After an error Deliver copies nothing.
	AddExport(record.Export) error
}

// Deliver fills in what an export's globs match, records it, and copies it to
// its Dir if it has one. The names are recorded before the first byte is
// copied, so that a repeat after a crash makes no second copy.
func Deliver(ctx context.Context, repo *checkpoint.Repo, rec Log, e record.Export, overwrite bool) (record.Export, error) {
	entries, unmatched, err := repo.Select(e.Snapshot, e.Globs)
	if err != nil {
		return e, err
	}
	items := group(entries)
	var out *folder
	if e.Dir != "" && len(items) > 0 {
		out, err = open(e.Dir, repo)
		if err != nil {
			return e, advise(e.Dir, err)
		}
		defer out.root.Close()
	}

	earlier := map[string]string{}
	if last := rec.Export(e.Checkpoint, e.Group); last.Dir == e.Dir {
		for _, output := range last.Outputs {
			earlier[output.Path] = output.Name
		}
	}
	e.Outputs = nil
	e.Unmatched = unmatched
	for i, item := range items {
		if out != nil && !overwrite {
			items[i].Name, err = out.freeName(item, earlier[item.Path])
			if err != nil {
				return e, advise(e.Dir, err)
			}
		}
		e.Outputs = append(e.Outputs, items[i].Output)
	}
	if err := rec.AddExport(e); err != nil {
		return e, err
	}
	if out == nil {
		return e, nil
	}
	return e, advise(e.Dir, out.copy(ctx, items))
}

func advise(dir string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w. The files are safe in the execution; make %s writable, or name another folder with --output", err, dir)
}

// group sorts entries under the match that brought them in.
func group(entries []checkpoint.Entry) []item {
	var items []item
	index := map[string]int{}
	for _, entry := range entries {
		i, ok := index[entry.Top]
		if !ok {
			i = len(items)
			index[entry.Top] = i
			items = append(items, item{Output: record.Output{Path: entry.Top, Name: entry.Top}})
		}
		items[i].entries = append(items[i].entries, entry)
	}
	return items
}

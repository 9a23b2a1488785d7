package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/export"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

// Export records a group of outputs, and copies them if there is an output
// folder. It reads the snapshot that passed the gate, never the workspace.
func (a *Activities) Export(ctx context.Context, in protocol.OutputInput) (int, error) {
	return perform(ctx, a, in.StepRef, func(ctx context.Context, t *task) (int, error) {
		if err := t.checkAmended(); err != nil {
			return 0, err
		}
		if err := t.restoreIf(ctx, t.Restore, t.From); err != nil {
			return 0, err
		}
		e := record.Export{
			Codon: t.At.String(), Checkpoint: t.From.Checkpoint, Group: in.Group,
			Snapshot: t.From.Snapshot, Globs: t.codon.OutputFiles[in.Group].Copy, Dir: t.bundle.Settings.Output,
		}
		var err error
		if t.Meta.Pooled() && e.Dir != "" {
			e.Host, err = t.Remote.Output(e.Dir)
		}
		if err == nil {
			// Branches export to one folder, and must not choose the same free name.
			turn := &t.exporting[crc32.ChecksumIEEE([]byte(cmp.Or(e.Dir, t.Meta.ID)))%uint32(len(t.exporting))]
			turn.Lock()
			e, err = export.Deliver(ctx, t.Repo, exportLog{t}, e, t.bundle.Settings.OverwriteOutput)
			turn.Unlock()
		}
		if ctx.Err() != nil || errors.Is(err, execution.ErrTakenOver) {
			return 0, cmp.Or(err, ctx.Err())
		} else if err != nil {
			return 0, t.failRun("codonOutputCopyFiles", fmt.Sprintf("The outputs of %s were not exported: %v", t.At, err))
		}
		if err := t.Record.Once(t.key(fmt.Sprint("export ", in.Group)), describeExport(e)...); err != nil {
			return 0, err
		}
		return len(e.Outputs), t.advance(in.Next)
	})
}

// exportLog has the shared store hear of an export before it is copied, which
// stops a worker that has been replaced.
type exportLog struct{ *task }

func (l exportLog) Export(checkpoint string, group int) record.Export {
	return l.Record.Export(checkpoint, group)
}

func (l exportLog) AddExport(e record.Export) error {
	if err := l.Record.AddExport(e); err != nil {
		return err
	}
	return l.clock.without(func() error { return l.Remote.Push(l.lasting) })
}

func describeExport(e record.Export) []event.Data {
	var names []string
	for _, output := range e.Outputs {
		names = append(names, output.Name)
	}
	var events []event.Data
	if list := excerpt.Line(strings.Join(names, ", "), 500); list != "" && e.Dir != "" {
		events = append(events, infof("Exported %s to %s", list, e.Dir))
	} else if list != "" {
		events = append(events, infof("Recorded the outputs %s", list))
	}
	for _, glob := range e.Unmatched {
		events = append(events, event.Error{Message: e.Warning(glob), Severity: event.Warning, Codon: e.Codon})
	}
	return events
}

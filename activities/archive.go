package activities

import (
	"context"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/hankloom/hankloom/internal/execution/archive"
	"github.com/hankloom/hankloom/internal/hank/steptype"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// maxArchivedPaths keeps the event of a huge archive short. The manifest has them all.
const maxArchivedPaths = 10_000

// Archive moves a step's archiveOnSuccess out of the workspace. A file that cannot be moved fails nothing.
func (a *Activities) Archive(ctx context.Context, in protocol.StepInput) (plan.Point, error) {
	return perform(ctx, a, in.StepRef, func(ctx context.Context, t *task) (plan.Point, error) {
		if err := t.beginAt(ctx); err != nil {
			return plan.Point{}, err
		}
		folder := archive.Folder(t.At, t.codon.Type == steptype.Loop)
		moved, failed := archive.Move(t.WorkDir().Workspace(), t.WorkDir().Shadow().Archive, folder, t.codon.ArchiveOnSuccess)
		var entries []archive.Entry
		for _, name := range moved {
			entries = append(entries, archive.Entry{
				SourcePath: name, ArchivePath: path.Join(filepath.Base(t.Dir.Shadow().Archive), folder, name), CodonID: t.At.String(),
				LoopContext: t.loopContext(), CheckpointSha: t.From.Checkpoint, Timestamp: event.Now().UTC(),
			})
		}
		if err := t.updateManifest(entries); err != nil {
			return plan.Point{}, err
		}

		done := event.ArchivePartial{ArchiveCompleted: event.ArchiveCompleted{
			CodonID: t.At.String(), ArchivedPaths: append([]string{}, moved[:min(len(moved), maxArchivedPaths)]...),
		}}
		for _, failure := range failed[:min(len(failed), maxArchivedPaths)] {
			done.FailedPaths = append(done.FailedPaths, event.FailedPath(failure))
		}
		var err error
		if len(failed) > 0 {
			err = t.Record.Once(t.key("archive"), done)
		} else if len(moved) > 0 {
			err = t.Record.Once(t.key("archive"), done.ArchiveCompleted)
		}
		if err != nil {
			return plan.Point{}, err
		}
		return t.advanceFromHere(ctx, "archived", in.Next)
	})
}

// updateManifest adds entries to the manifest. With none, it drops those whose files a restore has taken back.
func (t *task) updateManifest(added []archive.Entry) error {
	defer t.LockManifest()()
	file := filepath.Join(t.Dir.State(), "archive-manifest.json")
	var manifest struct{ Entries []archive.Entry }
	data, err := os.ReadFile(file)
	if err != nil && added == nil {
		return nil
	}
	_ = json.Unmarshal(data, &manifest) // one that is damaged starts anew; nothing depends on it
	replaced := map[string]bool{}
	for _, entry := range added {
		replaced[entry.ArchivePath] = true
	}
	kept := slices.DeleteFunc(manifest.Entries, func(entry archive.Entry) bool {
		if added != nil || t.BranchDir != "" {
			return replaced[entry.ArchivePath]
		}
		_, err := os.Lstat(filepath.Join(string(t.Dir), entry.ArchivePath))
		return err != nil
	})
	return archive.WriteManifest(file, append(kept, added...))
}

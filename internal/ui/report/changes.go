package report

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
)

// addChanges adds what each of an attempt's seals changed in the workspace.
func (b *builder) addChanges(ctx context.Context, a *attempt, origin string, room int) {
	for _, id := range a.seals {
		items, err := b.changes(ctx, id, origin, room)
		if err != nil {
			items = append(items, b.unreadable(err))
		}
		for _, it := range items {
			it.Tab = changesTab
			b.add(a, it)
		}
	}
}

func (b *builder) changes(ctx context.Context, id, origin string, room int) ([]item, error) {
	if b.Repo == nil {
		return nil, errors.New("the execution has no checkpoints")
	}
	seal, err := b.Repo.Checkpoint(id)
	parent := checkpoint.Checkpoint{Snapshot: origin}
	if err == nil && seal.Parent != "" {
		parent, err = b.Repo.Checkpoint(seal.Parent)
	}
	if err != nil {
		return nil, err
	}
	changes, err := b.Repo.Changes(parent.Snapshot, seal.Snapshot)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	files := item{Kind: "files", Title: fmt.Sprintf("Sealed as %.10s", id)}
	if seal.Type == event.RigCheckpoint {
		files.Title, room = fmt.Sprintf("By the rig, sealed as %.10s", id), room/4
	}
	var list strings.Builder
	for i, c := range changes {
		if i == maxListed || list.Len() > room {
			files.Cut = fmt.Sprintf("%d more files are left out", len(changes)-i)
			break
		}
		// One line each, whatever the name holds.
		quoted := strconv.QuoteToGraphic(b.mask(c.Path))
		fmt.Fprintf(&list, "%s %s\n", c.Kind, quoted[1:len(quoted)-1])
	}
	files.Text = list.String()

	text := &bounded{room: room}
	err = b.Repo.Patch(ctx, text, parent.Snapshot, seal.Snapshot)
	patch := item{Kind: "patch", Text: b.mask(text.kept.String())}
	if errors.Is(err, io.ErrShortWrite) {
		patch.Text, err = b.maskHead(text.kept.String()), nil
		patch.Cut = fmt.Sprintf(`The patch is cut here; "hankloom diff %s %.10s" has it all`, b.Heading.ID, id)
	}
	return []item{files, patch}, err
}

// bounded takes so many bytes, and then fails, which stops its writer.
type bounded struct {
	kept strings.Builder
	room int
}

func (w *bounded) Write(p []byte) (int, error) {
	n, _ := w.kept.Write(p[:min(len(p), w.room-w.kept.Len())])
	if n < len(p) {
		return n, io.ErrShortWrite
	}
	return n, nil
}

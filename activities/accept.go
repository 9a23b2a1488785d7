package activities

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/hankloom/hankloom/internal/hank/jsonfile"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
)

// maxDocument is the largest file that is checked against a schema, which takes it whole.
const maxDocument = 32 << 20

// Accept judges a codon's work as it lies, before it is sealed.
func (a *Activities) Accept(ctx context.Context, job protocol.StepRef) (protocol.Outcome, error) {
	return perform(ctx, a, job, func(ctx context.Context, t *task) (protocol.Outcome, error) {
		if err := errors.Join(t.beginWork(), t.openAttempt()); err != nil || t.bundle.Replay != nil {
			return protocol.Outcome{}, err
		}
		reasons, err := t.refusals(ctx)
		if err != nil || len(reasons) == 0 {
			return protocol.Outcome{}, err
		}
		message := t.conceal("Its work was refused:\n- " + strings.Join(reasons, "\n- "))
		return protocol.Outcome{}, protocol.Outcome{NotAccepted: true, Failure: &event.Failure{Type: event.UnknownFailure, Message: message}}.Err()
	})
}

// refusals gives every reason at once, so that one more attempt can meet them all.
func (t *task) refusals(ctx context.Context) (reasons []string, err error) {
	accept := t.codon.Accept
	if len(accept.Files) > 0 {
		// Unlike a checkpoint's patterns, these see git-ignored files, as outputs do.
		now, err := t.snapshot(ctx, "to be judged")
		if err != nil {
			return nil, err
		}
		for _, glob := range accept.Files {
			entries, _, err := t.Repo.Select(now.Snapshot, []string{glob})
			if err != nil {
				reasons = append(reasons, fmt.Sprintf("%s cannot be checked: %v", glob, err))
			} else if !slices.ContainsFunc(entries, func(e checkpoint.Entry) bool { return e.Mode.IsRegular() && e.Size > 0 }) {
				reasons = append(reasons, fmt.Sprintf("%s matches no file that has content", glob))
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(accept.Schemas)) {
		schema, err := t.bundle.Read(ctx, t.Objects, accept.Schemas[path])
		if err != nil {
			return nil, err
		}
		document, err := readRegular(filepath.Join(t.WorkDir().Workspace(), path), maxDocument+1)
		switch {
		case errors.Is(err, os.ErrNotExist):
			reasons = append(reasons, path+" does not exist")
		case err != nil:
			reasons = append(reasons, fmt.Sprintf("%s cannot be read: %v", path, err))
		case len(document) > maxDocument:
			reasons = append(reasons, path+" is over 32 MiB, too large to check against its schema")
		default:
			for _, reason := range jsonfile.Conform(schema, document) {
				reasons = append(reasons, path+": "+reason)
			}
		}
	}
	if accept.Run == "" {
		return reasons, nil
	}
	m, err := t.test(ctx, "accept", accept.Run)
	if m != nil {
		reasons = append(reasons, "The check "+m.what)
	}
	return reasons, err
}

// readRegular reads the start of a file that an agent made, which may be anything.
func readRegular(path string, limit int64) ([]byte, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	return io.ReadAll(io.LimitReader(f, limit))
}

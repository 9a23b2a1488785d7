package mirror

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/hankloom/hankloom/internal/storage/bucket"
	"github.com/hankloom/hankloom/internal/sys/durable"
)

const (
	latePrefix = "late-"
	lateFolder = "late"
)

// AddFencedCharge stores a ledger entry outside the log, so a fenced writer can still
// report what it spent. The same bytes are stored once. It gives ErrNone if
// the execution has been deleted.
func (m *Mirror) AddFencedCharge(ctx context.Context, line []byte) error {
	if err := bucket.CheckName(m.execution); err != nil {
		return err
	}
	content := bucket.Bytes(line)
	key := m.key(latePrefix + content.Sum)
	if err := m.bucket.Create(ctx, key, content); err != nil && !errors.Is(err, bucket.ErrExists) {
		return err
	}
	// Looking afterwards leaves no gap for a deletion to fall into.
	_, err := m.look(ctx)
	if errors.Is(err, ErrNone) {
		return errors.Join(err, m.bucket.Delete(ctx, key))
	}
	return err
}

// PullFencedCharges puts each late entry in the folder, as late/<sum>.jsonl.
func (m *Mirror) PullFencedCharges(ctx context.Context) error {
	sums, err := m.look(ctx)
	if err != nil {
		return err
	}
	return m.fetchLate(ctx, sums)
}

func (m *Mirror) fetchLate(ctx context.Context, sums []string) error {
	target := func(sum string) string { return m.path(lateFolder + "/" + sum + ".jsonl") }
	sums = slices.DeleteFunc(sums, func(sum string) bool {
		_, err := os.Stat(target(sum))
		return err == nil
	})
	return bucket.Each(ctx, sums, func(ctx context.Context, sum string) error {
		if err := errors.Join(durable.MkdirAll(m.path(ownFolder)), durable.MkdirAll(m.path(lateFolder))); err != nil {
			return err
		}
		// It is written elsewhere, so that late/ holds nothing but entries.
		f, err := os.CreateTemp(m.path(ownFolder), durable.TempPrefix+"*")
		if err != nil {
			return err
		}
		if err := errors.Join(bucket.Fetch(ctx, m.bucket, m.key(latePrefix+sum), sum, f), f.Chmod(0o644)); err != nil {
			durable.Discard(f)
			return err
		}
		return durable.Publish(f, target(sum))
	})
}

package mirror

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/storage/bucket"
	"github.com/hankloom/hankloom/internal/sys/durable"
	"github.com/hankloom/hankloom/internal/sys/paths"
)

// fencedChargePrefix starts the name of a ledger entry that is stored outside the log.
const fencedChargePrefix = "late-"

// AddFencedCharge stores a ledger entry outside the log, so a fenced writer can still
// report what it spent. The same bytes are stored once. It gives ErrNone if
// the execution has been deleted.
func (m *Mirror) AddFencedCharge(ctx context.Context, line []byte) error {
	if err := bucket.CheckName(m.log.execution); err != nil {
		return err
	}
	content := bucket.Bytes(line)
	key := m.log.key(fencedChargePrefix + content.Sum)
	if err := unlessExists(m.log.bucket.Create(ctx, key, content)); err != nil {
		return err
	}
	// Looking afterwards leaves no gap for a deletion to fall into.
	_, err := m.log.look(ctx)
	if errors.Is(err, ErrNone) {
		return errors.Join(err, m.log.bucket.Delete(ctx, key))
	}
	return err
}

// PullFencedCharges puts each fenced charge in a file of its own, where the record finds it.
func (m *Mirror) PullFencedCharges(ctx context.Context) error {
	sums, err := m.log.look(ctx)
	if err != nil {
		return err
	}
	return m.fetchFencedCharges(ctx, sums)
}

func (m *Mirror) fetchFencedCharges(ctx context.Context, sums []string) error {
	missing := slices.DeleteFunc(sums, func(sum string) bool { return paths.Exists(m.fencedChargePath(sum)) })
	return bucket.Each(ctx, missing, m.fetchFencedCharge)
}

func (m *Mirror) fencedChargePath(sum string) string {
	return m.path(record.FencedChargesFolder + "/" + sum + ".jsonl")
}

func (m *Mirror) fetchFencedCharge(ctx context.Context, sum string) error {
	for _, folder := range []string{ownFolder, record.FencedChargesFolder} {
		if err := durable.MkdirAll(m.path(folder)); err != nil {
			return err
		}
	}
	// It is written elsewhere, so that the record's folder holds nothing but entries.
	f, err := os.CreateTemp(m.path(ownFolder), durable.TempPrefix+"*")
	if err != nil {
		return err
	}
	if err := bucket.Fetch(ctx, m.log.bucket, m.log.key(fencedChargePrefix+sum), sum, f); err != nil {
		durable.Discard(f)
		return err
	}
	if err := f.Chmod(0o644); err != nil {
		durable.Discard(f)
		return err
	}
	return durable.Publish(f, m.fencedChargePath(sum))
}

package worker

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/pool/upload"
)

func takenOver(err error) error {
	if errors.Is(err, mirror.ErrFenced) {
		return execution.ErrTakenOver
	}
	return err
}

func (l *lease) Push(ctx context.Context) error { return takenOver(l.mirror.Push(ctx)) }

func (l *lease) Charged(ctx context.Context, call record.Entry) error {
	l.meters.called(call)
	err, whole := l.Push(ctx), l.mirror
	if l.replica != nil {
		whole = l.replica.mirror
	}
	if errors.Is(err, execution.ErrTakenOver) {
		l.reportLate(ctx, whole, call)
	} else if err != nil {
		// By the time the store is back, another worker may have the execution.
		go l.reportLate(context.WithoutCancel(ctx), whole, call)
	}
	return err
}

func (l *lease) reportLate(ctx context.Context, m *mirror.Mirror, call record.Entry) {
	call.Time = event.Now()
	line, err := json.Marshal(call)
	if err = errors.Join(err, m.AddFencedCharge(ctx, append(line, '\n'))); err != nil {
		l.Log.Error("a model call is missing from the ledger", "execution", l.key, "error", err)
	}
}

func (l *lease) Refresh(ctx context.Context) error {
	if l.replica != nil {
		return l.replica.refresh(ctx)
	}
	if err := l.mirror.PullFencedCharges(ctx); err != nil {
		return err
	}
	return l.site.Record.ReadFencedCharges()
}

func (l *lease) Follow(path string) { l.mirror.Touch(path) }

func (l *lease) Fetch(ctx context.Context, bundle string) error {
	return upload.FetchObjects(ctx, l.Store, bundle, l.objects)
}

func (l *lease) Output(dir string) (string, error) {
	_, err := l.allowed("output", dir)
	return l.Name, err
}

func (l *lease) ReleaseSlot() { l.vacated = true }

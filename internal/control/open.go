package control

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"go.temporal.io/sdk/client"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
	"github.com/hankloom/hankloom/internal/storage/objects"
	"github.com/hankloom/hankloom/internal/temporal/dial"
)

// held is an execution that this process has locked and opened for writing.
type held struct {
	*Control
	execution.Found
	lock   *execution.Lock
	handle *execution.Handle
	store  objects.Dir
	record *record.Record
	repo   *checkpoint.Repo

	// Set by serve, or for a pool's execution by holdScratch.
	temporal  Temporal
	mirror    *mirror.Mirror
	client    client.Client
	namespace string
	faults    chan error

	closers []func() error
}

// hold opens an execution. It takes over the lock, and releases it if it fails.
func (c *Control) hold(found execution.Found, lock *execution.Lock, verb string) (_ *held, err error) {
	h := &held{Control: c, Found: found, lock: lock, namespace: client.DefaultNamespace, faults: make(chan error, 1), closers: []func() error{lock.Release}}
	defer func() {
		if err != nil {
			_ = h.close() // the first error is the one that matters
		}
	}()
	if err := lock.Announce(execution.Holder{Verb: verb}); err != nil {
		return nil, err
	}
	h.handle, err = execution.Open(h.Dir, execution.OpenOptions{Lock: lock, Meta: &h.Meta})
	if err != nil {
		return nil, err
	}
	h.closers = append(h.closers, h.handle.Close)
	h.store, h.record, h.repo = h.handle.Objects, h.handle.Record, h.handle.Repo
	for _, damage := range h.record.Damage() {
		c.noticef("Warning: %s", damage)
	}
	return h, nil
}

func (c *Control) lockAndHold(found execution.Found, verb string) (*held, error) {
	lock, err := found.Dir.Lock()
	if err != nil {
		return nil, err
	}
	return c.hold(found, lock, verb)
}

// serve starts the execution's Temporal server and connects to it.
func (h *held) serve(ctx context.Context, verb string) error {
	if err := os.MkdirAll(filepath.Dir(h.Dir.ServerLog()), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(h.Dir.ServerLog(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	h.closers = append(h.closers, file.Close)
	log := slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: slog.LevelWarn}))

	if h.temporal, err = h.StartTemporal(ctx, h.Dir.Temporal(), log, h.fault); err != nil {
		return err
	}
	h.closers = append(h.closers, h.temporal.Stop)
	h.noticeIf(h.temporal.Replaced())
	if h.client, err = dial.Temporal(ctx, client.Options{HostPort: h.temporal.Address()}, log); err != nil {
		return err
	}
	h.closers = append(h.closers, func() error { h.client.Close(); return nil })
	return h.lock.Announce(execution.Holder{Verb: verb, Temporal: h.temporal.Address(), UI: h.temporal.Page(h.Meta.ID)})
}

// fault stops the run, which stays open to be resumed. Only the first is kept.
func (h *held) fault(err error) {
	select {
	case h.faults <- err:
	default:
	}
}

func (h *held) close() error {
	var errs []error
	for i := len(h.closers) - 1; i >= 0; i-- {
		errs = append(errs, h.closers[i]())
	}
	h.closers = nil
	return errors.Join(errs...)
}

package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

const (
	firstPause = 50 * time.Millisecond
	lastPause  = 2 * time.Second
	// A request that takes longer is given up and made again, with twice the
	// time, so that a slow store is not starved.
	firstLimit = 10 * time.Second
	lastLimit  = 160 * time.Second
	sameOutage = 30 * time.Second
	slowUpload = 1 << 20 // bytes that add a second to the limit
)

var errHung = errors.New("the store did not answer in time")

type patient struct {
	inner   Bucket
	waiting func(error)
	// When a request last failed, in Unix nanoseconds, and how many are waiting.
	failed  atomic.Int64
	stalled atomic.Int32
}

// Retrying returns a Bucket that waits out whatever may be an outage, until the
// context ends. It calls waiting, which may be nil, once for each outage.
func Retrying(b Bucket, waiting func(error)) Bucket {
	return &patient{inner: b, waiting: waiting}
}

// await returns when call does or ctx ends, because a call on a lost network
// share cannot be interrupted. What an abandoned call yields goes to drop.
func await[T any](ctx context.Context, call func() (T, error), drop func(T)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result)
	go func() {
		value, err := call()
		select {
		case done <- result{value, err}:
		case <-ctx.Done():
			if err == nil && drop != nil {
				drop(value)
			}
		}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		var none T
		return none, context.Cause(ctx)
	}
}

// retry calls attempt until the store gives an answer.
func (p *patient) retry(ctx context.Context, attempt func(limit time.Duration) error) error {
	var outage error
	for pause, limit := firstPause, firstLimit; ctx.Err() == nil; pause = min(2*pause, lastPause) {
		err := attempt(limit)
		if _, hopeless := errors.AsType[permanent](err); hopeless {
			return err
		}
		if err == nil || errors.Is(err, ErrExists) || errors.Is(err, ErrNotFound) {
			if outage != nil {
				p.failed.Store(0)
			}
			return err
		}
		if ctx.Err() != nil {
			break
		}
		if outage == nil {
			defer p.stall(err)()
		}
		outage = err
		p.failed.Store(time.Now().UnixNano())
		if errors.Is(err, errHung) {
			limit = min(2*limit, lastLimit)
		}
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
		}
	}
	if outage == nil {
		return ctx.Err()
	}
	return fmt.Errorf("%w while waiting for the store: %w", ctx.Err(), outage)
}

// stall counts a request as waiting, until done. Its failure is a new outage
// unless another is waiting, or has only just given up.
func (p *patient) stall(err error) (done func()) {
	if p.stalled.Add(1) == 1 && time.Since(time.Unix(0, p.failed.Load())) > sameOutage && p.waiting != nil {
		p.waiting(err)
	}
	return func() { p.stalled.Add(-1) }
}

// ask retries a request whose whole answer is a value.
func ask[T any](ctx context.Context, p *patient, extra time.Duration, call func(context.Context) (T, error)) (value T, err error) {
	err = p.retry(ctx, func(limit time.Duration) error {
		ctx, cancel := context.WithTimeoutCause(ctx, limit+extra*(limit/firstLimit), errHung)
		defer cancel()
		if value, err = await(ctx, func() (T, error) { return call(ctx) }, nil); err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	})
	return value, err
}

func (p *patient) Create(ctx context.Context, key string, content Content) error {
	var attempts atomic.Int32
	_, err := ask(ctx, p, time.Duration(content.Size/slowUpload)*time.Second, func(ctx context.Context) (struct{}, error) {
		attempts.Add(1)
		return struct{}{}, p.inner.Create(ctx, key, content)
	})
	if !errors.Is(err, ErrExists) || attempts.Load() == 1 {
		return err
	}
	// An earlier attempt may have succeeded unheard.
	if ours := Fetch(ctx, p, key, content.Sum, io.Discard); !errors.Is(ours, ErrDamaged) && !errors.Is(ours, ErrNotFound) {
		return ours
	}
	return err
}

func (p *patient) Has(ctx context.Context, key string) (bool, error) {
	return ask(ctx, p, 0, func(ctx context.Context) (bool, error) { return p.inner.Has(ctx, key) })
}

func (p *patient) List(ctx context.Context, folder string) ([]string, error) {
	return ask(ctx, p, 0, func(ctx context.Context) ([]string, error) { return p.inner.List(ctx, folder) })
}

func (p *patient) Delete(ctx context.Context, key string) error {
	_, err := ask(ctx, p, 0, func(ctx context.Context) (struct{}, error) { return struct{}{}, p.inner.Delete(ctx, key) })
	return err
}

func (p *patient) Read(ctx context.Context, key string, offset int64) (io.ReadCloser, error) {
	r := &resumer{ctx: ctx, store: p, key: key, offset: offset}
	if err := p.retry(ctx, r.fill); err != nil {
		return nil, err
	}
	return r, nil
}

// resumer reads an object, and after an outage goes on from where it was.
type resumer struct {
	ctx    context.Context
	store  *patient
	key    string
	offset int64

	stream *stream // nil between connections
	unread []byte
	ended  bool
}

// stream is one connection. It has its own buffer, which a hung read may
// still write to after it is abandoned.
type stream struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	body   io.ReadCloser
	buf    []byte
}

func (r *resumer) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.ended {
			return 0, io.EOF
		}
		if err := r.store.retry(r.ctx, r.fill); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// fill reads the next bytes, connecting first if need be.
func (r *resumer) fill(limit time.Duration) error {
	if r.stream == nil {
		r.stream = &stream{buf: make([]byte, 64<<10)}
		r.stream.ctx, r.stream.cancel = context.WithCancelCause(r.ctx)
	}
	s, offset := r.stream, r.offset
	defer time.AfterFunc(limit, func() { s.cancel(errHung) }).Stop()
	ended := false
	n, err := await(s.ctx, func() (n int, err error) {
		if s.body == nil {
			if s.body, err = r.store.inner.Read(s.ctx, r.key, offset); err != nil {
				return 0, err
			}
		}
		n, err = s.body.Read(s.buf)
		if ended = err == io.EOF; ended { //nolint:errorlint // a wrapped EOF is a broken connection
			return n, nil
		} else if err != nil {
			_ = s.body.Close()
		}
		return n, err
	}, func(int) { _ = s.body.Close() })
	if err != nil {
		if s.ctx.Err() != nil {
			err = context.Cause(s.ctx)
		}
		s.cancel(nil)
		r.stream = nil
		return err
	}
	r.unread, r.offset, r.ended = s.buf[:n], offset+int64(n), ended
	return nil
}

func (r *resumer) Close() error {
	s := r.stream
	if s == nil {
		return nil
	}
	r.stream = nil
	defer s.cancel(nil)
	return s.body.Close()
}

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

type retrier struct {
	inner   Bucket
	waiting func(error)
	// When a request last failed, in Unix nanoseconds, and how many are waiting.
	failed  atomic.Int64
	stalled atomic.Int32
}

// Retrying returns a Bucket that waits out whatever may be an outage, until the
// context ends. It calls waiting, which may be nil, once for each outage.
func Retrying(b Bucket, waiting func(error)) Bucket {
	return &retrier{inner: b, waiting: waiting}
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
		case done <- result{value: value, err: err}:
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
func (r *retrier) retry(ctx context.Context, attempt func(limit time.Duration) error) error {
	var outage error
	pause := firstPause
	limit := firstLimit
	for ctx.Err() == nil {
		err := attempt(limit)
		if _, hopeless := errors.AsType[permanent](err); hopeless {
			return err
		}
		if err == nil || errors.Is(err, ErrExists) || errors.Is(err, ErrNotFound) {
			if outage != nil {
				r.failed.Store(0)
			}
			return err
		}
		if ctx.Err() != nil {
			break
		}
		if outage == nil {
			done := r.stall(err)
			defer done()
		}
		outage = err
		r.failed.Store(time.Now().UnixNano())
		if errors.Is(err, errHung) {
			limit = min(2*limit, lastLimit)
		}
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
		}
		pause = min(2*pause, lastPause)
	}
	if outage == nil {
		return ctx.Err()
	}
	return fmt.Errorf("%w while waiting for the store: %w", ctx.Err(), outage)
}

// stall counts a request as waiting, until done. Its failure is a new outage
// unless another is waiting, or has only just given up.
func (r *retrier) stall(err error) (done func()) {
	alone := r.stalled.Add(1) == 1
	sinceFailure := time.Since(time.Unix(0, r.failed.Load()))
	if alone && sinceFailure > sameOutage && r.waiting != nil {
		r.waiting(err)
	}
	return func() { r.stalled.Add(-1) }
}

// ask retries a request whose whole answer is a value.
func ask[T any](ctx context.Context, r *retrier, extra time.Duration, call func(context.Context) (T, error)) (value T, err error) {
	err = r.retry(ctx, func(limit time.Duration) error {
		ctx, cancel := context.WithTimeoutCause(ctx, limit+extra*(limit/firstLimit), errHung)
		defer cancel()
		value, err = await(ctx, func() (T, error) { return call(ctx) }, nil)
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	})
	return value, err
}

func (r *retrier) Create(ctx context.Context, key string, content Content) error {
	var attempts atomic.Int32
	_, err := ask(ctx, r, time.Duration(content.Size/slowUpload)*time.Second, func(ctx context.Context) (struct{}, error) {
		attempts.Add(1)
		return struct{}{}, r.inner.Create(ctx, key, content)
	})
	if !errors.Is(err, ErrExists) || attempts.Load() == 1 {
		return err
	}
	// An earlier attempt may have succeeded unheard.
	fetchErr := Fetch(ctx, r, key, content.Sum, io.Discard)
	if errors.Is(fetchErr, ErrDamaged) || errors.Is(fetchErr, ErrNotFound) {
		return err // the object is, or was, someone else's
	}
	return fetchErr
}

func (r *retrier) Has(ctx context.Context, key string) (bool, error) {
	return ask(ctx, r, 0, func(ctx context.Context) (bool, error) { return r.inner.Has(ctx, key) })
}

func (r *retrier) List(ctx context.Context, folder string) ([]string, error) {
	return ask(ctx, r, 0, func(ctx context.Context) ([]string, error) { return r.inner.List(ctx, folder) })
}

func (r *retrier) Delete(ctx context.Context, key string) error {
	_, err := ask(ctx, r, 0, func(ctx context.Context) (struct{}, error) { return struct{}{}, r.inner.Delete(ctx, key) })
	return err
}

func (r *retrier) Read(ctx context.Context, key string, offset int64) (io.ReadCloser, error) {
	reader := &resumer{ctx: ctx, store: r, key: key, offset: offset}
	if err := r.retry(ctx, reader.fill); err != nil {
		return nil, err
	}
	return reader, nil
}

// resumer reads an object, and after an outage goes on from where it was.
type resumer struct {
	ctx    context.Context
	store  *retrier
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
	s := r.stream
	offset := r.offset
	timer := time.AfterFunc(limit, func() { s.cancel(errHung) })
	defer timer.Stop()
	ended := false
	n, err := await(s.ctx, func() (n int, err error) {
		if s.body == nil {
			s.body, err = r.store.inner.Read(s.ctx, r.key, offset)
			if err != nil {
				return 0, err
			}
		}
		n, err = s.body.Read(s.buf)
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a broken connection
			ended = true
			return n, nil
		}
		if err != nil {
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
	r.unread = s.buf[:n]
	r.offset = offset + int64(n)
	r.ended = ended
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

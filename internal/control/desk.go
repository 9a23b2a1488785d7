package control

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hankloom/hankloom/internal/control/inspect"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/pool/upload"
	"github.com/hankloom/hankloom/internal/storage/objects"
)

// lookTime is how long a visitor waits for a pool before it reports that it is away.
const lookTime = 30 * time.Second

// Desk is a person's place at one execution. It is safe for concurrent use.
type Desk struct {
	c     *Control
	found execution.Found
	// host is nil at a visitor's desk.
	host *host

	inForce struct {
		sync.Mutex
		id     string
		bundle *bundle.Bundle
	}
	// read is a visitor's last reading of the whole record, and when the next is due.
	read struct {
		sync.Mutex
		record *record.Record
		due    time.Time
	}
	dialing sync.Mutex
}

// Visit gives a desk at an execution that is another process's, stopped, or on
// a pool. It holds no connection, so it outlasts a crash or an outage.
func (c *Control) Visit(ctx context.Context, found execution.Found) (*Desk, error) {
	d := &Desk{c: c, found: found}
	if _, err := d.Status(ctx); err != nil {
		return nil, err
	}
	return d, nil
}

// Start says which execution this is, and where.
func (d *Desk) Start() Start { return Start{d.found, d.c.page(d.found)} }

// Hosted reports whether this process holds the execution.
func (d *Desk) Hosted() bool { return d.host != nil }

// Bundle is the hank and the settings in force as of the last Status. Its hank
// has no steps until a pool's worker has opened the execution.
func (d *Desk) Bundle() *bundle.Bundle {
	d.inForce.Lock()
	defer d.inForce.Unlock()
	if d.inForce.bundle == nil {
		return &bundle.Bundle{Hank: &hank.Hank{}}
	}
	return d.inForce.bundle
}

// Hank is the Bundle's hank.
func (d *Desk) Hank() *hank.Hank { return d.Bundle().Hank }

// Plan is the Bundle's outline.
func (d *Desk) Plan() plan.Step { return d.Bundle().Plan() }

func (d *Desk) loadBundle(ctx context.Context, id string) error {
	d.inForce.Lock()
	known := id == d.inForce.id
	d.inForce.Unlock()
	if known || id == "" {
		return nil
	}
	stored, err := objects.Dir(d.found.Dir.Store()), error(nil)
	if d.found.Meta.Pooled() {
		if stored, err = objects.OpenDir(d.found.Dir.Store()); err == nil {
			err = upload.FetchObjects(ctx, d.c.pool.bucket, id, stored)
		}
	}
	if err != nil {
		return err
	}
	b, err := bundle.Load(ctx, stored, id)
	if err != nil {
		return err
	}
	d.inForce.Lock()
	defer d.inForce.Unlock()
	d.inForce.id, d.inForce.bundle = id, b
	return nil
}

// Journal reads the events from the first. It works from the file, and so never holds up the run.
func (d *Desk) Journal() *record.Tail { return record.NewTail(d.found.Dir.State()) }

// Events passes on the events after a seq, and follows them until ctx ends.
func (d *Desk) Events(ctx context.Context, afterSeq int64, each func(event.Event)) error {
	tail, pause := d.Journal(), followEvery
	if d.found.Meta.Pooled() {
		pause = followPoolEvery
	}
	for {
		err := tail.Next(func(e event.Event) {
			if e.Seq > afterSeq && ctx.Err() == nil {
				each(e)
			}
		})
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		_ = d.c.pull(ctx, d.found, mirror.Record) // Status reports a store that is away
	}
}

// Status is where the execution stands. After an error, the next call tries again.
func (d *Desk) Status(ctx context.Context) (Status, error) {
	if d.host != nil {
		s := d.host.liveStatus(d.found)
		s.Page = d.c.page(d.found)
		return s, d.loadBundle(ctx, d.host.record.Current().Bundle)
	}
	look, cancel := context.WithTimeout(ctx, lookTime)
	defer cancel()
	if err := d.c.pull(look, d.found, mirror.Record); err != nil {
		return Status{}, fmt.Errorf("read the execution from the store: %w", err)
	}
	r, err := d.record()
	if err != nil {
		return Status{}, err
	}
	t, err := record.ReadCurrent(d.found.Dir.State())
	if err != nil {
		return Status{}, err
	}
	found := d.found
	if meta, err := found.Dir.Meta(); err == nil { // a worker may have opened it since it was found
		found.Meta = meta
	}
	s := newStatus(found, r)
	s.Summary, s.Page = summarize(found, t, r.Total()), d.c.page(found)
	done := d.reach(look)
	described := d.c.observe(look, &s.Summary, found, t)
	done()
	if s.Warnings = append(s.Warnings, r.Damage()...); stuck(described, found) != "" {
		s.Warnings = append(s.Warnings, stuck(described, found))
	}
	return s, d.loadBundle(ctx, t.Bundle)
}

// record rests in proportion to what a reading takes, so that a long run is no dearer to watch.
func (d *Desk) record() (*record.Record, error) {
	d.read.Lock()
	defer d.read.Unlock()
	if began := time.Now(); began.After(d.read.due) {
		r, err := record.Read(d.found.Dir.State())
		if err != nil {
			return nil, err
		}
		d.read.record, d.read.due = r, began.Add(20*time.Since(began))
	}
	return d.read.record, nil
}

// reach dials a pool's Temporal again if it was away. Until that works, its
// users take turns, since each of them notes the failure in the pool.
func (d *Desk) reach(ctx context.Context) (done func()) {
	if !d.found.Meta.Pooled() {
		return func() {}
	}
	d.dialing.Lock()
	if p := d.c.pool; p.client == nil {
		p.unreachable = nil
		if _, err := p.temporal(ctx); err != nil {
			return d.dialing.Unlock
		}
	}
	d.dialing.Unlock()
	return func() {}
}

// Checkpoints lists the checkpoints of all timelines, oldest first.
func (d *Desk) Checkpoints(ctx context.Context) ([]inspect.Seal, error) {
	return d.c.Checkpoints(ctx, d.found)
}

// Close leaves the desk. A host stops its run in order, and says where that
// left it; the error is then what stopped the run, if anything did.
func (d *Desk) Close() (*Outcome, error) {
	if d.host != nil {
		return d.host.leave()
	}
	d.read.Lock()
	d.read.due = time.Time{}
	d.read.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second) // the person is waiting to leave
	defer cancel()
	s, err := d.Status(ctx)
	if err != nil {
		return nil, err
	}
	return &Outcome{Status: s}, nil
}

var errVisitor = errors.New("only the process that runs the execution can do that")

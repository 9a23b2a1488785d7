package control

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/storage/objects"
)

// view reads an execution without locking it. It is the part of an Execution that is the same everywhere.
type view struct {
	found  execution.Found
	remote remote

	mu sync.Mutex
	// bundle is the last that was loaded, and bundleID its id.
	bundle   *bundle.Bundle
	bundleID string
	// record is the last reading of the whole record, which stands until recordDue.
	record    *record.Record
	recordDue time.Time
}

// Bundle implements Execution.
func (v *view) Bundle(ctx context.Context) (*bundle.Bundle, error) {
	current, err := record.ReadCurrent(v.found.Dir.State())
	if err != nil {
		return nil, err
	}
	if current.Bundle == "" {
		return &bundle.Bundle{Hank: &hank.Hank{}}, nil
	}
	v.mu.Lock()
	last, lastID := v.bundle, v.bundleID
	v.mu.Unlock()
	if lastID == current.Bundle {
		return last, nil
	}

	b, err := v.loadBundle(ctx, current.Bundle)
	if err != nil {
		return nil, err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.bundle = b
	v.bundleID = current.Bundle
	return b, nil
}

func (v *view) loadBundle(ctx context.Context, id string) (*bundle.Bundle, error) {
	store := objects.Dir(v.found.Dir.Store())
	if err := v.remote.fetchBundle(ctx, id, store); err != nil {
		return nil, err
	}
	return bundle.Load(ctx, store, id)
}

// Logs implements Execution.
func (v *view) Logs(ctx context.Context, codon string, w io.Writer) error {
	if err := v.remote.pull(ctx, mirror.Logs); err != nil {
		return err
	}
	logs := v.found.Dir.Logs(codon)
	if len(logs) == 0 {
		return fmt.Errorf("there is no log of %q; \"hankloom status\" lists the codons, and a loop's is named like build#0", codon)
	}
	for _, path := range logs {
		if err := writeLog(w, path); err != nil {
			return err
		}
	}
	return nil
}

func writeLog(w io.Writer, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	run := filepath.Base(filepath.Dir(path))
	fmt.Fprintf(w, "==> %s <==\n", filepath.Join(run, filepath.Base(path)))
	_, err = io.Copy(w, f)
	return err
}

// readCurrent returns the timeline as the execution's last writer has left it.
func (v *view) readCurrent(ctx context.Context) (record.Current, error) {
	if err := v.remote.pull(ctx, mirror.Record); err != nil {
		return record.Current{}, err
	}
	return record.ReadCurrent(v.found.Dir.State())
}

// readStatus returns what the record alone says of the execution at a timeline.
func (v *view) readStatus(ctx context.Context, current record.Current) (Status, error) {
	r, err := v.readRecord(current)
	if err != nil {
		return Status{}, err
	}
	found := v.found
	if meta, err := found.Dir.Meta(); err == nil { // a worker may have opened it since it was found
		found.Meta = meta
	}
	s := newStatus(found, current, r)
	s.Warnings = append(s.Warnings, r.Damage()...)
	if err := v.addVerdict(ctx, &s.Summary, current); err != nil {
		return Status{}, err
	}
	return s, nil
}

// readRecord lets a reading stand for twenty times as long as it took, so that a
// long run is no dearer to watch. The start or end of a run is never missed.
func (v *view) readRecord(current record.Current) (*record.Record, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	began := time.Now()
	if began.Before(v.recordDue) && sameRun(v.record.Current(), current) {
		return v.record, nil
	}
	r, err := record.Read(v.found.Dir.State())
	if err != nil {
		return nil, err
	}
	v.record = r
	v.recordDue = began.Add(20 * time.Since(began))
	return r, nil
}

func sameRun(a, b record.Current) bool {
	return a.Run == b.Run && a.Owner == b.Owner && a.Ended == b.Ended
}

// readSummary is the quick part of readStatus. It leaves the journal unread.
func (v *view) readSummary(ctx context.Context, current record.Current) (Summary, error) {
	var sum record.Sum
	if err := record.Entries(v.found.Dir.State(), sum.Add); err != nil {
		return Summary{}, err
	}
	s := summarize(v.found, current, sum.Total)
	if err := v.addVerdict(ctx, &s, current); err != nil {
		return Summary{}, err
	}
	return s, nil
}

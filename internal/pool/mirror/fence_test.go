package mirror_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/storage/bucket"
	"github.com/hankloom/hankloom/internal/testing/buckettest"
)

func testRestart(t *testing.T, b bucket.Bucket) {
	old := started(t, b)
	old.append("events/events.jsonl", "pushed\nbut not synced\n")
	old.push()
	old.claim(false)
	old.append(ledger, "not pushed\n")
	old.append(runLog, "nor this")
	want := old.files()
	must(t, os.Truncate(old.path("events/events.jsonl"), 9)) // a power cut

	w := old.restart().claim(false)
	w.want(want)
	wantErr(t, old.Push(t.Context()), mirror.ErrFenced)
	w.push()
	newHost(t, b).pull(mirror.All).want(want)
}

func testMove(t *testing.T, b bucket.Bucket) {
	first := started(t, b)
	first.append(runLog, "first ")
	first.push()
	second := newHost(t, b).claim(true)
	second.want(first.files())

	first.append(ledger, large)
	first.append("runs/1/stale.log", "stale")
	first.write("timeline.json", "stale")
	wantErr(t, first.Push(t.Context()), mirror.ErrFenced)
	wantErr(t, first.Check(t.Context()), mirror.ErrFenced)
	if blobs := buckettest.Keys(t, b, "blobs"); blobs != nil {
		t.Errorf("the fenced push left %q", blobs)
	}

	second.append(runLog, "second")
	second.push()
	must(t, second.Check(t.Context()))
	want := files{"execution-meta.json": "meta", ledger: "1\n", runLog: "first second"}
	first.claim(true).want(want)
	first.wantRequests(0, first.push)
	wantErr(t, second.Check(t.Context()), mirror.ErrFenced)

	second.append(ledger, "stale\n")
	second.pull(mirror.All).want(want)
}

// A claim that stops after its commit must not leave stale files looking like the writer's.
func testBrokenMove(t *testing.T, b bucket.Bucket) {
	first, crash := started(t, b), errors.New("crash")
	second := newHost(t, b).claim(true)
	second.append(ledger, "2\n")
	second.push()
	first.append(ledger, "stale and longer\n")
	first.spy.After = func(request string) error {
		if strings.HasPrefix(request, "create") {
			return crash
		}
		return nil
	}
	_, err := first.Claim(t.Context())
	wantErr(t, err, crash)
	first.restart().claim(true).wantLedger("1\n2\n")
}

// outrun has w push several times before each of the spy's writes, and returns
// the ledger as far as it was accepted.
func outrun(w *host, spy *buckettest.Spy) *string {
	accepted := "1\n"
	spy.Before = func(request string) error {
		for i := 0; i < 5 && strings.HasPrefix(request, "create"); i++ {
			w.append(ledger, "more\n")
			if err := w.Push(w.t.Context()); errors.Is(err, mirror.ErrFenced) {
				break
			} else if err != nil {
				return err
			}
			accepted += "more\n"
		}
		return nil
	}
	return &accepted
}

func testBusyWriter(t *testing.T, b bucket.Bucket) {
	old, w := started(t, b), newHost(t, b)
	accepted := outrun(old, w.spy)
	w.claim(true).wantLedger(*accepted)
	w.spy.Before = nil
	wantErr(t, old.Check(t.Context()), mirror.ErrFenced)
	for range 40 { // past the barriers that the claim left
		w.append(ledger, "new\n")
		w.push()
	}
	newHost(t, b).pull(mirror.All).wantLedger(*accepted + strings.Repeat("new\n", 40))
}

// Hosts take the execution from one another. The store must end up with the
// lines whose pushes succeeded, and no others.
func testContest(t *testing.T, b bucket.Bucket) {
	b = bucket.Retrying(b, nil)
	started(t, b)
	accepted := make([][]string, 3)
	var hosts errgroup.Group
	for i := range accepted {
		h := newHost(t, b)
		hosts.Go(func() error {
			for round := range 4 {
				if _, err := h.Claim(t.Context()); err != nil {
					return err
				}
				for n := range 8 {
					line := fmt.Sprintf("%d.%d.%d", i, round, n)
					h.append(ledger, line+"\n")
					if err := h.Push(t.Context()); errors.Is(err, mirror.ErrFenced) {
						// The host may claim again before anyone else has.
						if err := os.Truncate(h.path(ledger), int64(len(h.files()[ledger])-len(line)-1)); err != nil {
							return err
						}
						break
					} else if err != nil {
						return err
					}
					accepted[i] = append(accepted[i], line)
				}
			}
			return nil
		})
	}
	must(t, hosts.Wait())
	got := slices.Sorted(strings.FieldsSeq(newHost(t, b).pull(mirror.All).files()[ledger]))
	want := slices.Sorted(slices.Values(append(slices.Concat(accepted...), "1")))
	if !slices.Equal(got, want) || len(want) == 1 {
		t.Errorf("the ledger has %q, want %q", got, want)
	}
}

func testLate(t *testing.T, b bucket.Bucket) {
	old := started(t, b)
	w := newHost(t, b).claim(true)
	for _, line := range []string{"a\n", "b\n", "a\n"} {
		must(t, old.AddFencedCharge(t.Context(), []byte(line)))
	}
	must(t, w.PullFencedCharges(t.Context()))
	w.wantRequests(0, w.push)
	for _, h := range []*host{w, newHost(t, b).pull(mirror.Record), newHost(t, b).claim(true)} {
		var lines []string
		for name, content := range h.files() {
			if strings.HasPrefix(name, "late/") {
				lines = append(lines, content)
			}
		}
		if slices.Sort(lines); !slices.Equal(lines, []string{"a\n", "b\n"}) {
			t.Errorf("late/ has %q", lines)
		}
	}
}

func testDelete(t *testing.T, b bucket.Bucket) {
	ctx := t.Context()
	must(t, mirror.Delete(ctx, b, key))
	older := started(t, b)
	r := newHost(t, b).pull(mirror.All)
	w := newHost(t, b).claim(true)
	w.append(ledger, large)
	w.push()
	must(t, older.AddFencedCharge(ctx, []byte("late\n")))
	must(t, errors.Join(mirror.Delete(ctx, b, key), mirror.Delete(ctx, b, key)))

	for _, h := range []*host{w, older} {
		h.append(ledger, large)
		wantErr(t, h.Push(ctx), mirror.ErrFenced)
		wantErr(t, h.AddFencedCharge(ctx, []byte("later\n")), mirror.ErrNone)
		wantErr(t, h.Create(ctx), mirror.ErrExists)
		_, err := h.Claim(ctx)
		wantErr(t, err, mirror.ErrNone)
	}
	wantErr(t, r.Pull(ctx, mirror.All), mirror.ErrNone)
	wantDeleted(t, b)
}

func testDeleteBusy(t *testing.T, b bucket.Bucket) {
	w, spy := started(t, b), &buckettest.Spy{Bucket: b}
	outrun(w, spy)
	must(t, mirror.Delete(t.Context(), spy, key))
	wantErr(t, w.Check(t.Context()), mirror.ErrFenced)
	wantDeleted(t, b)
}

func wantDeleted(t *testing.T, b bucket.Bucket) {
	t.Helper()
	if keys, err := mirror.List(t.Context(), b, ""); keys != nil || err != nil {
		t.Errorf("listed %q, %v", keys, err)
	}
	for _, key := range buckettest.Keys(t, b, "executions", "blobs") {
		if data, err := bucket.Get(t.Context(), b, key); err != nil || strings.Contains(string(data), "changes") {
			t.Errorf("%s is left, and is no fence (%v)", key, err)
		}
	}
}

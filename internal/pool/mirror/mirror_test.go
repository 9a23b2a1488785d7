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

func TestMirror(t *testing.T) {
	buckettest.Suite{
		"parts":          testParts,
		"requests":       testRequests,
		"appends":        testAppends,
		"many-logs":      testManyLogs,
		"shared-folder":  testSharedFolder,
		"lost-reply":     testLostReply,
		"damage":         testDamage,
		"foreign-paths":  testForeignPaths,
		"create":         testCreate,
		"restart":        testRestart,
		"move":           testMove,
		"broken-move":    testBrokenMove,
		"busy-writer":    testBusyWriter,
		"contest":        testContest,
		"late":           testLate,
		"delete":         testDelete,
		"delete-busy":    testDeleteBusy,
		"repository":     testRepository,
		"fold-in-a-push": testFoldInAPush,
	}.Run(t)
}

func testParts(t *testing.T, b bucket.Bucket) {
	w, r := newHost(t, b), newHost(t, b)
	wantErr(t, r.Pull(t.Context(), mirror.All), mirror.ErrNone)
	want := files{"execution-meta.json": "meta", "timeline.json": "t1", ledger: "1\n", "exports.jsonl": "", "events/events.jsonl": large}
	for name, content := range want {
		w.write(name, content)
	}
	for _, name := range []string{runLog, "state.json", "store/format", "scratch/x", "runs/1/.hankloom-tmp-1"} {
		w.write(name, "x")
	}
	must(t, w.Create(t.Context()))
	r.pull(mirror.Record).want(want)

	w.write("timeline.json", "t2")
	w.append(runLog, large)
	w.push()
	want[runLog] = "x" + large
	r.restart().pull(mirror.Logs).want(want)
	want["timeline.json"] = "t2"
	r.restart().pull(mirror.All).want(want)

	must(t, os.Remove(r.path(ledger)))
	w.append(ledger, "2\n")
	w.push()
	want[ledger] = "1\n2\n"
	r.pull(mirror.All).want(want)
}

func testRequests(t *testing.T, b bucket.Bucket) {
	w := started(t, b)
	w.wantRequests(0, w.push)
	for range 40 {
		w.append(ledger, "more\n")
		w.append(runLog, "output")
		w.wantRequests(1, w.push)
	}
	w.wantRequests(0, w.push)
	r := newHost(t, b).pull(mirror.All).restart()
	r.want(w.files())
	r.wantRequests(2, func() { r.pull(mirror.All) })
}

func testAppends(t *testing.T, b bucket.Bucket) {
	w, r := started(t, b), newHost(t, b)
	w.append(ledger, "2\n"+strings.Repeat("torn", 20_000))
	w.push()
	r.pull(mirror.All).wantLedger("1\n2\n")
	w.wantRequests(0, w.push)

	must(t, os.Truncate(w.path(ledger), 4))
	w.append(ledger, "3\n")
	w.push()
	r.pull(mirror.All).wantLedger("1\n2\n3\n")

	w.Touch(runLog)
	w.push()
	for _, content := range []string{"first try", "the second try", "third", ""} {
		w.write(runLog, content)
		w.push()
		r.pull(mirror.All).want(w.files())
	}
}

func testManyLogs(t *testing.T, b bucket.Bucket) {
	w := started(t, b)
	for i := range 200 {
		w.append(fmt.Sprintf("runs/1/%d.log", i), "x")
	}
	w.push()
	newHost(t, b).pull(mirror.All).want(w.files())
	w.write("runs/1/0.log", "long idle, so no longer looked at")
	w.wantRequests(0, w.push)
	w.write("runs/1/199.log", "still followed")
	w.wantRequests(1, w.push)
	w.Touch("runs/1/0.log")
	w.wantRequests(1, w.push)
}

func testSharedFolder(t *testing.T, b bucket.Bucket) {
	w, r := started(t, b), newHost(t, b)
	var readers errgroup.Group
	for range 12 {
		w.append(ledger, "more\n")
		w.push()
		readers.Go(func() error { return r.restart().Pull(t.Context(), mirror.All) })
	}
	must(t, readers.Wait())
	r.want(w.files())

	w.append(ledger, "not pushed\n")
	before := w.files()
	w.restart().pull(mirror.All).want(before)
	w.push()
}

func testLostReply(t *testing.T, b bucket.Bucket) {
	w, lost := started(t, b), errors.New("lost")
	w.append(ledger, "2\n")
	w.spy.After = func(string) error { return lost }
	wantErr(t, w.Push(t.Context()), lost)
	w.spy.After = nil
	w.append(ledger, "3\n")
	w.push()

	w.append(ledger, "4\n")
	w.spy.Before = func(string) error { return lost }
	wantErr(t, w.Push(t.Context()), lost)
	w.spy.Before = nil
	must(t, w.Check(t.Context()))
	w.push()
	newHost(t, b).pull(mirror.All).wantLedger("1\n2\n3\n4\n")
}

func testDamage(t *testing.T, b bucket.Bucket) {
	w := started(t, b)
	r := newHost(t, b).pull(mirror.All)
	for _, line := range []string{"2\n", "3\n", "4\n", large} {
		w.append(ledger, line)
		w.push()
	}
	refused := func() {
		t.Helper()
		wantErr(t, r.Pull(t.Context(), mirror.All), bucket.ErrDamaged)
		r.wantLedger("1\n")
		_, err := newHost(t, b).Claim(t.Context())
		wantErr(t, err, bucket.ErrDamaged)
	}
	commits := buckettest.Keys(t, b, "executions")
	for _, key := range []string{commits[2], buckettest.Keys(t, b, "blobs")[0]} {
		buckettest.Damage(t, b, key)
		refused()
		buckettest.Damage(t, b, key)
	}
	must(t, b.Delete(t.Context(), commits[3]))
	refused()
	buckettest.Damage(t, b, commits[1])
	must(t, mirror.Delete(t.Context(), b, key))
}

func testForeignPaths(t *testing.T, b bucket.Bucket) {
	started(t, b)
	second := "executions/" + key + "/log/000000000001"
	for _, path := range []string{"../out", "/out", "runs/../../out", "mirror/place.json", "checkpoints/.hankweavecheckpoints/hooks/x"} {
		commit := fmt.Sprintf(`{"number": 1, "kind": "push", "changes": [{"path": %q, "size": 1}]}`+"\nx", path)
		must(t, bucket.Put(t.Context(), b, second, []byte(commit)))
		wantErr(t, newHost(t, b).Pull(t.Context(), mirror.All), bucket.ErrDamaged)
		must(t, b.Delete(t.Context(), second))
	}
	if err := mirror.New(b, "a/b", t.TempDir()).Create(t.Context()); err == nil {
		t.Error("took a key with a slash")
	}
}

func testCreate(t *testing.T, b bucket.Bucket) {
	other := newHost(t, b)
	_, err := other.Claim(t.Context())
	wantErr(t, err, mirror.ErrNone)
	wantErr(t, other.Push(t.Context()), mirror.ErrFenced)

	// The other host has seen that the key is free when it is taken.
	var w *host
	other.write(ledger, large)
	other.spy.Before = func(request string) error {
		if w == nil && strings.HasPrefix(request, "create") {
			w = started(t, b)
		}
		return nil
	}
	wantErr(t, other.Create(t.Context()), mirror.ErrExists)
	wantErr(t, w.restart().Create(t.Context()), mirror.ErrExists)
	w.restart().claim(false)
	other.claim(true).wantLedger("1\n")

	must(t, mirror.New(b, "other", t.TempDir()).Create(t.Context()))
	for prefix, want := range map[string][]string{"": {key, "other"}, "hank@": {key}, "x": nil} {
		if got, err := mirror.List(t.Context(), b, prefix); err != nil || !slices.Equal(got, want) {
			t.Errorf("List(%q) = %q, %v", prefix, got, err)
		}
	}
}

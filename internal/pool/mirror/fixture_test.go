package mirror_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/storage/bucket"
	"github.com/hankloom/hankloom/internal/sys/durable"
	"github.com/hankloom/hankloom/internal/testing/buckettest"
)

const (
	key    = "hank@1"
	ledger = "ledger.jsonl"
	runLog = "runs/1/a.log"
)

// large is too much to go inside a commit.
var large = strings.Repeat("0123456789abcde\n", 20_000)

type files map[string]string

// host is one machine's folder and mirror.
type host struct {
	*mirror.Mirror
	t   *testing.T
	dir string
	spy *buckettest.Spy
}

func newHost(t *testing.T, b bucket.Bucket) *host {
	h := &host{t: t, dir: filepath.Join(t.TempDir(), ".hankweave"), spy: &buckettest.Spy{Bucket: b}}
	return h.restart()
}

// started returns the writer of a new execution.
func started(t *testing.T, b bucket.Bucket) *host {
	h := newHost(t, b)
	h.write("execution-meta.json", "meta")
	h.append(ledger, "1\n")
	must(t, h.Create(t.Context()))
	return h
}

// restart returns a new process on the same folder.
func (h *host) restart() *host {
	next := &host{t: h.t, dir: h.dir, spy: &buckettest.Spy{Bucket: h.spy.Bucket}}
	next.Mirror = mirror.New(next.spy, key, h.dir)
	return next
}

func (h *host) path(name string) string { return filepath.Join(h.dir, name) }

func (h *host) write(name, content string) {
	h.t.Helper()
	must(h.t, os.MkdirAll(filepath.Dir(h.path(name)), 0o755))
	must(h.t, durable.WriteFile(h.path(name), []byte(content), 0o644))
}

func (h *host) append(name, content string) {
	h.t.Helper()
	must(h.t, os.MkdirAll(filepath.Dir(h.path(name)), 0o755))
	f, err := os.OpenFile(h.path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	must(h.t, err)
	_, err = f.WriteString(content)
	must(h.t, errors.Join(err, f.Close()))
	h.Touch(h.path(name))
}

func (h *host) push() {
	h.t.Helper()
	must(h.t, h.Push(h.t.Context()))
}

func (h *host) pull(parts mirror.Parts) *host {
	h.t.Helper()
	must(h.t, h.Pull(h.t.Context(), parts))
	return h
}

func (h *host) claim(wantMoved bool) *host {
	h.t.Helper()
	if moved, err := h.Claim(h.t.Context()); err != nil || moved != wantMoved {
		h.t.Fatalf("Claim gave %v, %v; want moved to be %v", moved, err, wantMoved)
	}
	return h
}

func (h *host) files() files {
	h.t.Helper()
	found := files{}
	must(h.t, fs.WalkDir(os.DirFS(h.dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || strings.HasPrefix(name, "mirror/") || d.Name() == "hankloom-writer" {
			return err
		}
		data, err := os.ReadFile(h.path(name))
		found[name] = string(data)
		return err
	}))
	return found
}

func (h *host) want(want files) {
	h.t.Helper()
	if diff := cmp.Diff(want, h.files()); diff != "" {
		h.t.Fatalf("files (-want +got):\n%.2000s", diff)
	}
}

func (h *host) wantLedger(want string) {
	h.t.Helper()
	h.want(files{"execution-meta.json": "meta", ledger: want})
}

// wantRequests fails unless do makes count requests.
func (h *host) wantRequests(count int, do func()) {
	h.t.Helper()
	h.spy.Take("")
	do()
	if got := h.spy.Take(""); len(got) != count {
		h.t.Fatalf("made the requests %q, want %d", got, count)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantErr(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

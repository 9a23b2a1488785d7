package mirror_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/storage/bucket"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
	"github.com/hankloom/hankloom/internal/testing/buckettest"
)

func (h *host) shadow() checkpoint.Dirs { return execution.Dir(filepath.Dir(h.dir)).Shadow() }

func (h *host) openRepo() *checkpoint.Repo {
	must(h.t, os.MkdirAll(h.shadow().Workspace, 0o755))
	repo, err := checkpoint.Open(h.shadow(), checkpoint.Options{})
	must(h.t, err)
	h.t.Cleanup(func() { _ = repo.Close() })
	return repo
}

// seal makes a checkpoint with size new bytes, and names it in the journal and then in the timeline.
func (h *host) seal(repo *checkpoint.Repo, n, size int) {
	h.t.Helper()
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(data)
	must(h.t, os.WriteFile(filepath.Join(h.shadow().Workspace, "work"), data, 0o644))
	c, _, err := repo.Seal(h.t.Context(), checkpoint.SealRequest{
		Key: fmt.Sprint(n), Run: fmt.Sprint(n / 10), Type: "completed", Codon: "c", Patterns: []string{"work"},
	})
	must(h.t, err)
	h.append("events/events.jsonl", c.Snapshot+"\n")
	h.write("timeline.json", c.Snapshot)
}

func (h *host) git(args ...string) error {
	cmd := exec.Command("git", append([]string{"--git-dir", h.shadow().Git, "--work-tree", h.dir}, args...)...)
	cmd.Env = []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "PATH=" + os.Getenv("PATH")}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("git %s: %w\n%s", args[0], err, output)
	}
	return nil
}

// checkCut fails if the timeline or a ref names something that the folder lacks.
func (h *host) checkCut() error {
	snapshot, err := os.ReadFile(h.path("timeline.json"))
	if err != nil {
		return err
	}
	if journal, err := os.ReadFile(h.path("events/events.jsonl")); err != nil || !strings.Contains(string(journal), string(snapshot)) {
		return fmt.Errorf("the journal is behind the timeline: %w", err)
	}
	return h.git("fsck", "--strict", "--no-dangling", "HEAD", "refs/hankloom/snapshots", string(snapshot))
}

func testRepository(t *testing.T, b bucket.Bucket) {
	w, r := started(t, b), newHost(t, b)
	repo := w.openRepo()
	w.seal(repo, 0, 100)
	w.push()

	var background errgroup.Group
	sealed := make(chan struct{})
	background.Go(func() error {
		for {
			if err := w.Push(t.Context()); err != nil {
				return err
			}
			if err := r.Pull(t.Context(), mirror.All); err != nil {
				return err
			}
			if err := r.checkCut(); err != nil {
				return err
			}
			select {
			case <-sealed:
				return nil
			default:
			}
		}
	})
	for n := 1; n < 50; n++ {
		w.seal(repo, n, 100)
	}
	close(sealed)
	must(t, background.Wait())
	w.push()
	r.pull(mirror.All).want(w.files())

	next := newHost(t, b).claim(true)
	moved := next.openRepo()
	_, err := moved.Restore(t.Context(), next.files()["timeline.json"])
	must(t, err)
	if data, err := os.ReadFile(filepath.Join(next.shadow().Workspace, "work")); err != nil || len(data) != 100 {
		t.Fatalf("restored %d bytes, %v", len(data), err)
	}
	next.seal(moved, 50, 100)
	next.push()
	must(t, next.git("gc", "--quiet"))
	next.push()
	for _, h := range []*host{r, newHost(t, b)} {
		must(t, h.pull(mirror.All).checkCut())
		must(t, h.git("fsck", "--strict"))
	}
}

// Packs that a push has listed are folded away while it uploads the first.
func testFoldInAPush(t *testing.T, b bucket.Bucket) {
	const size = 300 << 10
	w := started(t, b)
	repo := w.openRepo()
	for n := range 7 {
		w.seal(repo, n, size)
		if n < 3 {
			w.push()
		}
	}
	w.spy.Before = func(string) error {
		w.spy.Before = nil
		w.seal(repo, 7, size)
		return nil
	}
	w.push()

	r := newHost(t, b).pull(mirror.All)
	must(t, r.checkCut())
	fetched, stored := r.spy.Take("read blobs/"), buckettest.Keys(t, b, "blobs")
	if len(fetched) != 1 || len(stored) < 4 {
		t.Errorf("fetched %d of %d packs, want only the folded one", len(fetched), len(stored))
	}
	w.push()
	r.pull(mirror.All).want(w.files())
}

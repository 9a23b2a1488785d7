package gitsource

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// host is one repository, served on loopback by the real git.
type host struct {
	t                   *testing.T
	dir, url, cache     string
	env                 []string
	server              *httptest.Server
	requests, downloads atomic.Int32
	// intercept sees each request first, and reports whether it answered.
	intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func newHost(t *testing.T, branch string) *host {
	t.Helper()
	if testing.Short() {
		t.Skip("needs git")
	}
	program, err := exec.LookPath("git")
	must(t, err)
	root := t.TempDir()
	h := &host{t: t, dir: filepath.Join(root, "o", "r"), cache: t.TempDir(), env: []string{"HOME=" + root, "GIT_CONFIG_NOSYSTEM=1"}}
	must(t, os.MkdirAll(h.dir, 0o755))
	h.git("init", "--initial-branch", branch)
	backend := &cgi.Handler{Path: program, Stderr: t.Output(), Args: []string{"http-backend"}, Env: append([]string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}, h.env...)}
	h.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.requests.Add(1)
		if r.Method == http.MethodPost {
			h.downloads.Add(1)
		}
		if intercept := h.intercept.Load(); intercept == nil || !(*intercept)(w, r) {
			backend.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(h.server.Close)
	h.url = h.server.URL + "/o/r"
	return h
}

func (h *host) answer(intercept func(http.ResponseWriter, *http.Request) bool) {
	h.intercept.Store(&intercept)
}

func (h *host) git(args ...string) string { return h.gitWith("", args...) }

func (h *host) gitWith(input string, args ...string) string {
	h.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.test"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stdin = h.dir, h.env, strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		h.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (h *host) commit(file, content string) string {
	h.t.Helper()
	path := filepath.Join(h.dir, file)
	must(h.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(h.t, os.WriteFile(path, []byte(content), 0o644))
	h.git("add", "--all")
	h.git("commit", "--message", content)
	return h.git("rev-parse", "HEAD")
}

func (h *host) serves(ref, want string) string {
	h.t.Helper()
	path, err := Fetch(h.t.Context(), ref, h.cache)
	must(h.t, err)
	holds(h.t, path, want)
	return path
}

func (h *host) refuses(ref, want string) string {
	h.t.Helper()
	path, err := Fetch(h.t.Context(), ref, h.cache)
	if err == nil || !strings.Contains(err.Error(), want) {
		h.t.Fatalf("Fetch(%q) = %q, %v; want an error with %q", ref, path, err, want)
	}
	return err.Error()
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", path, got, err, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

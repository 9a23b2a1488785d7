package gitsource

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func TestEveryForm(t *testing.T) {
	h := newHost(t, "master")
	old := h.commit("hank.json", "old")
	h.commit("hank.json", "tagged")
	h.git("tag", "--annotate", "--message", "release", "v1.0")
	h.commit("hank.json", "master")
	h.git("switch", "--create", "fix/it")
	h.commit("hank.json", "fix")
	h.commit("sub/hank.json", "sub")
	h.git("branch", old, "HEAD") // poses as the commit
	t.Setenv("PATH", "")

	for _, url := range []string{h.url, "file://" + h.dir} {
		for suffix, want := range map[string]string{
			"": "master", "#v1.0": "tagged", "#" + old: "old", "#" + strings.ToUpper(old[:7]): "old",
			"#fix/it": "fix", "#fix/it/sub": "sub", "#fix/it/sub/hank.json": "sub",
		} {
			h.cache = t.TempDir()
			h.serves(url+suffix, want)
		}
		h.refuses(url+"#nope", `no branch, tag or commit "nope"`)
		h.refuses(url+"#0000000", "no branch, tag or commit")
		h.refuses(url+"#"+strings.Repeat("1", 40), "no branch, tag or commit")
		h.refuses(url+"#master/other.json", `no file "other.json"`)
		h.refuses(url+"2", "no such repository")
	}
	h.serves(h.url+"/tree/fix/it/sub", "sub")
	h.serves(h.url+"/blob/master/hank.json", "master")
}

func TestDefaultBranch(t *testing.T) {
	h := newHost(t, "trunk")
	h.refuses(h.url, "empty")
	for _, branch := range []string{"trunk", "master", "main"} {
		h.git("switch", "--orphan", branch)
		h.commit("hank.json", branch)
		h.git("switch", "trunk")
		h.serves(h.url, branch)
	}
}

func TestHistoryIsLeftBehind(t *testing.T) {
	h := newHost(t, "main")
	old := h.commit("hank.json", "old")
	h.commit("hank.json", "new")
	h.git("config", "uploadpack.allowReachableSHA1InWant", "true")
	h.answer(func(_ http.ResponseWriter, r *http.Request) bool {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if r.Method == http.MethodPost && !bytes.Contains(body, []byte("deepen 1\n")) {
			t.Errorf("the request is not shallow: %q", body)
		}
		return false
	})
	h.serves(h.url, "new")
	h.serves(h.url+"#"+old, "old")
}

func TestBranchesMoveAndVersionsStay(t *testing.T) {
	h := newHost(t, "1.0")
	first := h.commit("hank.json", "first")
	h.git("tag", "v1.0")
	h.git("tag", "latest")
	pinned, moving := []string{"#v1.0", "#" + first}, []string{"#1.0", "#latest"}
	var path string
	for _, ref := range append(pinned, moving...) {
		path = h.serves(h.url+ref, "first")
	}
	if n := h.downloads.Load(); n != 1 {
		t.Errorf("one commit took %d downloads", n)
	}

	h.commit("hank.json", "second")
	h.git("tag", "--force", "v1.0")
	h.git("tag", "--force", "latest")
	h.requests.Store(0)
	for _, ref := range pinned {
		h.serves(h.url+ref, "first")
	}
	if n := h.requests.Load(); n != 0 {
		t.Errorf("pinned refs took %d requests", n)
	}
	for _, ref := range moving {
		h.serves(h.url+ref, "second")
	}
	holds(t, path, "first")

	must(t, os.RemoveAll(filepath.Dir(path)))
	h.serves(h.url+"#"+first, "first")
}

func TestCacheServesAnOutageButNotARefusal(t *testing.T) {
	h := newHost(t, "fix/it")
	h.commit("sub/hank.json", "kept")
	ref := h.url + "/tree/fix/it/sub"
	h.serves(ref, "kept")
	status := func(code int) {
		h.answer(func(w http.ResponseWriter, _ *http.Request) bool { w.WriteHeader(code); return true })
	}
	status(http.StatusForbidden)
	h.refuses(ref, "refused access")
	status(http.StatusNotFound)
	h.refuses(ref, "no such repository")
	status(http.StatusBadGateway)
	h.serves(ref, "kept")
	h.answer(func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) })
	h.serves(ref, "kept")
	h.refuses(h.url+"#other", "cannot be reached")
}

func TestRefusedConnectionIsAnOutage(t *testing.T) {
	h := newHost(t, "main")
	h.commit("hank.json", "kept")
	h.serves(h.url, "kept")
	h.server.Close()
	h.serves(h.url, "kept")
}

func TestCredentials(t *testing.T) {
	h := newHost(t, "main")
	h.commit("hank.json", "private")
	h.git("tag", "v1.0")
	h.answer(func(w http.ResponseWriter, r *http.Request) bool {
		user, password, _ := r.BasicAuth()
		switch password {
		case "right/secret":
			return false
		case "echoed-secret":
			_, _ = io.WriteString(w, "0033\x1b[2J"+user+" "+password+strings.Repeat(" ", 60))
		default:
			http.Error(w, user+password, http.StatusUnauthorized)
		}
		return true
	})
	as := func(who string) string { return strings.Replace(h.url, "://", "://"+who+"@", 1) }
	path := h.serves(as("me:right%2Fsecret")+"#v1.0", "private")
	h.refuses(h.url+"#v1.0", "refused access")
	for _, shown := range []string{
		path,
		h.refuses(as("me:wrong-secret"), "refused access"),
		h.refuses(as("secret-token"), "refused access"),
		h.refuses(as("secret-token:echoed-secret"), "***"),
		h.refuses(as("me:right%2Fsecret")+"#nope", "no branch"),
	} {
		if strings.Contains(shown, "secret") || strings.Contains(shown, "\x1b") {
			t.Errorf("shown: %q", shown)
		}
	}
}

func TestRedirectsStayOnTheHost(t *testing.T) {
	h, other := newHost(t, "main"), newHost(t, "main")
	h.commit("hank.json", "here")
	h.answer(func(w http.ResponseWriter, r *http.Request) bool {
		to, moved := map[string]string{"/renamed/info/refs": h.url, "/away/info/refs": other.url}[r.URL.Path]
		if moved {
			http.Redirect(w, r, to+"/info/refs?"+r.URL.RawQuery, http.StatusMovedPermanently)
		}
		return moved
	})
	h.serves(h.server.URL+"/renamed", "here")
	h.refuses(h.server.URL+"/away", "redirects to "+other.server.URL)
	if other.requests.Load() != 0 {
		t.Error("the other host was called")
	}
}

func TestModesAndLinks(t *testing.T) {
	h := newHost(t, "main")
	outside := t.TempDir()
	must(t, os.WriteFile(filepath.Join(outside, "hank.json"), []byte("outside"), 0o644))
	must(t, os.WriteFile(filepath.Join(h.dir, "run.sh"), nil, 0o755))
	for name, target := range map[string]string{"in.json": "hank.json", "out.json": filepath.Join(outside, "hank.json"), "out": outside, "up": ".."} {
		must(t, os.Symlink(target, filepath.Join(h.dir, name)))
	}
	h.commit("hank.json", "inside")

	path := h.serves(h.url+"#main/in.json", "inside")
	if info, err := os.Stat(filepath.Join(filepath.Dir(path), "run.sh")); err != nil || info.Mode()&0o100 == 0 {
		t.Errorf("run.sh is not executable: %v, %v", info, err)
	}
	for _, file := range []string{"out.json", "out/hank.json", "up/hank.json"} {
		h.refuses(h.url+"#main/"+file, "not a file inside the repository")
	}
}

func TestMalformedTreesAreRefused(t *testing.T) {
	h := newHost(t, "main")
	outside := t.TempDir()
	store := func(kind, content string) string {
		return h.gitWith(content, "hash-object", "-w", "--stdin", "--literally", "-t", kind)
	}
	entry := func(modeAndName, id string) string {
		raw, err := hex.DecodeString(id)
		must(t, err)
		return modeAndName + "\x00" + string(raw)
	}
	file := store("blob", "x")
	folder := store("tree", entry("100644 hank.json", file))
	link := entry("120000 a", store("blob", outside))
	for _, tree := range []string{entry("40000 ..", folder), entry("40000 .GIT", folder), link + entry("40000 a", folder), link + entry("100644 a/b", file)} {
		h.git("update-ref", "refs/heads/main", h.git("commit-tree", "-m", "bad", store("tree", tree)))
		h.refuses("file://"+h.dir, "check out commit")
	}
	for _, pattern := range []string{outside + "/*", h.cache + "/*/*"} {
		if left, _ := filepath.Glob(pattern); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	}
}

func TestConcurrentFetches(t *testing.T) {
	h := newHost(t, "main")
	h.commit("hank.json", "shared")
	const fetches = 6
	// All of them miss the cache before any can fill it.
	var downloading, done sync.WaitGroup
	downloading.Add(fetches)
	h.answer(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPost {
			downloading.Done()
			downloading.Wait()
		}
		return false
	})
	for range fetches {
		done.Go(func() {
			path, err := Fetch(t.Context(), h.url, h.cache)
			if err != nil {
				t.Error(err)
			}
			holds(t, path, "shared")
		})
	}
	done.Wait()
	if kept, _ := filepath.Glob(h.cache + "/*/*"); len(kept) != 2 {
		t.Errorf("want one commit and one memo, got %v", kept)
	}
}

func TestCancelEndsASilentSSHHost(t *testing.T) {
	home := t.TempDir()
	writeSSHFiles(t, home)
	t.Setenv("HOME", home)
	t.Setenv("SSH_AUTH_SOCK", "")
	t.Setenv("SSH_KNOWN_HOSTS", filepath.Join(home, ".ssh", "known_hosts"))
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		if conn, err := silent.Accept(); err == nil {
			cancel()
			<-t.Context().Done()
			_ = conn.Close()
		}
	}()
	if _, err := Fetch(ctx, "ssh://git@"+silent.Addr().String()+"/o/r", t.TempDir()); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func writeSSHFiles(t *testing.T, home string) {
	t.Helper()
	key, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	must(t, err)
	dir := filepath.Join(home, ".ssh")
	must(t, os.Mkdir(dir, 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "id_ed25519"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "known_hosts"), nil, 0o600))
}

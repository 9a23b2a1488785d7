package execution

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hankloom/hankloom/internal/sys/flock"
)

func TestASecondHolderIsToldOfTheFirst(t *testing.T) {
	d := made(t, t.TempDir(), "id")
	lock, err := d.Lock()
	check(t, err)
	check(t, lock.Announce(Holder{Verb: "run"}))
	_, err = d.Lock()
	refused(t, err, fmt.Sprintf(`"hankloom run" (process %d `, os.Getpid()))
	holder, _ := d.Holder()
	equal(t, holder.Pid, os.Getpid())

	check(t, lock.Release())
	_, held := d.Holder()
	equal(t, held, false)
	lock, err = d.Lock()
	check(t, err)
	equal(t, lock.Crashed, false)

	check(t, lock.Announce(Holder{Verb: "run"}))
	check(t, lock.unlock()) // as the death of its process would
	lock, err = d.Lock()
	check(t, err)
	equal(t, lock.Crashed, true)
	check(t, lock.Release())
}

func TestTheFirstReleaseAndThisOneKeepEachOtherOut(t *testing.T) {
	d := Dir(t.TempDir())
	folder, err := os.Open(string(d))
	check(t, err)
	defer folder.Close()

	lock, err := d.Lock()
	check(t, err)
	equal(t, d.IsEmpty(), true)
	equal(t, flock.LockWithin(folder, flock.Exclusive, 0), flock.ErrBusy)
	check(t, lock.Release())
	equal(t, exists(d.lockPath()), false)

	check(t, flock.LockWithin(folder, flock.Exclusive, time.Minute))
	_, held := d.Holder()
	equal(t, held, true)
	_, err = d.Lock()
	refused(t, err, "in use")
}

func TestLogNames(t *testing.T) {
	d := Dir(t.TempDir())
	equal(t, d.Log("r", "a#0", 1, "claude"), string(d)+"/.hankweave/runs/r/a-0-claude.log")
	check(t, os.MkdirAll(d.Run("r"), 0o755))
	long := strings.Repeat("語", 300)
	for _, id := range []string{"..", "../../x", "a/b", "a_b", "a\nb", "a\x00b", "a\xffb", "\x1b[2J", long, long + "x"} {
		for attempt := 1; attempt <= 2; attempt++ {
			path := d.Log("r", id, attempt, "claude")
			if filepath.Dir(path) != d.Run("r") || exists(path) || strings.ContainsAny(path, "\n\x1b") {
				t.Fatalf("%q has the log %q", id, path)
			}
			write(t, path, "")
		}
	}
}

func TestMetaRefusesWhatItCannotResume(t *testing.T) {
	d := Dir(t.TempDir())
	_, err := d.Meta()
	equal(t, errors.Is(err, ErrNone), true)
	for text, words := range map[string]string{
		`{"version":"1.1.0","hankweaveVersion":"0.10.0"}`: "made by Hankweave",
		`{"hankloom":{"format":2}}`:                       "upgrade",
		`{"createdAt":17,"hankloom":{"format":2}}`:        "upgrade",
		`{"createdAt":17,"hankloom":{"format":1}}`:        "damaged",
		`{"version":`: "damaged",
	} {
		write(t, d.metaPath(), text)
		_, err := d.Meta()
		refused(t, err, words)
	}
}

func TestFind(t *testing.T) {
	t.Chdir(t.TempDir())
	home, err := NewHome(func(string) string { return "home" }, "base")
	check(t, err)
	equal(t, filepath.IsAbs(home.Base), true)
	managed, outside := made(t, home.Base+"/x", "abc"), made(t, t.TempDir(), "abcd")
	home.Remember("abc", managed)
	home.Remember("abcd", outside)
	longer := made(t, home.Base+"/y", "b123")
	for name, want := range map[string]Dir{"abc": managed, "abcd": outside, "b1": longer, string(outside): outside} {
		found, err := home.Find(name)
		check(t, err)
		equal(t, found.Dir, want)
	}
	write(t, home.Base+"/z/.hankweave/execution-meta.json", `{"createdAt":17,"hankloom":{"format":2,"id":"new"}}`)
	for name, words := range map[string]string{"ab": "2 ids", "q": "hankloom list", "": "hankloom list", "new": "upgrade"} {
		_, err := home.Find(name)
		refused(t, err, words)
	}
}

func TestDeleteLeavesTheDataAndOtherFiles(t *testing.T) {
	data := t.TempDir()
	write(t, data+"/f", "data")
	d := made(t, t.TempDir()+"/[run]", "old")
	backup, err := d.SetAside(false)
	check(t, err)
	equal(t, exists(backup+"/execution-meta.json"), true)
	made(t, string(d), "new")
	check(t, d.PlaceInput(data, Linked))
	write(t, d.Workspace()+"/locked/f", "")
	check(t, os.Chmod(d.Workspace()+"/locked", 0o500))
	write(t, string(d)+"/notes", "mine")

	check(t, d.Delete())
	left, err := os.ReadDir(string(d))
	check(t, err)
	equal(t, len(left), 1)
	equal(t, read(t, data+"/f"), "data")
	check(t, os.Remove(string(d)+"/notes"))
	check(t, d.Delete())
	equal(t, exists(string(d)), false)
}

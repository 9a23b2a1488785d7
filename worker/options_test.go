package worker

import (
	"testing"
	"time"

	"github.com/hankloom/hankloom/api"
)

func TestOptionsHaveDefaults(t *testing.T) {
	dir := t.TempDir()
	o, err := Options{Client: &fakeTemporal{}, WorkDir: dir, Name: "a/b"}.withDefaults()
	must(t, err)
	equal(t, "slots", o.Slots, 4)
	equal(t, "drain", o.Drain, 90*time.Second)
	equal(t, "lease", o.Lease, 15*time.Second)
	equal(t, "task queue", o.TaskQueue, api.TaskQueue)
	equal(t, "namespace", o.Namespace, "default")
	equal(t, "allowed folders", len(o.Allow), 1)
	equal(t, "allowed folder", o.Allow[0], dir)
	equal(t, "the name, as a folder's", o.Name[:4], "a-b-")
}

func TestRunRefusesBadOptions(t *testing.T) {
	c := &fakeTemporal{}
	home := []string{"HANKLOOM_HOME=" + t.TempDir()}
	for want, options := range map[string]Options{
		"set Options.Client":                 {},
		"--slots must be at least 1":         {Client: c, Slots: -1},
		"--lease must be at least 3 seconds": {Client: c, Lease: 2999 * time.Millisecond},
		"neither a folder nor a URL":         {Client: c, WorkDir: t.TempDir(), Allow: []string{"missing"}},
		"no store was named":                 {Client: c, Lease: MinLease},
	} {
		options.Environ = home
		wantRefusal(t, Run(t.Context(), options), "", want)
	}
}

func TestWaitsFollowTheLease(t *testing.T) {
	for _, c := range []struct{ lease, idleCheck, keepFor time.Duration }{
		{lease: 5 * time.Second, idleCheck: time.Second, keepFor: time.Minute},
		{lease: DefaultLease, idleCheck: 3 * time.Second, keepFor: time.Minute},
		{lease: 5 * time.Minute, idleCheck: 3 * time.Second, keepFor: 20 * time.Minute},
	} {
		env := environment{options: Options{Lease: c.lease}}
		equal(t, "the idle check", env.idleCheck(), c.idleCheck)
		equal(t, "how long a folder is kept", env.keepFor(), c.keepFor)
	}
}

func TestAWorkersFolderHasOneWorkerAndOneID(t *testing.T) {
	folder := workerFolder(t.TempDir())
	lock, err := folder.lock()
	must(t, err)
	_, err = folder.lock()
	wantRefusal(t, err, "", "another --name")
	must(t, lock.Release())

	first, err := folder.id()
	must(t, err)
	again, err := folder.id()
	must(t, err)
	equal(t, "the id after a restart", again, first)
}

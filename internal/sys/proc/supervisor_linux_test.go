package proc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// escapes starts a child in each way of slipping from a parent's reach, then
// prints their pids on one line.
const escapes = `
start() { "$@" sh -c 'echo $$; exec sleep 300 >/dev/null' & }
echo $(
	start
	start setsid
	(start setsid env -i PATH="$PATH")
	(trap '' TERM; start setsid)
)
`

const ownerVariable = "PROC_TEST_OWNER"

func TestMain(m *testing.M) {
	if path := os.Getenv(ownerVariable); path != "" {
		fmt.Fprintln(os.Stderr, own(path))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// own locks a file and runs a command until it is killed.
func own(path string) error {
	hold, err := os.Create(path)
	if err != nil {
		return err
	}
	if err := unix.Flock(int(hold.Fd()), unix.LOCK_EX); err != nil {
		return err
	}
	cmd := shell("", escapes+"sleep 300")
	cmd.Stdout = os.Stdout
	_, err = Runner{Lock: hold}.NewGroup().Run(context.Background(), cmd)
	return err
}

func parsePIDs(t *testing.T, line string) (pids []int) {
	t.Helper()
	for field := range strings.FieldsSeq(line) {
		pid, _ := strconv.Atoi(field)
		pids = append(pids, pid)
	}
	if len(pids) != 4 {
		t.Errorf("the script printed %q", line)
	}
	wantAlive(t, pids, true)
	return pids
}

func wantAlive(t *testing.T, pids []int, want bool) {
	t.Helper()
	for i, pid := range pids {
		if _, alive := lookUp(pid); alive != want {
			t.Errorf("child %d (pid %d): alive = %v", i, pid, alive)
		}
	}
}

func TestCloseEndsLeftovers(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	pids := parsePIDs(t, succeed(t, g, shell("", escapes)))
	if err := g.Close(); err != nil {
		t.Fatal(err)
	}
	wantAlive(t, pids, false)
}

func TestCancelEndsOnlyItsOwnTree(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits out the grace after SIGTERM")
	}
	t.Parallel()
	g := newGroup(t)
	others := parsePIDs(t, succeed(t, g, shell("", escapes)))

	ctx, cancel := context.WithCancelCause(t.Context())
	cause := errors.New("time is up")
	var own []int
	cmd := shell("", "trap '' TERM"+escapes+"sleep 300")
	cmd.Stdout = Lines(100, func(line []byte, _ bool) {
		own = parsePIDs(t, string(line))
		cancel(cause)
	})
	if exit, err := g.Run(ctx, cmd); !errors.Is(err, cause) || exit.Signal != "SIGKILL" {
		t.Errorf("Run = %+v, %v", exit, err)
	}
	wantAlive(t, own, false)
	wantAlive(t, others, true)
}

func TestCancelLetsACommandCleanUp(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last string
	cmd := shell("", `trap 'sleep 0.1 && echo cleaned; exit' TERM; sleep 300 & echo ready; wait; echo went on`)
	cmd.Stdout = Lines(100, func(line []byte, _ bool) {
		last = string(line)
		cancel()
	})
	if _, err := newGroup(t).Run(ctx, cmd); !errors.Is(err, context.Canceled) || last != "cleaned" {
		t.Errorf("got %v after %q", err, last)
	}
}

func TestKilledOwnerLeavesNothingOnceItsLockIsFree(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "hold")
	owner := exec.Command("/proc/self/exe")
	owner.Env, owner.Stderr = []string{ownerVariable + "=" + path}, os.Stderr
	owner.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, err := owner.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := owner.Start(); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(out).ReadString('\n')
	pids := parsePIDs(t, line)
	if err := unix.Kill(-owner.Process.Pid, unix.SIGKILL); err != nil {
		t.Fatal(err)
	}
	_ = owner.Wait()

	hold, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer hold.Close()
	if err := withFD(hold, func(fd int) error { return unix.Flock(fd, unix.LOCK_EX) }); err != nil {
		t.Fatal(err)
	}
	wantAlive(t, pids, false)
}

func TestCommandsInheritOnlyTheirStreams(t *testing.T) {
	t.Parallel()
	hold, err := os.Create(filepath.Join(t.TempDir(), "hold"))
	if err != nil {
		t.Fatal(err)
	}
	defer hold.Close()
	g := Runner{Lock: hold}.NewGroup()
	defer g.Close()
	got := succeed(t, g, shell("", "ls /proc/$$/fd; grep -E 'Sig(Ign|Blk)' /proc/self/status"))
	if want := "0\n1\n2\nSigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestGroupOutlivesItsSupervisor(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits out the grace after SIGTERM twice")
	}
	t.Parallel()
	for _, sig := range []syscall.Signal{unix.SIGKILL, unix.SIGTERM} {
		g := newGroup(t)
		var pids []int
		var self process
		cmd := shell("", escapes+"sleep 300")
		cmd.OnStart = func(pid int) { self, _ = lookUp(pid) }
		cmd.Stdout = Lines(100, func(line []byte, _ bool) {
			pids = append(parsePIDs(t, string(line)), self.pid)
			if self.parent <= 1 || unix.Kill(self.parent, sig) != nil {
				t.Errorf("cannot signal the supervisor, %d", self.parent)
			}
		})
		if _, err := g.Run(t.Context(), cmd); err == nil || !strings.Contains(err.Error(), "supervisor ended") {
			t.Errorf("%v: got %v", sig, err)
		}
		wantAlive(t, pids, false)
		succeed(t, g, shell("", "true"))
	}
}

func TestSignalSparesAReusedPID(t *testing.T) {
	self, _ := lookUp(os.Getpid())
	if err := self.signal(0); err != nil {
		t.Fatal(err)
	}
	self.start--
	if err := self.signal(0); !errors.Is(err, unix.ESRCH) {
		t.Errorf("got %v", err)
	}
}

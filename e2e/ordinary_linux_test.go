package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/testing/fakeapi"
)

func TestASuspendedRunLosesNothing(t *testing.T) {
	w := newWorld(t)
	w.serve(func(r fakeapi.Request) fakeapi.Reply {
		return doing(r, "echo start >> $WORLD/agent; "+until(w.path("go")), "echo end >> "+w.path("agent"))
	})
	w.hank(step("parallel", "both", holding(
		shell("send", "echo start >> $WORLD/command; "+until(w.path("go"))+"; echo end >> $WORLD/command",
			`"once": true, "timeoutSeconds": 16`),
		codon("a", `"env": {"WORLD": `+quote(w.dir)+`}, "budget": {"maxTimeSeconds": 16, "onExceeded": "fail"}`),
	)))
	p := w.start(line()...)
	p.await("both to start", func() bool { return w.exists("command") && w.exists("agent") })
	p.signal(syscall.SIGSTOP)
	time.Sleep(protocol.HeartbeatTimeout + 2*time.Second)
	p.signal(syscall.SIGCONT)
	time.Sleep(2 * time.Second) // for a timer that is overdue to do its harm
	w.write("go", "")
	p.wait(0)
	equal(t, "the command", w.read("command"), "start\nend\n")
	equal(t, "the agent", w.read("agent"), "start\nend\n")
}

// NFS refuses an exclusive lock on what is not open for writing. The kernel lists each lock with its file's flags.
func TestEveryExclusiveLockIsOnAFileOpenForWriting(t *testing.T) {
	w := newWorld(t)
	w.hank(shell("a", "touch $WORLD/begun; "+until(w.path("go"))))
	p := w.start(line()...)
	p.await("the command", func() bool { return w.exists("begun") })
	readOnly := regexp.MustCompile(`(?m)^flags:\s+\d*0$`)
	exclusive := regexp.MustCompile(`FLOCK\s+ADVISORY\s+WRITE`)
	files, _ := filepath.Glob("/proc/" + p.family()[0] + "/fdinfo/*")
	locks := 0
	for _, file := range files {
		info, _ := os.ReadFile(file)
		if exclusive.Match(info) {
			locks++
			equal(t, "read-only: "+string(info), readOnly.Match(info), false)
		}
	}
	equal(t, "exclusive locks found", locks > 0, true)
	w.write("go", "")
	p.wait(0)
}

func TestAUserWithNoNameAndNoHome(t *testing.T) {
	for name, home := range map[string]string{"with HANKLOOM_HOME": "HANKLOOM_HOME=state", "with -e alone": "HANKLOOM_HOME="} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.env = slices.DeleteFunc(w.env, func(entry string) bool { return strings.HasPrefix(entry, "HOME=") })
			w.env = append(w.env, home)
			w.hank(noting("a"), signOff(), noting("b"))
			w.runNameless(0, "validate", "hank.json", "data")
			w.runNameless(3, line()...)
			w.runNameless(0, "approve", "exec", "sign")
			w.runNameless(0, "resume", "exec")
			w.runNameless(0, "rollback", "exec", "--to", "a", "--no-continue")
			w.runNameless(3, "fork", "exec", "--from", "a", "-e", "forked")
			for _, verb := range words("status checkpoints cost logs") {
				w.runNameless(0, verb, "exec")
			}
			w.runNameless(0, "outputs", "exec", "-o", "again")
			w.runNameless(0, "report", "exec", "-o", "report.html")
			w.runNameless(0, "cleanup", "exec", "-y")
			equal(t, "steps run", w.read("ran"), "a\nb\n")
			equal(t, "the execution is left", w.exists("exec"), false)
		})
	}
}

// runNameless is run in a user namespace, under a uid that /etc/passwd lacks.
func (w *world) runNameless(status int, args ...string) {
	w.t.Helper()
	const nameless = 54321
	asNameless := func(cmd *exec.Cmd) *exec.Cmd {
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: nameless, HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: nameless, HostID: os.Getgid(), Size: 1}},
		}
		return cmd
	}
	if err := asNameless(exec.Command("true")).Run(); err != nil {
		w.t.Skip("this machine allows no user namespace: ", err)
	}
	w.startCommand(asNameless(exec.Command(binary, args...))).wait(status)
}

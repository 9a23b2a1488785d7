package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/testing/fakeapi"
	"github.com/hankloom/hankloom/internal/ui/console"
)

// terminal is hankloom in a tmux server of its own.
type terminal struct {
	w            *world
	tmux, socket string
}

// terminalScript notes what a shell would find before and after the command.
const terminalScript = `echo "before the screen"; stty -g > modes-before
sh -c 'echo $$ > pid; exec "$@"' sh "$@"
status=$?; stty -g > modes-after; echo "exit status $status."; read -r _`

// onTerminal starts hankloom at 80×24.
func (w *world) onTerminal(args ...string) *terminal {
	tmux := program(w.t, "HANKLOOM_TEST_TMUX")
	dir, err := os.MkdirTemp("", "tmux") // a socket's path has to be short
	must(w.t, err)
	term := &terminal{w, tmux, filepath.Join(dir, "socket")}
	w.write("terminal.sh", terminalScript)
	line := "sh terminal.sh " + console.Quote(binary)
	for _, arg := range args {
		line += " " + console.Quote(arg)
	}
	term.do("new-session", "-d", "-x", "80", "-y", "24", "-c", w.dir, line)
	w.t.Cleanup(func() {
		if !strings.Contains(term.screen(), "exit status") {
			term.signal(syscall.SIGKILL)
			term.await("exit status")
		}
		term.do("kill-server")
		_ = os.RemoveAll(dir)
	})
	return term
}

func (term *terminal) do(args ...string) string {
	term.w.t.Helper()
	cmd := exec.Command(term.tmux, append([]string{"-u", "-S", term.socket, "-f", os.DevNull}, args...)...)
	cmd.Env = append([]string{"SHELL=/bin/sh", "LANG=C.UTF-8"}, term.w.env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		term.w.t.Fatalf("tmux %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func (term *terminal) screen() string { return term.do("capture-pane", "-p") }

func (term *terminal) press(keys ...string) { term.do(append([]string{"send-keys"}, keys...)...) }

func (term *terminal) signal(s syscall.Signal) {
	if pid, err := strconv.Atoi(strings.TrimSpace(term.w.read("pid"))); err == nil {
		_ = syscall.Kill(pid, s)
	}
}

// await returns the groups of a pattern, once it is on the screen.
func (term *terminal) await(pattern string) []string {
	term.w.t.Helper()
	wanted := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		screen := term.screen()
		if match := wanted.FindStringSubmatch(screen); match != nil {
			return match
		} else if strings.Contains(screen, "exit status") || time.Now().After(deadline) {
			term.w.t.Fatalf("the screen never showed %s:\n%s", pattern, screen)
		}
	}
}

var colourCode = regexp.MustCompile(`\x1b\[([0-9]+;)*([349][0-8]|10[0-7])[;m]`)

func (term *terminal) coloured() bool {
	return colourCode.MatchString(term.do("capture-pane", "-p", "-e"))
}

// left checks that the command exits, and leaves the terminal as it found it.
func (term *terminal) left(status int) {
	t := term.w.t
	t.Helper()
	term.await(fmt.Sprintf(`exit status %d\.`, status))
	equal(t, "the terminal's modes", term.w.read("modes-after"), term.w.read("modes-before"))
	equal(t, "alternate screen, cursor and wrapping", term.do("display-message", "-p", "#{alternate_on} #{cursor_flag} #{wrap_flag}"), "0 1 1\n")
	says(t, term.do("capture-pane", "-p", "-S", "-"), "before the screen")
}

func TestScreenRollsBackAFinishedRun(t *testing.T) {
	w := newWorld(t)
	api := w.serve(func(r fakeapi.Request) fakeapi.Reply {
		reply := signing(r)
		reply.Text += "\x1b]2;retitled\a\x1b[2J"
		return reply
	})
	w.hank(codon("a"), codon("b"), codon("c", output("log.txt", "")))
	term := w.onTerminal(line("--overwrite-output", "--max-cost", "2")...)
	term.await(`(?s)FINISHED.*Cost \$0\.60 of \$2\.00.*✓ c .*\$0\.20.*Done\.\\x1b\]2;retitled\\a\\x1b\[2J`)
	equal(t, "there is colour", term.coloured(), true)

	term.press("r")
	term.await("1  to the last success")
	term.press("2")
	term.press(term.await(`(\d)  a +completed`)[1], "Enter")
	term.await("Roll back to the completed seal of a")
	term.press("y")
	term.await(`(?s)FINISHED.*Cost \$1\.00 .*✓ c .*\$0\.20`)
	equal(t, "conversations", starts(api), words("a b c b c"))
	equal(t, "the output", words(w.read("out/log.txt")), words("a b c"))

	term.do("resize-window", "-x", "140", "-y", "40")
	term.await(`Plan ─+┬─ Output.*\n(.*\n){36}.*q quit`)
	term.do("resize-window", "-x", "40", "-y", "7")
	term.await(`^ FINISHED.*\n(.*\n){5}.*q quit`)
	term.do("resize-window", "-x", "80", "-y", "24")
	term.press("q")
	term.left(0)
	says(t, term.screen(), "Finished.")
	says(t, w.run(0, "logs", "exec"), `\x1b]2;retitled\a\x1b[2J`)
}

func TestScreenApprovesWithoutColour(t *testing.T) {
	w := newWorld(t)
	w.env = append(w.env, "NO_COLOR=yes")
	w.hank(`{"type": "approval", "id": "sign-off", "message": "Is it fit to send?"}`,
		`{"type": "command", "id": "send", "run": `+quote("echo sending; "+until("never"))+`}`)
	term := w.onTerminal(line()...)
	term.await(`(?s)NEEDS YOU.*Is it fit to send\?.*a approve`)
	equal(t, "there is colour", term.coloured(), false)
	term.press("a", "quite fit", "Enter")
	term.await(`(?s)RUNNING.*✓ sign-off.*▶ send.*│ sending`)
	equal(t, "the answer", all[event.Answered](w.journal("exec"))[0].Answer, api.Answer{ID: "sign-off", Verb: api.Approve, Note: "quite fit"})

	term.press("p")
	term.await("PAUSED")
	term.press("p")
	term.await("RUNNING")
	term.signal(syscall.SIGTERM)
	term.left(143)
}

package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/ui/console"
	"github.com/hankloom/hankloom/internal/ui/tui"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func newConsole(f *os.File) *console.Console {
	return console.New(f, isTerminal(f) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}

// attended reports whether a person is at the terminal.
func (a *app) attended() bool {
	return !a.unattended && !underCI() && isTerminal(a.stdin) && isTerminal(a.stdout)
}

func underCI() bool {
	isSet := func(name string) bool { return os.Getenv(name) != "" }
	return slices.ContainsFunc([]string{"CI", "GITHUB_ACTIONS", "GITLAB_CI", "JENKINS", "CIRCLECI", "TRAVIS"}, isSet)
}

// confirm takes silence for no, so that a script never hangs on a question.
func (a *app) confirm(question string) bool { return a.attended() && a.ask(question) }

func (a *app) ask(question string) bool {
	fmt.Fprintf(a.stderr, "%s [y/N] ", console.Text(question))
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-time.After(30 * time.Second):
		fmt.Fprintln(a.stderr)
		return false
	}
}

// wantsScreen reports whether a person is at a terminal that can show the UI.
func (a *app) wantsScreen() bool {
	// A background job would be stopped for touching the terminal.
	group, err := unix.IoctlGetInt(int(a.stdin.Fd()), unix.TIOCGPGRP)
	background := err == nil && group != unix.Getpgrp()
	return a.attended() && !background && os.Getenv("TERM") != "dumb"
}

// screen shows the terminal UI until the user quits or ctx ends. What is printed
// meanwhile shows in its output, and again once the terminal is back.
func (a *app) screen(ctx context.Context, e control.Execution) error {
	notices := make(chan string, 256)
	divert := func(line string) {
		select {
		case notices <- line:
		default:
		}
	}
	restoreErrOut := a.errOut.Divert(divert)
	defer restoreErrOut()
	restoreOut := a.out.Divert(divert)
	defer restoreOut()
	a.unattended = true // the keys are the screen's
	defer func() { a.unattended = false }()
	return tui.Run(ctx, e, tui.Options{Handle: nameOf(e), Colour: os.Getenv("NO_COLOR") == "", Notices: notices})
}

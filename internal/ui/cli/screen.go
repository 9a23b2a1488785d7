package cli

import (
	"context"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/ui/tui"
)

// wantsScreen reports whether a person is at a terminal that can show the UI.
func (a *app) wantsScreen() bool {
	// A background job would be stopped for touching the terminal.
	group, err := unix.IoctlGetInt(int(os.Stdin.Fd()), unix.TIOCGPGRP)
	background := err == nil && group != unix.Getpgrp()
	return !a.unattended && !underCI() && !background && isTerminal(os.Stdin) && isTerminal(os.Stdout) && os.Getenv("TERM") != "dumb"
}

func underCI() bool {
	return slices.ContainsFunc([]string{"CI", "GITHUB_ACTIONS", "GITLAB_CI", "JENKINS", "CIRCLECI", "TRAVIS"},
		func(name string) bool { return os.Getenv(name) != "" })
}

// screen shows the terminal UI until the user quits or ctx ends. What is printed
// meanwhile shows in its output, and again once the terminal is back.
func (a *app) screen(ctx context.Context, desk *control.Desk) error {
	notices := make(chan string, 256)
	divert := func(line string) {
		select {
		case notices <- line:
		default:
		}
	}
	defer a.errOut.Divert(divert)()
	defer a.out.Divert(divert)()
	a.unattended = true // the keys are the screen's
	defer func() { a.unattended = false }()
	return tui.Run(ctx, desk, tui.Options{Handle: a.handleOf(desk.Start().Found), Colour: os.Getenv("NO_COLOR") == "", Notices: notices})
}

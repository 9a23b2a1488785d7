// Package tui is the terminal UI. It shows what an execution reports, and passes keys
// on to it; what a run may do is for the execution to say.
package tui

import (
	"context"
	"fmt"
	"os"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/hankloom/hankloom/internal/control"
)

// Options are what the screen needs beside its execution.
type Options struct {
	// Handle is how a command names the execution.
	Handle string
	Colour bool
	// Notices are lines that would have been printed.
	Notices <-chan string
}

// Run has the terminal until the user quits or ctx ends, neither of which is an error.
func Run(ctx context.Context, e control.Execution, o Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	profile := colorprofile.ASCII
	if o.Colour {
		profile = colorprofile.ANSI
	}
	program := tea.NewProgram(newScreen(ctx, e, o), tea.WithInput(os.Stdin), tea.WithOutput(os.Stdout),
		tea.WithoutSignalHandler(), tea.WithColorProfile(profile), tea.WithFPS(30))
	go func() {
		<-ctx.Done()
		program.Send(tea.QuitMsg{})
	}()
	if _, err := program.Run(); err != nil && ctx.Err() == nil {
		return fmt.Errorf("the terminal UI failed (%w); --headless runs without it", err)
	}
	return nil
}

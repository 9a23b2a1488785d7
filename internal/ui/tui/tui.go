// Package tui is the terminal UI. It shows what an execution reports, and passes keys
// on to it; what a run may do is for the execution to say.
package tui

import (
	"context"
	"fmt"
	"os"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/control/inspect"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
)

// Execution is one execution, to watch and steer.
type Execution interface {
	Info() control.Info
	// Hosted reports whether the run stops when this process does.
	Hosted() bool
	Plan() plan.Step
	Hank() *hank.Hank
	// Events follows the journal until ctx ends.
	Events(ctx context.Context, afterSeq int64, each func(event.Event)) error
	Status(ctx context.Context) (control.Status, error)
	Checkpoints(ctx context.Context) ([]inspect.Seal, error)

	Pause(ctx context.Context) error
	Resume(ctx context.Context) error
	Next(ctx context.Context) error
	Skip(ctx context.Context) error
	ForceStop(ctx context.Context) error
	Redo(ctx context.Context) error
	Rollback(ctx context.Context, point string, restart bool) error
	Answer(ctx context.Context, answer api.Answer) error
}

// Options are what the screen needs beside its execution.
type Options struct {
	// Handle is how a command names the execution.
	Handle string
	Colour bool
	// Notices are lines that would have been printed.
	Notices <-chan string
}

// Run has the terminal until the user quits or ctx ends, neither of which is an error.
func Run(ctx context.Context, exec Execution, o Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	profile := colorprofile.ASCII
	if o.Colour {
		profile = colorprofile.ANSI
	}
	program := tea.NewProgram(newScreen(ctx, exec, o), tea.WithInput(os.Stdin), tea.WithOutput(os.Stdout),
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

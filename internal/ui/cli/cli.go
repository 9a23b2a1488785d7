// Package cli is the hankloom command.
package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/temporal/embedded"
	"github.com/hankloom/hankloom/internal/ui/console"
)

// exit is an exit status, as the error of a command that has said all it has to.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// Exit statuses. An interrupted command exits with 128 plus the signal's number.
const (
	failed       exit = 1
	asking       exit = 3
	neverStarted exit = 4
)

type app struct {
	*control.Control
	out, errOut *console.Console
	// unattended is set when no question may be asked.
	unattended bool
	clients    control.Clients
}

// Main runs a command line and returns its exit status.
func Main(args []string) int {
	a := &app{out: newConsole(os.Stdout), errOut: newConsole(os.Stderr)}
	log.SetOutput(io.Discard) // libraries chatter there about what they also return as errors
	ctx, stop := interruptible()
	defer stop()
	err := a.execute(ctx, args)

	var status exit
	var busy *execution.BusyError
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	case ctx.Err() != nil && errors.As(context.Cause(ctx), &status):
		a.errOut.Notice("Interrupted. The same command goes on from here.")
		return int(status)
	case errors.As(err, &busy):
		a.errOut.Error(err)
		a.errOut.Printf("To watch it: hankloom attach %s", console.Quote(string(busy.Dir)))
	default:
		a.errOut.Error(err)
	}
	return int(failed)
}

func (a *app) execute(ctx context.Context, args []string) error {
	cwd, err := os.Getwd()
	if err != nil {
		return fmt.Errorf("find the current directory: %w", err)
	}
	a.Control = &control.Control{
		Environ: os.Environ(), Cwd: cwd, Redirects: redirects(),
		Notice: a.errOut.Notice, Confirm: a.confirm, StartTemporal: startTemporal,
	}

	root := a.rootCommand()
	a.addVerbs(root)
	a.addCompletion(root)
	a.addPoolFlags(root.PersistentFlags())
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see \"%s --help\"", err, cmd.CommandPath())
	})
	// A line that is being completed is not whole yet.
	completing := len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd)
	if cmd, _, err := root.Find(args); err == nil && !completing {
		cmd.Flags().AddFlagSet(root.PersistentFlags())
		if args, err = firstWins(cmd.Flags(), args); err != nil {
			return err
		}
	}
	root.SetArgs(args)
	return root.ExecuteContext(ctx)
}

func startTemporal(ctx context.Context, dir string, log *slog.Logger, onFault func(error)) (control.Temporal, error) {
	return embedded.Start(ctx, dir, log, onFault)
}

// redirects lists the files that standard output and error go to, where the system tells.
func redirects() []string {
	var files []string
	for _, fd := range []string{"1", "2"} {
		if path, err := os.Readlink("/proc/self/fd/" + fd); err == nil && filepath.IsAbs(path) {
			files = append(files, path)
		}
	}
	return files
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func newConsole(f *os.File) *console.Console {
	return console.New(f, isTerminal(f) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}

// confirm takes silence for no, so that a script never hangs on a question.
func (a *app) confirm(question string) bool {
	if a.unattended || underCI() || !isTerminal(os.Stdin) || !isTerminal(os.Stdout) {
		return false
	}
	return ask(question)
}

func ask(question string) bool {
	fmt.Fprintf(os.Stderr, "%s [y/N] ", console.Text(question))
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-time.After(30 * time.Second):
		fmt.Fprintln(os.Stderr)
		return false
	}
}

// handle is the shortest sure way to name an execution in a command.
func (a *app) handle(s control.Summary) string {
	if found, err := a.FindLocal(s.ID); s.Dir == "" || (err == nil && string(found.Dir) == s.Dir) {
		return console.Quote(s.ID)
	}
	return console.Quote(s.Dir)
}

func printJSON[T any](v T) error {
	enc := json.NewEncoder(os.Stdout)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(v)
}

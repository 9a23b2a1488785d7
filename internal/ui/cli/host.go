package cli

import (
	"context"
	"errors"
	"os"
	"syscall"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/ui/console"
	"github.com/hankloom/hankloom/internal/ui/socket"
)

// interrupted is the status of Ctrl-C, which the screen takes as a key.
const interrupted = exit(128 + syscall.SIGINT)

// errDismissed ends a run at a client's request, which is no failure.
var errDismissed = errors.New("a client has asked for a shutdown")

// run drives an execution and serves its clients, and turns where it ends up into an exit status.
func (a *app) run(ctx context.Context, req control.Request) error {
	defer context.AfterFunc(ctx, func() { a.errOut.Notice("Stopping. Interrupt again to stop at once.") })()
	staying, leave := context.WithCancelCause(ctx)
	defer leave(nil)
	desk, err := a.HostFor(staying, req, &a.clients)
	if err != nil {
		return err
	}
	server := socket.Serve(desk, socket.Exits{
		Orderly: func() { leave(errDismissed) },
		Forced:  func() { os.Exit(int(failed)) }, // safe, as any crash is
	})
	defer server.Close()
	outcome, quit, err := a.attend(staying, desk)

	handle := a.handle(outcome.Summary)
	if outcome.AlreadyFinished {
		a.out.Status(outcome.Status, handle)
		a.out.Printf("There was nothing left to run, so no change to the hank or its flags was applied.")
		a.out.Printf("To start over, add --start-new. To redo a part, or run steps that you have added: hankloom rollback %s --to CODON", handle)
		return err
	}
	if err != nil && ctx.Err() == nil {
		a.errOut.Error(err)
	}
	a.out.Ending(outcome.Status, handle)
	if err == nil && errors.Is(context.Cause(staying), errDismissed) {
		return nil
	} else if err == nil && quit && outcome.State == control.Stopped {
		return interrupted
	}
	return exitStatus(ctx, outcome.Status)
}

// attend shows a hosted run until its desk is closed, and reports whether the user quit the screen.
func (a *app) attend(ctx context.Context, desk *control.Desk) (_ *control.Outcome, quit bool, err error) {
	if a.wantsScreen() {
		if err = a.screen(ctx, desk); err == nil {
			quit = ctx.Err() == nil
			outcome, err := desk.Close()
			return outcome, quit, err
		}
		a.errOut.Error(err) // the run goes on without it
	}
	if desk.Stepwise() {
		a.errOut.Notice("Autostart is off: each step waits for a client at ws://" + desk.Listener().Addr().String())
	}
	outcome, err := desk.Attend(ctx, &console.Progress{Console: a.out})
	return outcome, false, err
}

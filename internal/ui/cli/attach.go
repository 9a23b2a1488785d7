package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/ui/console"
)

// partingTime is how long a person who has quit the screen waits for the last status.
const partingTime = 5 * time.Second

func (a *app) attachCommand() *cobra.Command {
	cmd := a.verb("attach EXEC", "Watch an execution that another process or a pool is running", "hankloom attach 1798",
		func(ctx context.Context, e control.Execution, _ []string) error { return a.attach(ctx, e) })
	cmd.Flags().BoolVar(&a.unattended, "headless", false, "print lines, even on a terminal")
	return cmd
}

func (a *app) attach(ctx context.Context, e control.Execution) error {
	status, err := a.watch(ctx, e)
	if err != nil {
		return err
	}
	a.out.Ending(status, nameOf(e))
	return nil
}

// watch shows an execution on the screen or in lines, and returns where it stands afterwards.
func (a *app) watch(ctx context.Context, e control.Execution) (control.Status, error) {
	if !a.wantsScreen() {
		return control.Watch(ctx, e, control.UntilStopped, &console.Progress{Console: a.out})
	}
	// What cannot be read at all is an error, not an empty screen.
	if _, err := e.Status(ctx); err != nil {
		return control.Status{}, err
	}
	if err := a.screen(ctx, e); err != nil {
		return control.Status{}, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), partingTime)
	defer cancel()
	return e.Status(ctx)
}

func (a *app) uiCommand() *cobra.Command {
	return a.verb("ui EXEC", "Show an execution in the Temporal UI", "hankloom ui 1798",
		func(ctx context.Context, e control.Execution, _ []string) error {
			return e.ShowUI(ctx, func(page string, serving bool) {
				a.out.Printf("Temporal UI  %s", page)
				if serving {
					a.out.Printf("Serving it until you press Ctrl-C.")
				}
			})
		})
}

package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/ui/console"
)

func (a *app) attachCommand() *cobra.Command {
	cmd := a.verb("attach EXEC", "Watch an execution that another process or a pool is running", "hankloom attach 1798",
		func(ctx context.Context, found execution.Found, _ []string) error { return a.attach(ctx, found) })
	cmd.Flags().BoolVar(&a.unattended, "headless", false, "print lines, even on a terminal")
	return cmd
}

func (a *app) attach(ctx context.Context, found execution.Found) error {
	watch := a.watchLines
	if a.wantsScreen() {
		watch = a.watchScreen
	}
	status, err := watch(ctx, found)
	if err == nil {
		a.out.Ending(status, a.handle(status.Summary))
	}
	return err
}

func (a *app) watchLines(ctx context.Context, found execution.Found) (control.Status, error) {
	return a.Attach(ctx, found, &console.Progress{Console: a.out}, true)
}

func (a *app) watchScreen(ctx context.Context, found execution.Found) (control.Status, error) {
	desk, err := a.Visit(ctx, found)
	if err == nil {
		err = a.screen(ctx, desk)
	}
	if err != nil {
		return control.Status{}, err
	}
	outcome, err := desk.Close()
	if err != nil {
		return control.Status{}, err
	}
	return outcome.Status, nil
}

package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/hankloom/hankloom/internal/console"
	"github.com/hankloom/hankloom/internal/execution"
)

func (a *app) attachCommand() *cobra.Command {
	return a.verb("attach EXEC", "Watch an execution that another process or a pool is running", "hankloom attach 1798",
		func(ctx context.Context, found execution.Found, _ []string) error { return a.attach(ctx, found) })
}

func (a *app) attach(ctx context.Context, found execution.Found) error {
	status, err := a.Attach(ctx, found, &console.Progress{Console: a.out}, true)
	if err == nil {
		a.out.Ending(status, a.handle(status.Summary))
	}
	return err
}
